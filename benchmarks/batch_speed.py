"""How long a batch takes from a pool of a million, and ranked batch mode beside modAL's.

python -m benchmarks.batch_speed [--events 1000000] [--folder DIR]

The pool is copies of 10,000 scored, simulated alerts in SQLite, beside 5,000 verdicts. It is filled once and kept.
"""

import argparse
import random
import statistics
import tempfile
import time
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from modAL.batch import ranked_batch

from connectors.tables.events import EVENTS
from connectors.triage.queue import OPEN_HEADS
from policies.labelling.geometry import standardised
from policies.labelling.mixes import MIXES
from policies.labelling.ranking import Ranking, least_confident
from policies.labelling.strategies import RECENT, STRATEGIES
from tests.support.labelling import Desk
from tests.support.models import demo_model, demo_rows

ORIGINALS, JUDGED, BATCH, RBM_POOL, REPEATS = 20_000, 5000, 20, 40_000, 5


def timed(work):
    """The median wall and CPU seconds, and the result."""
    times = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return *map(statistics.median, zip(*times, strict=True)), result


def beside_modal():
    table = demo_rows(RBM_POOL + RECENT, seed=1)[0]
    labelled, pool = np.split(standardised(table), [RECENT])
    uncertainty = least_confident(demo_model().probabilities(table))[RECENT:]
    learner = SimpleNamespace(on_transformed=False, X_training=labelled)
    _, theirs, (expected, _) = timed(lambda: ranked_batch(learner, pool, uncertainty, BATCH, "cosine", None))
    _, ours, picks = timed(lambda: Ranking(pool, uncertainty, labelled).pick(BATCH))
    agreement = "the same" if picks == list(expected) else "OTHER"
    print(
        f"RBM, {BATCH} of {len(pool):,} in {pool.shape[1]} dimensions: {ours * 1000:.0f} ms of CPU against modAL's "
        f"{theirs * 1000:.0f} ms, {theirs / ours:.0f} times as fast, {agreement} picks"
    )


def fill(desk, events):
    if not desk.store.count(EVENTS, {}):
        desk.go_live()
        received = desk.receive(ORIGINALS)
        desk.judge("investigator", received[: JUDGED // 5], role="investigator")
        desk.judge("colleague", received[JUDGED // 5 : JUDGED])
    # A batch never looks at entities, and ids in order and large writes spare most of the indexes' work.
    originals = [row | {"entities": []} for row in desk.store.find(EVENTS, OPEN_HEADS, ["received", "id"], 10_000)]
    while (waiting := desk.store.count(EVENTS, OPEN_HEADS)) < events:
        ids = (f"{number:032x}" for number in range(waiting, min(waiting + 100_000, events)))
        copies = zip(cycle(originals), ids)
        desk.store.add(EVENTS, [row | {"id": new, "stack": new, "draw": random.random()} for row, new in copies])
    return waiting


def from_the_store(folder, events):
    desk = Desk(folder)
    with desk.runtime:
        print(f"POST /api/v1/batches, {BATCH} of {fill(desk, events):,} waiting events, median of {REPEATS}:")
        client = desk.client("analyst", "analyst")

        def ask(strategy):
            client.delete("/api/v1/batches/demo")
            assert len(desk.batch("analyst", BATCH, strategy=strategy)["items"]) == BATCH

        for strategy in (*MIXES, *STRATEGIES):
            wall, cpu, _ = timed(lambda strategy=strategy: ask(strategy))
            print(f"  {strategy:12}{wall:6.2f} s, {cpu:.2f} s of CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "nextlook-benchmark-batches")
    options = parser.parse_args()
    beside_modal()
    from_the_store(options.folder, options.events)


if __name__ == "__main__":
    main()

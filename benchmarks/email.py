"""Emails a second through `enrich`'s own stages, beside stock libraries; and memory as senders multiply.

python -m benchmarks.email [speed|separation|memory]
"""

import gc
import io
import json
import math
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import orjson
import psutil
from river import stats, utils
from sklearn.metrics import average_precision_score

from connectors.files import read_file
from features.email.habits import MONTH_SECONDS, SENDERS
from records.base import iso, now_ms
from retrain.training import hard_targets, train_model
from streams.enrichment import enrich_batches
from studies.mail_features import LabelledMail, as_batches, company_feed, labelled_mail
from studies.simulated_mail import START, Company

EMAILS = 15_000
PEER_MEASURES = ("size", "attachment_count", "to", "subject")


def speed() -> None:
    """CPU time, so the figures are for one core. Every email is outbound, the costly kind."""
    history = labelled_mail(10_000, seed=1, rate=0.02)
    model = train_model(history.profile, history.table, *hard_targets(history.profile, history.labels), method="fixed")
    company = Company(seed=2)
    feed = company_feed(company)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mail.jsonl")
        path.write_bytes(b"\n".join(map(orjson.dumps, company.mail(EMAILS, others=0))))

        def ours() -> None:
            assert feed.new_context
            totals = enrich_batches(feed, model, feed.new_context(), read_file(path, feed.profile), io.BytesIO(), len)
            assert totals.suggested == EMAILS

        peer = stock_pipeline(path, history)
        gc.freeze()  # as `nextlook enrich` does
        gc.set_threshold(100_000)
        rates = [(EMAILS / cpu_seconds(ours), EMAILS / cpu_seconds(peer)) for _ in range(3)]
    nextlook, stock = np.median(rates, axis=0)
    print(f"Nextlook: read, join, mask, encrypt, {len(feed.profile.features)} features, plan, evidence, JSON")
    print(f"  {nextlook:8,.0f} emails/s")
    print(f"Stock: json, {len(PEER_MEASURES)} baselines in river's TimeRolling, LightGBM's own contributions, json")
    print(f"  {stock:8,.0f} emails/s; Nextlook is {nextlook / stock:.1f} times that")


def stock_pipeline(path: Path, history: LabelledMail) -> Callable[[], None]:
    """It does far less: its model is handed features that are ready, and it has no plan, no joining and no privacy."""
    x = history.table.numbers
    data = lightgbm.Dataset(x, np.array(history.labels) == "anomalous")
    shape = {"objective": "binary", "max_depth": 6, "learning_rate": 0.4, "min_gain_to_split": 0.5}  # as Nextlook's
    booster = lightgbm.train(shape | {"verbose": -1, "num_threads": 1}, data, num_boost_round=60)

    def rolling() -> Any:
        return utils.TimeRolling(stats.Var, period=timedelta(days=183))

    def run() -> None:
        baselines: defaultdict[tuple[str, str], Any] = defaultdict(rolling)
        for line in path.read_text().splitlines():
            email = json.loads(line)
            for name in PEER_MEASURES:
                value = math.log1p(email[name] if isinstance(email[name], int) else len(email[name]))
                baseline = baselines[email["sender"], name]
                email[name] = (value - baseline.mean.get()) / math.sqrt(baseline.get() + 0.02)
                baseline.update(value, t=datetime.fromisoformat(email["time"]).replace(tzinfo=None))
        for row in booster.predict(np.resize(x, (EMAILS, x.shape[1])), pred_contrib=True, num_threads=1).tolist():
            json.dumps(row)

    return run


def separation() -> None:
    """How hard the simulated mail is, on senders that the model has not seen."""
    history = labelled_mail(30_000, seed=100)
    anomalous, unseen = (
        np.array(history.labels) == "anomalous",
        np.unique(history.senders, return_inverse=True)[1] % 3 == 0,
    )
    targets, classes = hard_targets(history.profile, history.labels)
    seen = np.flatnonzero(~unseen)
    model = train_model(history.profile, history.table.take(seen), targets[seen], classes, method="fixed")
    test = history.table.take(np.flatnonzero(unseen))
    columns = dict(zip(test.names, np.nan_to_num(test.numbers.T, nan=-1), strict=True))
    novelty, score = columns.pop("novelty"), partial(average_precision_score, anomalous[unseen])
    best, name = max((score(sign * column), name) for name, column in columns.items() for sign in (1, -1))
    print(f"AUPRC on {len(test):,} emails, {anomalous[unseen].sum()} anomalous: chance {anomalous[unseen].mean():.3f},")
    print(f"  best single feature {best:.2f} ({name}), novelty {score(novelty):.2f},")
    print(f"  model {score(model.score(test).risk):.2f}")


def memory() -> None:
    """Every sender writes in each month of the window, which is the most that their habits can take. Then others."""
    feed = company_feed(Company(senders=1))
    assert feed.new_context
    context, process = feed.new_context(), psutil.Process()
    before = process.memory_info().rss
    for month, first in enumerate([0] * 8 + [SENDERS]):
        for messages in as_batches(one_each(range(first, first + SENDERS), month)):
            context.derive(feed.parser.parse(messages, now_ms()).events)
        grown = (process.memory_info().rss - before) / 1e6
        print(f"month {month + 1}: {first + SENDERS:,} senders so far, {grown:,.0f} MB", flush=True)


def one_each(senders: range, month: int) -> Iterator[dict[str, Any]]:
    for number in senders:
        yield {
            "time": iso(START + month * MONTH_SECONDS + number / 100),
            "sender": f"user{number}@example.com",
            "to": f"contact{number}@firm{number % 5000}.example",
            "subject": "Meeting notes",
            "size": 20_000 + number,
        }


def cpu_seconds(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "separation", "memory"):
        {"speed": speed, "separation": separation, "memory": memory}[part]()

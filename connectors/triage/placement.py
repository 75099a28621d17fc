"""Puts alerts into stacks on their way into the store.

The context stage knows runs of repeats, and nothing of analysts, models or other profiles. A run is one stack until
its head is judged or a far riskier alert comes; then it carries on in a new one.
"""

from collections.abc import Sequence

from connectors.store import Row, Store
from connectors.tables.events import EVENTS
from connectors.tables.stacks import CUT_RUNS, SHARED_RUNS
from connectors.triage.stacks import is_unlike, renamed
from records.base import now_ms
from records.runs import SHARED, Run


def place(store: Store, rows: Sequence[Row]) -> None:
    """Set the stack of new rows that have a `run`. Once they are stored, `stacks.rescue` must follow."""
    if not (rows := [row for row in rows if row["run"]]):
        return
    _join_other_feeds(store, [row for row in rows if SHARED in row["stack_key"]])
    runs = list({row["run"] for row in rows})
    stacks = {run: run for run in runs} | {run: cut["stack"] for run, cut in store.get(CUT_RUNS, runs).items()}
    heads = store.get(EVENTS, list(stacks.values()), ["status", "head", "risk"])
    cuts, now = {}, now_ms()
    for row in rows:
        run = row["run"]
        if stacks[run] != row["id"] and not _fits(row, heads.get(stacks[run])):
            stacks[run] = row["id"]
            cuts[run] = {"id": run, "stack": row["id"], "changed": now}
        if (stack := stacks[run]) != row["stack"]:
            row["suggestion"] = renamed(row["suggestion"], row["stack"], stack)
        row.update(stack=stack, head=stack == row["id"], stacked=now)
        heads.setdefault(row["id"], row)
    if cuts:
        store.put(CUT_RUNS, list(cuts.values()))


def _fits(row: Row, head: Row | None) -> bool:
    """A head that is not there yet is on its way through another worker."""
    return head is None or (bool(head["head"]) and head["status"] == "open" and not is_unlike(row, head))


def _join_other_feeds(store: Store, rows: Sequence[Row]) -> None:
    if not rows:
        return
    found = store.get(SHARED_RUNS, list({row["stack_key"] for row in rows}))
    shared = {key: Run(row["run"], row["first"], row["last"]) for key, row in found.items()}
    for row in rows:
        time = row["received" if row["future"] else "time"] / 1000
        if (run := shared.get(row["stack_key"])) and run.take(time):
            row["run"] = run.id
        else:
            shared[row["stack_key"]] = Run(row["run"], time, time)
    now = now_ms()
    changes = [{"id": key, "run": r.id, "first": r.first, "last": r.last, "changed": now} for key, r in shared.items()]
    store.put(SHARED_RUNS, changes)

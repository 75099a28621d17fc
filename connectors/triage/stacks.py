"""Stacks in the store: what a verdict covers, and where the alerts go that it does not.

One thing must always hold: an open alert either heads a stack, or lies under an open head. A verdict closes the head
and then looks for members, while delivery stores members and then looks at the head, so one of them sees the other.
No write here ever takes the head off a stack, so a race can cost an extra row in the queue but never an alert.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from connectors.store import Between, OneOf, Row, Store, Where
from connectors.tables.events import EVENTS
from connectors.tables.stacks import CUT_RUNS, SHARED_RUNS
from records.base import now_ms
from records.errors import NextlookError, NotFoundError
from records.feedback import Verdict
from records.pages import pages
from records.runs import LONGEST_SECONDS

UNLIKE_RISK = 0.3
"""An alert that is this much riskier than a stack's head must not hide under it."""

_MOST_TALLIED = 10_000
_MEMBER_COLUMNS = ("stack", "run", "stacked", "time", "status", "head", "covered")
_REOPENED = {"status": "open", "verdict": None, "covered": False}
_IN_FLIGHT_MS = 120_000


def counts(store: Store, stacks: Sequence[str]) -> dict[str, int]:
    """How many alerts each of these stacks holds."""
    found = store.tally(EVENTS, {"stack": OneOf(stacks)}, "stack", len(stacks)) if stacks else {}
    return {stack: found.get(stack, 1) for stack in stacks}


def cover(store: Store, verdicts: Sequence[Verdict]) -> None:
    """Give the rest of each stack the status and verdict that its head now has. Call it once the heads' rows are set.

    Alerts that came after a verdict's `opened` start a new row. A verdict on any other member is for that member alone.
    """
    opened = {verdict.event: verdict.recorded if verdict.opened is None else verdict.opened for verdict in verdicts}
    events = [row for row in store.get(EVENTS, list(opened), [*_MEMBER_COLUMNS, "verdict"]).values() if row["run"]]
    if members := [row for row in events if not row["head"]]:
        store.update(EVENTS, [{"id": row["id"], "covered": False} for row in members])
        rescue(store, members)
    if not (heads := {row["id"]: row for row in events if row["head"]}):
        return

    def follow_head(row: Row) -> Row | None:
        """The row may have been moved, or judged by itself, since it was found."""
        if row["head"] or (head := heads.get(row["stack"])) is None or not (row["covered"] or row["status"] == "open"):
            return None
        return {"status": head["status"], "verdict": head["verdict"], "covered": head["status"] != "open"}

    store.refresh(EVENTS)
    left: list[Row] = []
    for page in pages(store.scan(EVENTS, {"stack": OneOf(list(heads)), "head": False}, columns=_MEMBER_COLUMNS)):
        later = {row["id"] for row in page if row["status"] == "open" and row["stacked"] > opened[row["stack"]]}
        held = [row["id"] for row in page if row["id"] not in later]
        complete = store.amend(EVENTS, held, _MEMBER_COLUMNS, follow_head) == len(held)
        left += (row for row in page if row["id"] in later or not complete)
    rescue(store, left)
    store.refresh(EVENTS)


def split(store: Store, stack: str, events: Sequence[str]) -> str:
    """Part these alerts from the rest of their stack, and return the id of the new, open stack.

    The side that has the head keeps the stack's id, its verdict and its future repeats.
    """
    store.refresh(EVENTS)
    members = {row["id"]: row for row in store.scan(EVENTS, {"stack": stack}, columns=_MEMBER_COLUMNS)}
    if strangers := [event for event in events if event not in members]:
        raise NotFoundError(f"the stack {stack} holds no alert {strangers[0]}")
    chosen = members.keys() - events if stack in events else set(events)
    if not chosen:
        raise NextlookError("choose some of the stack's alerts, but not all of them")
    leaving = [members[event] for event in chosen]
    new = _restack(store, leaving)
    store.update(EVENTS, [{"id": row["id"]} | _REOPENED for row in leaving if row["covered"]])
    rescue(store, list(store.get(EVENTS, list(chosen), _MEMBER_COLUMNS).values()))  # its head may have its own verdict
    store.refresh(EVENTS)
    return new


def part_unlike(store: Store, events: Sequence[str]) -> None:
    """Give rows of their own to those of these alerts that a new model finds far riskier than their heads."""
    found = store.get(EVENTS, events, [*_MEMBER_COLUMNS, "risk"]).values()
    members = [row for row in found if row["status"] == "open" and not row["head"]]
    heads = store.get(EVENTS, list({row["stack"] for row in members}), ["risk"])
    leaving: defaultdict[str, list[Row]] = defaultdict(list)
    for row in members:
        if is_unlike(row, heads.get(row["stack"], {})):
            leaving[row["stack"]].append(row)
    for rows in leaving.values():
        _restack(store, rows)
        part_unlike(store, [row["id"] for row in rows])


def is_unlike(row: Row, head: Row) -> bool:
    risk, heads_risk = row.get("risk"), head.get("risk")
    return risk is not None and heads_risk is not None and risk - heads_risk > UNLIKE_RISK


def rescue(store: Store, rows: Sequence[Row]) -> None:
    """Start a new row for those of these stored alerts that are open under a head that is not."""
    members: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["status"] == "open" and not row["head"]:
            members[row["stack"]].append(row)
    for stack, head in store.get(EVENTS, list(members), ["status", "head"]).items():
        if not _leads(head):
            current = store.get(EVENTS, [row["id"] for row in members[stack]], _MEMBER_COLUMNS).values()
            if stranded := [row for row in current if row["status"] == "open" and row["stack"] == stack]:
                _carry_on(store, stranded)


def mend(store: Store) -> None:
    """Bring back into the queue what a crash during a verdict, or the deletion of a head, has left out of it."""
    waiting = {"status": "open", "head": False, "stacked": Between(high=now_ms() - _IN_FLIGHT_MS)}
    for stacks in pages(_stacks_of(store, waiting)):
        heads = store.get(EVENTS, stacks, ["status", "head"])
        for stack in set(stacks) - {stack for stack, head in heads.items() if _leads(head)}:
            where = {"stack": stack, "status": "open", "head": False}
            if stranded := list(store.scan(EVENTS, where, columns=_MEMBER_COLUMNS)):
                _carry_on(store, stranded)
    for table in (CUT_RUNS, SHARED_RUNS):
        store.delete(table, {"changed": Between(high=now_ms() - 2 * LONGEST_SECONDS * 1000)})


def _stacks_of(store: Store, where: Where, prefix: str = "") -> Iterator[str]:
    """Ids are hexadecimal, so an answer that is too long is asked for again by the next digit."""
    found = store.tally(EVENTS, {**where, "stack": Between(prefix, f"{prefix}g")}, "stack", _MOST_TALLIED)
    if len(found) < _MOST_TALLIED:
        yield from found
    else:
        for digit in "0123456789abcdef":
            yield from _stacks_of(store, where, prefix + digit)


def _leads(head: Row) -> bool:
    return head["status"] == "open" and bool(head["head"])


def renamed(suggestion: bytes, old: str, new: str) -> bytes:
    """The suggestion with another stack. Quotes within JSON text are escaped, so no value can pass for the member."""
    return suggestion.replace(b'"stack":"%b"' % old.encode(), b'"stack":"%b"' % new.encode(), 1)


def _carry_on(store: Store, rows: Sequence[Row]) -> None:
    """Make these alerts a stack, which further repeats join in place of the one that they left."""
    old, new = rows[0]["stack"], _restack(store, rows)

    def follow(cut: Row | None) -> Row | None:
        return {"stack": new, "changed": now_ms()} if (cut["stack"] if cut else rows[0]["run"]) == old else None

    store.modify(CUT_RUNS, rows[0]["run"], follow)


def _restack(store: Store, rows: Sequence[Row]) -> str:
    head, *others = (row["id"] for row in sorted(rows, key=lambda row: (row["stacked"], row["time"], row["id"])))
    for page in ([head], *pages(others)):
        changes = [
            {"id": event, "stack": head, "suggestion": renamed(row["suggestion"], row["stack"], head)}
            | ({"head": True} if event == head else {})
            for event, row in store.get(EVENTS, page, ["stack", "suggestion"]).items()
        ]
        store.update(EVENTS, changes)
    rescue(store, [row | {"stack": head} for row in rows if row["id"] != head])  # the head may be judged already
    return str(head)

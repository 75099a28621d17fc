"""Finds a batch's known cases and overlaps in the store."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from random import Random

from connectors.store import Not, OneOf, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from nextlook.labelling.standings import read_standings
from nextlook.runtime import Runtime
from policies.labelling.checks import choose_checks, disguised, known_answers, screening_left
from records.access import Caller, Role
from records.batches import KNOWN, NEXT_ANALYST, Item

_LATEST = 500
"""Checks come from this many of the investigators' latest labels, and as many of the colleagues'."""
_FIRST_ANSWERS = 100
"""More than the longest screening, with room for corrections."""


def draw_checks(
    runtime: Runtime, caller: Caller, profile: str, held: Sequence[Item], places: int, random: Random
) -> dict[str, str]:
    """Slots by event. An investigator gets none: their answer to a known case would replace the ground truth."""
    if caller.role is Role.INVESTIGATOR or caller.name == NEXT_ANALYST or not places:
        return {}
    store, benign = runtime.store, runtime.feed(profile).profile.label.benign
    kinds = _unseen(store, caller, profile, benign, {item.event for item in held})
    if not (drawn := [event for kind in kinds for event in random.sample(kind, min(len(kind), places))]):
        return {}
    events = read_standings(store, {"event": OneOf(list(store.get(EVENTS, drawn, [])))})
    owed = max(_screening_left(store, caller, profile) - sum(item.slot == KNOWN for item in held), 0)
    return choose_checks(events.values(), benign, owed, places, random)


def as_items(store: Store, checks: dict[str, str], others: Sequence[Item]) -> list[Item]:
    """Checks have nothing to hide among in a batch of their own."""
    if not (checks and others):
        return []
    rows = store.get(EVENTS, [*checks, *(item.event for item in others)], ["priority"])
    return disguised(checks, others, lambda event: rows.get(event, {}).get("priority") or 0.0)


def _unseen(store: Store, caller: Caller, profile: str, benign: Collection[str], held: set[str]) -> list[list[str]]:
    """Events that others have labelled lately and the caller never has, by kind: settled or not, and benign or not."""
    where = {"profile": profile, "action": "label", "analyst": Not(caller.name)}
    kind_of = {
        row["event"]: (settled, row["label"] in benign)
        for settled in (False, True)
        for row in store.find(VERDICTS, where | {"ground_truth": settled}, ["-recorded"], _LATEST, ["event", "label"])
    }
    own = store.scan(VERDICTS, {"event": OneOf(list(kind_of)), "analyst": caller.name}, columns=["event"])
    kinds = defaultdict(list)
    for event in kind_of.keys() - held - {row["event"] for row in own}:
        kinds[kind_of[event]].append(event)
    return list(kinds.values())


def _screening_left(store: Store, caller: Caller, profile: str) -> int:
    where = {"profile": profile, "analyst": caller.name, "slot": KNOWN}
    answered = [row["event"] for row in store.find(VERDICTS, where, ["recorded"], _FIRST_ANSWERS, ["event"])]
    return screening_left(known_answers(read_standings(store, {"event": OneOf(answered)}).values(), caller.name))

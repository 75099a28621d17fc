"""Leases: choosing a batch for an analyst, keeping it for them while they work, and letting it go."""

import threading
from collections.abc import Iterable, Sequence
from random import Random

from connectors.claims import claim, release
from connectors.feedback import histories, last_batch, save_batch
from connectors.store import Not, OneOf, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from nextlook.labelling.pool import StoredPool
from nextlook.runtime import Runtime
from policies.checks import choose_checks, disguised, known_answers, screening_left
from policies.mixes import choose, parse_mix
from records.access import Caller, Role
from records.base import now_ms
from records.batches import CHECKS, KNOWN, Batch, Item
from records.errors import NotFoundError
from retrain.labels import read_standings

NEXT_ANALYST = "(prepared batch)"
"""Holds a scheduled batch until someone asks for one. No account can have this name."""

_CHECK_CANDIDATES = 500
_leasing = threading.Lock()  # claims settle races between services; this keeps a double click to one batch


def lease_batch(runtime: Runtime, caller: Caller, profile: str, size: int, strategy: str | None = None) -> Batch:
    """`size` events that the caller has yet to judge, unless the pool runs out.

    What is left of their last batch stays in this one, so that asking again cannot shed the dull random items.
    """
    store, random, until = runtime.store, Random(), _lease_end(runtime)
    profile = runtime.feed(profile).profile.name
    with _leasing:
        earlier = _unexpired(store, profile, caller.name)
        if not (earlier and (left := _pending(store, earlier))):
            earlier, left = _take_prepared(store, profile)
        strategy = strategy or (earlier.strategy if earlier else runtime.settings.batches.strategy)
        mix = parse_mix(strategy)
        kept = left[:size] if earlier and strategy == earlier.strategy else []
        items = _claimed(store, kept, caller.name, until)
        for item in left[len(kept) :]:
            release(store, item.event, caller.name)
        if earlier and earlier.analyst == caller.name and tuple(items) == earlier.items and len(items) == size:
            batch = earlier.model_copy(update={"expires": until})
        else:
            checks = _checks(runtime, caller, profile, items, size - len(items), random)
            pool = StoredPool(runtime, profile, random)
            pool.remove([item.event for item in items])
            while (lacking := size - len(items) - len(checks)) and (new := choose(pool, mix, lacking, random.random())):
                items += _claimed(store, new, caller.name, until)
            items += _disguised(store, checks, items)
            random.shuffle(items)
            batch = Batch(profile=profile, analyst=caller.name, strategy=strategy, items=tuple(items), expires=until)
        save_batch(store, batch)
    return batch


def current_batch(runtime: Runtime, caller: Caller, profile: str) -> Batch:
    """Reading it renews the lease."""
    store, until = runtime.store, _lease_end(runtime)
    with _leasing:
        if (batch := _unexpired(store, profile, caller.name)) is None or not batch.items:
            raise NotFoundError(f"{caller.name} has no batch of {profile}, or its lease has run out: ask for a new one")
        left = _pending(store, batch)
        lost = set(left).difference(_claimed(store, left, caller.name, until))
        batch = batch.model_copy(update={"items": tuple(i for i in batch.items if i not in lost), "expires": until})
        save_batch(store, batch)
    return batch


def abandon_batch(store: Store, profile: str, analyst: str) -> None:
    """Return what is unjudged to the pool now."""
    if batch := _unexpired(store, profile, analyst):
        save_batch(store, batch.model_copy(update={"expires": 0}))
        for item in _pending(store, batch):
            release(store, item.event, analyst)


def judged_in(store: Store, batch: Batch) -> set[str]:
    """The events that its analyst has labelled or escalated, and not withdrawn."""
    latest = {
        event: verdict.action
        for event, history in histories(store, [item.event for item in batch.items]).items()
        for verdict in history
        if verdict.analyst == batch.analyst
    }
    return {event for event, action in latest.items() if action != "withdraw"}


def _lease_end(runtime: Runtime) -> int:
    return now_ms() + round(runtime.settings.batches.lease_minutes * 60_000)


def _unexpired(store: Store, profile: str, analyst: str) -> Batch | None:
    batch = last_batch(store, profile, analyst)
    return batch if batch and batch.expires > now_ms() else None


def _pending(store: Store, batch: Batch) -> list[Item]:
    judged = judged_in(store, batch)
    return [item for item in batch.items if item.event not in judged]


def _take_prepared(store: Store, profile: str) -> tuple[Batch | None, list[Item]]:
    prepared = _unexpired(store, profile, NEXT_ANALYST)
    abandon_batch(store, profile, NEXT_ANALYST)
    return prepared, list(prepared.items if prepared else ())


def _claimed(store: Store, items: Iterable[Item], analyst: str, until: int) -> list[Item]:
    """Those that the analyst now holds. A check needs no claim: it is judged already, and anyone may be given it."""
    return [item for item in items if item.slot in CHECKS or claim(store, item.event, analyst, until, status="open")]


def _checks(
    runtime: Runtime, caller: Caller, profile: str, held: Sequence[Item], places: int, random: Random
) -> dict[str, str]:
    """An investigator gets none: their answer to a known case would replace the ground truth."""
    if caller.role is Role.INVESTIGATOR or caller.name == NEXT_ANALYST:
        return {}
    store = runtime.store
    where = {"profile": profile, "action": "label", "analyst": Not(caller.name)}
    candidates = {
        row["event"]
        for settled in (True, False)
        for row in store.find(VERDICTS, where | {"ground_truth": settled}, ["-recorded"], _CHECK_CANDIDATES, ["event"])
    }
    seen = store.scan(VERDICTS, {"event": OneOf(list(candidates)), "analyst": caller.name}, columns=["event"])
    candidates.difference_update((row["event"] for row in seen), (item.event for item in held))
    unseen = read_standings(store, {"event": OneOf(list(store.get(EVENTS, list(candidates), [])))}).values()
    own = store.find(
        VERDICTS, {"profile": profile, "analyst": caller.name, "slot": KNOWN}, [], _CHECK_CANDIDATES, ["event"]
    )
    answers = known_answers(
        read_standings(store, {"event": OneOf([row["event"] for row in own])}).values(), caller.name
    )
    owed = max(screening_left(answers) - sum(item.slot == KNOWN for item in held), 0)
    return choose_checks(unseen, runtime.feed(profile).profile.label.benign, owed, places, random)


def _disguised(store: Store, checks: dict[str, str], others: Sequence[Item]) -> list[Item]:
    """Checks have nothing to hide among in a batch of their own."""
    if not (checks and others):
        return []
    rows = store.get(EVENTS, [*checks, *(item.event for item in others)], ["priority"])
    return disguised(checks, others, lambda event: rows.get(event, {}).get("priority") or 0.0)

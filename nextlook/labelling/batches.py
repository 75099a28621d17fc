"""Leases: choosing a batch for an analyst, keeping it for them while they work, and letting it go."""

import threading
from collections.abc import Sequence
from random import Random

from connectors.store import Store
from connectors.triage.claims import claim_open, release
from connectors.triage.feedback import histories, leased_batch, save_batch
from nextlook.labelling.checks import as_items, draw_checks
from nextlook.labelling.pool import StoredPool
from nextlook.runtime import Runtime
from policies.labelling.mixes import choose, parse_mix
from records.access import Caller, Role
from records.base import now_ms
from records.batches import CHECKS, NEXT_ANALYST, Batch, Item
from records.errors import NotFoundError

WHOEVER_ASKS = Caller(NEXT_ANALYST, Role.ANALYST)

_leasing = threading.Lock()  # claims settle races between services; this keeps a double click to one batch


def lease_batch(runtime: Runtime, caller: Caller, profile: str, size: int, strategy: str | None = None) -> Batch:
    """`size` events that the caller has yet to judge, unless the pool runs out.

    What is left of their last batch stays in this one, so that asking again cannot shed the dull random items.
    """
    store, random, until = runtime.store, Random(), _lease_end(runtime)
    profile = runtime.feed(profile).profile.name
    with _leasing:
        earlier = leased_batch(store, profile, caller.name)
        if not (earlier and (left := _pending(store, earlier))):
            earlier, left = _take_prepared(store, profile)
        strategy = strategy or (earlier.strategy if earlier else runtime.settings.batches.strategy)
        mix = parse_mix(strategy)
        kept = left[:size] if earlier and strategy == earlier.strategy else []
        is_own = earlier is not None and earlier.analyst == caller.name
        # A prepared batch was made for nobody in particular, and gives up places to the caller's checks.
        checks = draw_checks(runtime, caller, profile, kept, size - len(kept) if is_own else size, random)
        kept = kept[: size - len(checks)]
        items = _claimed(store, kept, caller.name, until)
        release(store, [item.event for item in left[len(kept) :]], caller.name)
        if earlier and is_own and tuple(items) == earlier.items and len(items) == size:
            batch = earlier.model_copy(update={"expires": until})
        else:
            pool = StoredPool(runtime, profile, random)
            pool.remove([item.event for item in items])
            while (lacking := size - len(items) - len(checks)) and (new := choose(pool, mix, lacking, random.random())):
                items += _claimed(store, new, caller.name, until)
            items += as_items(store, checks, items)
            random.shuffle(items)
            batch = Batch(profile=profile, analyst=caller.name, strategy=strategy, items=tuple(items), expires=until)
        save_batch(store, batch)
    return batch


def current_batch(runtime: Runtime, caller: Caller, profile: str) -> Batch:
    """Reading it renews the lease."""
    store, until = runtime.store, _lease_end(runtime)
    with _leasing:
        if (batch := leased_batch(store, profile, caller.name)) is None or not batch.items:
            raise NotFoundError(f"{caller.name} has no batch of {profile}, or its lease has run out: ask for a new one")
        left = _pending(store, batch)
        lost = set(left).difference(_claimed(store, left, caller.name, until))
        batch = batch.model_copy(update={"items": tuple(i for i in batch.items if i not in lost), "expires": until})
        save_batch(store, batch)
    return batch


def abandon_batch(store: Store, profile: str, analyst: str) -> None:
    """Return what is unjudged to the pool now."""
    if batch := leased_batch(store, profile, analyst):
        save_batch(store, batch.model_copy(update={"expires": 0}))
        release(store, [item.event for item in batch.items], analyst)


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


def _pending(store: Store, batch: Batch) -> list[Item]:
    judged = judged_in(store, batch)
    return [item for item in batch.items if item.event not in judged]


def _take_prepared(store: Store, profile: str) -> tuple[Batch | None, list[Item]]:
    prepared = leased_batch(store, profile, NEXT_ANALYST)
    abandon_batch(store, profile, NEXT_ANALYST)
    return prepared, list(prepared.items if prepared else ())


def _claimed(store: Store, items: Sequence[Item], analyst: str, until: int) -> list[Item]:
    """Those that the analyst now holds. A check needs no claim: it is judged already, and anyone may be given it."""
    held = claim_open(store, [item.event for item in items if item.slot not in CHECKS], analyst, until)
    return [item for item in items if item.slot in CHECKS or item.event in held]

"""A batch's places, shared out among strategies."""

import math
import re
from collections import Counter

from policies.labelling.strategies import STRATEGIES, Pool
from records.batches import Item
from records.errors import NextlookError
from records.values import quote

Mix = dict[str, int]
"""Shares by strategy. Strategies choose in this order, after any random draw."""

MIXES: dict[str, Mix] = {
    "default": {"riskiest": 8, "edig": 4, "rbm": 4, "novelty": 2, "random": 2},
    "14/3/3": {"riskiest": 14, "uncertainty": 3, "random": 3},
}
_FIRST_DEFAULT: Mix = {"riskiest": 4, "novelty": 14, "random": 2}
"""The default before there is a model, when the queue's order says little."""


def parse_mix(text: str) -> Mix:
    """From the name of a strategy or a mix, or from shares such as `riskiest=14,uncertainty=3,random=3`."""
    text = text.strip().lower()
    if text in MIXES:
        return MIXES[text]
    mix = Counter[str]()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*(?:=\s*([1-9][0-9]{0,3})\s*)?", part)
        if not match or match[1] not in STRATEGIES:
            raise NextlookError(
                f"no strategy {quote(part)}: choose one of {', '.join([*MIXES, *STRATEGIES])}, "
                "or give shares as in riskiest=14,uncertainty=3,random=3"
            )
        mix[match[1]] += int(match[2] or 1)
    return dict(mix)


def places(mix: Mix, size: int, phase: float) -> Mix:
    """Whole numbers that add up to `size`. With `phase` uniform in 0 to 1, even tiny batches average the shares."""
    counts, share, before = {}, 0, 0
    for name, part in mix.items():
        share += part
        upto = math.floor(size * share / sum(mix.values()) + phase)
        counts[name], before = upto - before, upto
    return counts


def choose(pool: Pool, mix: Mix, size: int, phase: float = 0.5) -> list[Item]:
    """`size` different events, unless the pool runs out."""
    if mix == MIXES["default"] and not pool.has_model:
        mix = _FIRST_DEFAULT
    counts = Counter[str]()
    for name, count in places(mix, size, phase).items():
        counts[name if pool.has_model or not STRATEGIES[name].needs_model else "novelty"] += count
    items: list[Item] = []
    # Drawn from what the others had left, random places would miss the riskiest events and be no fair sample.
    for name, count in sorted((+counts).items(), key=lambda part: part[0] != "random"):
        ids = STRATEGIES[name].pick(pool, count)
        chance = len(ids) / max(pool.size(), len(ids)) if name == "random" and ids else None
        pool.remove(ids)
        items += [Item(event=event, slot=name, shown_as=name, chance=chance) for event in ids]
    return items

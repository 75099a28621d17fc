"""The items of a batch that measure the analyst: cases that investigators have settled, and second opinions."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, zip_longest
from random import Random

from policies.labelling.mixes import places
from policies.labelling.standing import Standing
from records.batches import KNOWN, OVERLAP, Item

SCREENING_CASES = 10
"""Known cases that a new analyst answers before their batches become ordinary ones."""
_LONGEST_SCREENING = 30
_CONVINCING = 0.85

_ORDINARY = {KNOWN: 1, OVERLAP: 1, "": 18}
_SCREENING = {KNOWN: 10, OVERLAP: 1, "": 9}


def known_answers(events: Iterable[Standing], analyst: str) -> list[bool]:
    """Whether the analyst was right, for each of their opinions that has ground truth, oldest first."""
    answers = [
        (v.recorded, v.label == e.truth.label) for e in events if e.truth for v in e.opinions if v.analyst == analyst
    ]
    return [right for _, right in sorted(answers)]


def screening_left(answers: Sequence[bool]) -> int:
    """Known cases still to answer. A round that leaves doubt is followed by another, so bad luck is not final."""
    for end in range(SCREENING_CASES, _LONGEST_SCREENING + 1, SCREENING_CASES):
        if len(answers) < end or sum(answers[:end]) >= _CONVINCING * end:
            return max(end - len(answers), 0)
    return 0


def choose_checks(
    events: Iterable[Standing], benign: Collection[str], screening: int, size: int, random: Random
) -> dict[str, str]:
    """Slots by event, for `size` places, from `events` that the analyst has never judged.

    `screening` is the number of known cases that they still owe.
    """
    events = [event for event in events if event.status == "judged"]
    counts = places(_SCREENING if screening else _ORDINARY, size, random.random())
    if screening:
        counts[KNOWN] = min(counts[KNOWN], screening)
    candidates = {
        KNOWN: [event for event in events if event.truth],
        OVERLAP: [event for event in events if not event.truth and len(event.opinions) == 1],
    }
    chosen = [
        (e.event, slot) for slot in candidates for e in _balanced(candidates[slot], benign, random)[: counts[slot]]
    ]
    return dict(chosen[: max(size - 1, 0)])  # at least one place is left for an ordinary item to hide behind


def disguised(checks: dict[str, str], others: Sequence[Item], risk: Callable[[str], float]) -> list[Item]:
    """Each check borrows the reason of the ordinary item that is nearest to it in risk, and so fits its own scores."""
    borrowed = Counter[str]()
    items = []
    for event, slot in checks.items():
        like = min(others, key=lambda other: (borrowed[other.event], abs(risk(other.event) - risk(event))))
        borrowed[like.event] += 1
        items.append(Item(event=event, slot=slot, shown_as=like.shown_as))
    return items


def _balanced(events: list[Standing], benign: Collection[str], random: Random) -> list[Standing]:
    """Benign and other events in turn. Among benign ones alone, someone who never looks would be always right."""
    random.shuffle(events)
    sides = [[event for event in events if (event.label in benign) == side] for side in (True, False)]
    random.shuffle(sides)
    return [event for event in chain.from_iterable(zip_longest(*sides)) if event]

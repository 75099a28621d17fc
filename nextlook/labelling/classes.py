"""The labels that a verdict may give, and how a class is added to them."""

from weakref import WeakKeyDictionary

from connectors.store import Between, Store
from connectors.tables.feedback import VERDICTS
from nextlook.runtime import Runtime
from records import limits
from records.access import Caller, Role
from records.base import now_ms
from records.errors import ForbiddenError, NextlookError
from records.feedback import Submission
from records.profile import fold
from records.values import quote

_LATE_MS = 600_000
"""How long after its `recorded` time a verdict may reach the store, by another server's clock."""

_given: WeakKeyDictionary[Store, dict[str, tuple[set[str], int]]] = WeakKeyDictionary()


def known_classes(runtime: Runtime, profile: str) -> list[str]:
    """What a verdict may say: the profile's classes, the live model's, and any that an investigator has added."""
    label, model = runtime.feed(profile).profile.label, runtime.models.get(profile)
    given = sorted(_labels_given(runtime.store, profile))
    return list(dict.fromkeys([*label.classes, *label.benign, *(model.classes if model else ()), *given]))


def _labels_given(store: Store, profile: str) -> set[str]:
    """Each look reads only the verdicts since the last."""
    by_profile, now = _given.setdefault(store, {}), now_ms()
    labels, since = by_profile.get(profile, (set(), 0))
    labels = labels.union(
        store.tally(VERDICTS, {"profile": profile, "recorded": Between(since)}, "label", limits.CLASSES)
    )
    by_profile[profile] = labels, now - _LATE_MS
    return labels


def class_spellings(runtime: Runtime, profile: str) -> dict[str, str]:
    """Classes by their folded names and aliases."""
    aliases = {fold(alias): name for alias, name in runtime.feed(profile).profile.label.aliases.items()}
    return {fold(name): name for name in reversed(known_classes(runtime, profile))} | aliases


def spell(place: str, submission: Submission, spellings: dict[str, str], caller: Caller) -> str | None:
    """The label as its class is spelled. A class that is properly introduced joins `spellings`."""
    if submission.label is None:
        return None
    folded, classes = fold(submission.label), sorted(set(spellings.values()))
    if folded not in spellings:
        if not (submission.new_class and folded and submission.action == "label"):
            raise NextlookError(
                f"{place}: {quote(submission.label)} is not one of {', '.join(classes)}, so nothing was stored. "
                'An investigator can add a class by sending it with "new_class": true'
            )
        if not caller.role.covers(Role.INVESTIGATOR):
            raise ForbiddenError(f"{place}: only an investigator can add a class: escalate the event to one")
        if len(classes) >= limits.CLASSES:
            raise NextlookError(f"{place}: the profile already has the limit of {limits.CLASSES} classes")
        spellings[folded] = submission.label.strip()
    return spellings[folded]

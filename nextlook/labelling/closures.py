"""Elastic Security's closures as verdicts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from connectors.tables.events import EVENTS
from connectors.triage.feedback import histories
from features.fields import FieldReader
from nextlook.labelling.verdicts import record_verdicts
from nextlook.runtime import Runtime
from records import limits
from records.access import Caller, Role
from records.base import now_ms
from records.feedback import Submission, Verdict
from records.messages import Message
from records.pages import pages
from records.profile import Profile, fold
from records.settings.siem import PollSettings

CHANGED = "kibana.alert.workflow_status_updated_at"
"""Closing an alert leaves its `@timestamp` alone."""
TAGS = "kibana.alert.workflow_tags"

_STATUS, _REASON, _USER = (f"kibana.alert.workflow_{name}" for name in ("status", "reason", "user"))
_SIEM = "elastic:"
"""No account's name has a colon, so nobody can speak for the SIEM or be spoken for by it."""


def takes_closures(settings: PollSettings, profile: Profile) -> bool:
    return "kibana.alert.uuid" in profile.event.source_id if settings.verdicts is None else settings.verdicts


def closure_label(settings: PollSettings, status: str | None, reason: str | None, tags: Any) -> str | None:
    """A reason decides alone. Tags count only without one, and only if they agree."""
    if status != "closed":
        return None
    said, meanings = ([reason], settings.reasons) if reason else (tags, settings.tags)
    words = {fold(word) for word in (said if isinstance(said, list) else [said]) if isinstance(word, str)}
    labels = {label for word, label in meanings.items() if fold(word) in words}
    return (labels.pop() or None) if len(labels) == 1 else None


def take_closures(
    runtime: Runtime, settings: PollSettings, deliver: Callable[[Sequence[Message]], bool], messages: Sequence[Message]
) -> bool:
    """Make the SIEM's verdicts on these alerts what it now says. False if an alert has yet to reach the store."""
    feed = runtime.feed(settings.profile)
    events = feed.parser.parse(messages, now_ms()).events.items
    bodies = {event.id: event.raw for event in events if isinstance(event.raw, bytes)}
    columns = FieldReader([_STATUS, _REASON, _USER, TAGS], [""]).read(list(map(orjson.loads, bodies.values())))
    said = zip(*(columns.texts([name]) for name in (_USER, _STATUS, _REASON)), columns.values([TAGS]), strict=True)
    wanted = {
        event: {_SIEM + (user or ""): label} if (label := closure_label(settings, status, reason, tags)) else {}
        for event, (user, status, reason, tags) in zip(bodies, said, strict=True)
    }
    labelled = [event for event, labels in wanted.items() if labels]
    if unknown := set(labelled).difference(runtime.store.get(EVENTS, labelled, [])):  # older than the first poll
        deliver([Message(bodies[event], f"closed alert {event}", event) for event in labelled if event in unknown])
    stored = runtime.store.get(EVENTS, list(wanted), [])
    changes: defaultdict[str, list[Submission]] = defaultdict(list)
    for event, history in histories(runtime.store, list(stored)).items():
        # With `opened` at 0 a verdict covers no other alert of its stack: in the SIEM, each is closed by itself.
        for analyst in _standing(history) - wanted[event].keys():
            changes[analyst].append(Submission(id=event, action="withdraw", opened=0))
        for analyst, label in wanted[event].items():
            changes[analyst].append(Submission(id=event, label=label, opened=0))
    for analyst, submissions in changes.items():
        for page in pages(submissions, limits.FEEDBACK_AT_ONCE):
            record_verdicts(runtime, Caller(analyst, Role.ANALYST), page)
    return stored.keys() >= set(labelled)


def _standing(history: Sequence[Verdict]) -> set[str]:
    """The SIEM's analysts whose last word is a label."""
    last = {verdict.analyst: verdict.action for verdict in history if verdict.analyst.startswith(_SIEM)}
    return {analyst for analyst, action in last.items() if action == "label"}

"""The one way in for verdicts and traces, whoever sends them."""

from collections.abc import Sequence
from typing import Any

from connectors.store import OneOf, Row, Store
from connectors.tables.events import EVENTS
from connectors.triage.claims import CLAIM_COLUMNS, holder, release
from connectors.triage.feedback import add_traces, add_verdicts, histories, last_batch
from connectors.triage.queue import release_places
from connectors.triage.stacks import cover
from connectors.webhook import notify
from nextlook.labelling.classes import class_spellings, spell
from nextlook.labelling.standings import read_standings
from nextlook.runtime import Runtime
from policies.labelling.standing import Standing, standings
from records import limits
from records.access import Caller, Role
from records.base import digest, now_ms
from records.batches import CHECKS, Batch
from records.errors import ConflictError, NextlookError, NotFoundError
from records.feedback import Submission, Trace, TraceSubmission, Verdict, fresh_id
from records.values import quote

_SAID = {"action", "label", "confidence", "note", "relied_on"}
_COPIED = ("profile", "stack", "rule", "entities")


def record_verdicts(
    runtime: Runtime,
    caller: Caller,
    submissions: Sequence[Submission],
    *,
    key: str | None = None,
    unless_taken: bool = False,
) -> list[Verdict]:
    """Store them all, or none if one is wrong. Returns the entry that each submission is stored as.

    Saying again what one said last adds nothing. `key` names the delivery, such as a Kafka offset, so that it adds
    nothing even if it comes again after a correction. `unless_taken` gives way to colleagues: a person at the console
    can, but a report of what was decided elsewhere must not be lost.
    """
    store = runtime.store
    events = _events(store, "verdict", submissions, [*_COPIED, "status", *CLAIM_COLUMNS])
    profiles = {event["profile"] for event in events.values()}
    spellings = {profile: class_spellings(runtime, profile) for profile in profiles}
    batches = {profile: last_batch(store, profile, caller.name) for profile in profiles}
    past = histories(store, list(events))
    entries: list[Verdict] = []
    fresh: list[Verdict] = []
    for number, submission in enumerate(submissions, 1):
        place, event, history = f"verdict {number}", events[submission.id], past[submission.id]
        own = [verdict for verdict in history if verdict.analyst == caller.name]
        if submission.action == "withdraw" and not own:
            raise NotFoundError(f"{place}: {caller.name} has no verdict on {submission.id} to withdraw")
        verdict = Verdict(
            id=_entry_id(caller, key, number, submission.id),
            event=submission.id,
            analyst=caller.name,
            label=spell(place, submission, spellings[event["profile"]], caller),
            ground_truth=submission.action == "label" and _settles(caller, event, own),
            recorded=max(now_ms(), history[-1].recorded + 1 if history else 0),  # times alone order a history
            **submission.model_dump(include={"action", "confidence", "note", "relied_on", "mode"}),
            **{name: event[name] for name in _COPIED},
            **_circumstances(submission, own, batches[event["profile"]]),
        )
        if earlier := _redelivered(place, verdict, own) or _repeated(verdict, submission, history):
            entries.append(earlier)
            continue
        if unless_taken:
            _give_way(place, verdict, event, history)
        for collection in (entries, fresh, history):
            collection.append(verdict)
    add_verdicts(store, fresh)
    # The rest is done for repeats too, since the first delivery may have been cut short here.
    settled = _settle(store, list(events))
    cover(store, entries)
    release(store, [event for event, row in events.items() if row["claimed_by"] == caller.name], caller.name)
    for profile in profiles:
        if rules := {v.rule for v in entries if v.rule and (v.profile, v.action) == (profile, "label")}:
            release_places(store, profile, list(rules))
    _announce(runtime, [v for v in entries if v.action == "escalate" and settled[v.event].escalated])
    return entries


def record_traces(
    runtime: Runtime, caller: Caller, submissions: Sequence[TraceSubmission], *, key: str | None = None
) -> list[Trace]:
    """Store them all, or none if one is wrong. A trace that comes again, with its times or its `key`, adds nothing."""
    events = _events(runtime.store, "trace", submissions, ["profile", "model"])
    traces = []
    for number, submission in enumerate(submissions, 1):
        event = events[submission.id]
        model = runtime.models.get(event["profile"])
        groups = runtime.feed(event["profile"]).profile.groups | (model.profile.groups if model else {})
        if unknown := [step.group for step in submission.steps if step.group not in groups]:
            raise NextlookError(f"trace {number}: no group {quote(unknown[0])}: there are {', '.join(groups)}")
        traces.append(
            Trace(
                id=_entry_id(caller, key or submission.model_dump_json(), number if key else 0, submission.id),
                event=submission.id,
                profile=event["profile"],
                analyst=caller.name,
                model=submission.model or event["model"],
                mode=submission.mode,
                steps=submission.steps,
            )
        )
    add_traces(runtime.store, traces)
    return traces


def _events(
    store: Store, kind: str, submissions: Sequence[Submission | TraceSubmission], columns: Sequence[str]
) -> dict[str, Row]:
    if len(submissions) > limits.FEEDBACK_AT_ONCE:
        raise NextlookError(f"{len(submissions):,} {kind}s at once are over the limit of {limits.FEEDBACK_AT_ONCE:,}")
    events = store.get(EVENTS, [submission.id for submission in submissions], columns)
    for number, submission in enumerate(submissions, 1):
        if submission.id not in events:
            raise NotFoundError(
                f"{kind} {number}: no event has the id {quote(submission.id)}, so nothing was stored: "
                "send the `id` of a suggestion, not its `source_id`"
            )
    return events


def _entry_id(caller: Caller, key: str | None, number: int, event: str) -> str:
    return fresh_id() if key is None else digest(repr((caller.name, key, number, event)).encode())


def _settles(caller: Caller, event: Row, own: Sequence[Verdict]) -> bool:
    """An admin may do an investigator's job, but what they label in passing is an opinion like any other."""
    on_the_case = event["status"] == "escalated" or any(verdict.ground_truth for verdict in own)
    return caller.role is Role.INVESTIGATOR or (caller.role is Role.ADMIN and on_the_case)


def _circumstances(submission: Submission, own: Sequence[Verdict], batch: Batch | None) -> dict[str, Any]:
    """Which batch and slot brought the event to the analyst, and when they had it before them."""
    if placed := next((verdict for verdict in own if verdict.batch), None):
        return {"batch": placed.batch, "slot": placed.slot, "chance": placed.chance, "opened": submission.opened}
    if batch and (item := next((item for item in batch.items if item.event == submission.id), None)):
        return {
            "batch": batch.id,
            "slot": item.slot,
            "chance": item.chance,
            "opened": submission.opened or batch.created,
        }
    return {"opened": submission.opened}


def _redelivered(place: str, verdict: Verdict, own: Sequence[Verdict]) -> Verdict | None:
    """The entry that the same delivery has made before."""
    earlier = next((entry for entry in own if entry.id == verdict.id), None)
    if earlier and not _says_the_same(earlier, verdict):
        raise ConflictError(f"{place}: its key came before with another verdict, so nothing was stored: use a new key")
    return earlier


def _repeated(verdict: Verdict, submission: Submission, history: Sequence[Verdict]) -> Verdict | None:
    """The analyst's last entry, if this one says it again and is no answer to what others have said since."""
    last = next((entry for entry in reversed(history) if entry.analyst == verdict.analyst), None)
    if last is None or last.ground_truth != verdict.ground_truth or not _says_the_same(last, verdict):
        return None
    has_seen_more = last is not history[-1] and (submission.opened or 0) > history[-1].recorded
    settles_again = verdict.ground_truth and standings(history)[verdict.event].escalated
    return None if has_seen_more or settles_again else last


def _says_the_same(one: Verdict, other: Verdict) -> bool:
    return one.model_dump(include=_SAID) == other.model_dump(include=_SAID)


def _give_way(place: str, verdict: Verdict, event: Row, history: Sequence[Verdict]) -> None:
    """A check is someone else's event by design."""
    if (name := holder(event)) == verdict.analyst or verdict.slot in CHECKS:
        return
    if name and event["status"] != "judged":
        raise ConflictError(f"{place}: {name} holds the event, so nothing was stored: leave it out, or take it over")
    unseen = [entry for entry in history if verdict.opened is not None and entry.recorded > verdict.opened]
    if name := next((entry.analyst for entry in unseen if entry.analyst != verdict.analyst), None):
        raise ConflictError(f"{place}: {name} has dealt with the event meanwhile, so nothing was stored: read it again")


def _settle(store: Store, events: Sequence[str]) -> dict[str, Standing]:
    """Bring the events' status in line with their histories, again if a colleague's verdict came in meanwhile."""
    written: dict[str, Standing] = {}
    while (current := read_standings(store, {"event": OneOf(events)})) != written:
        store.update(EVENTS, [{"id": s.event, "status": s.status, "verdict": s.label} for s in current.values()])
        written = current
    return written


def _announce(runtime: Runtime, escalations: Sequence[Verdict]) -> None:
    if escalations:
        page = f"event/{escalations[0].event}" if len(escalations) == 1 else "escalations"
        link = f"{runtime.settings.server.console_url}/#/{page}"
        notify(runtime.store, runtime.settings.webhook, "escalation", escalations[0].id, link, len(escalations))

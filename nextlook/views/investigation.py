"""One event as an analyst works on it: the alert itself, its context, and as much help as the mode allows."""

from collections.abc import Sequence
from typing import Literal

import orjson
from pydantic import BaseModel, Field

from connectors.store import Row
from connectors.triage import stacks
from features.details import Details, details
from features.stored import NEEDED_COLUMNS, stored_features
from features.table import FeatureTable
from nextlook.labelling.blindness import blind_events, visible_history
from nextlook.labelling.classes import known_classes
from nextlook.runtime import Runtime
from nextlook.views.context import Context, context_of
from nextlook.views.summaries import SUMMARY_COLUMNS, Summary, read_event, summaries
from policies.model import Model
from records.access import Caller
from records.base import digest, now_ms
from records.errors import ConflictError
from records.feedback import Verdict
from records.report import Band
from streams.faults import TROUBLE, note_fault

_ENOUGH_ROWS = 20
_NEAR = 0.15


class Shown(BaseModel):
    """As in a suggestion."""

    features: list[str]
    probabilities: dict[str, float]
    base: dict[str, float]
    evidence: dict[str, list[float]]


class Suggested(BaseModel):
    group: str
    by: Literal["policy", "check"]


class Frequency(BaseModel):
    """What became of the held-out events whose risk was near this one's."""

    events: int
    harmful: int = Field(description="Those whose class was not a benign one.")
    low: float
    high: float


class Assistance(BaseModel):
    plan: list[Suggested]
    shown: Shown = Field(description="For the initial features and the plan's groups.")
    frequency: Frequency | None


class Evidence(BaseModel):
    shown: Shown
    next: Suggested | None = Field(description="Null once the policy would stop and the check is satisfied.")


class Investigation(BaseModel):
    event: Summary
    kind: Literal["alert", "email"]
    details: Details
    raw: str
    time_in_future: bool
    classes: list[str] = Field(description="What a verdict may say, in an order that owes nothing to this event.")
    benign: list[str]
    model: str | None
    model_classes: list[str] = Field(description="Those of `classes` that the model knows.")
    context: Context
    assistance: Assistance | None = Field(description="Null without a model, and for the share that opens unassisted.")
    verdicts: list[Verdict]
    opened: int = Field(description="Now. Send it as the verdict's `opened`.")


def investigation(runtime: Runtime, caller: Caller, event: str) -> Investigation:
    opened, store = now_ms(), runtime.store
    row = read_event(store, event, [*SUMMARY_COLUMNS, *NEEDED_COLUMNS, "model", "future"])
    feed, blind = runtime.feed(row["profile"]), blind_events(store, caller, [row])
    model = runtime.models.version(row["profile"], None if blind else row["model"])  # an old one gives a check away
    table = stored_features(feed, [row])
    (summary,) = summaries(store, caller, [row], blind)
    summary.repeats = stacks.counts(store, [row["stack"]])[row["stack"]]
    return Investigation(
        event=summary,
        kind=feed.profile.kind,
        details=details(feed.profile, row["raw"]),
        raw=row["raw"].decode(),
        time_in_future=bool(row["future"]),
        classes=known_classes(runtime, row["profile"]),
        benign=list(feed.profile.label.benign),
        model=model.version if model else None,
        model_classes=list(model.classes) if model else [],
        context=context_of(model.profile, table, model.statistics) if model else context_of(feed.profile, table, None),
        assistance=_assistance(model, table, event) if model and not is_unassisted(runtime, event) else None,
        verdicts=visible_history(store, caller, [event], blind),
        opened=opened,
    )


def evidence(runtime: Runtime, event: str, groups: Sequence[str], version: str | None) -> Evidence:
    row = read_event(runtime.store, event, ["profile", "model", *NEEDED_COLUMNS])
    model = assisting_model(runtime, row, version)
    if model is None:
        raise ConflictError("this event has no evidence: it opens unassisted, or its profile has no model yet")
    step = model.investigate(stored_features(runtime.feed(row["profile"]), [row]), groups)
    return Evidence.model_validate({"shown": step.shown, "next": step.next and {"group": step.next, "by": step.by}})


def assisting_model(runtime: Runtime, row: Row, version: str | None = None) -> Model | None:
    if is_unassisted(runtime, row["id"]):
        return None
    ours = version and version.startswith(f"{row['profile']}-")
    return runtime.models.version(row["profile"], version if ours else row["model"])


def is_unassisted(runtime: Runtime, event: str) -> bool:
    """Fixed by the event, so that reloading changes nothing, and independent of the draw that random slots use."""
    return int(digest(f"unassisted {event}".encode()), 16) / 16**32 < runtime.settings.console.unassisted_share


def frequency(bands: Sequence[Band], risk: float) -> Frequency:
    """The band of this risk, with its near neighbours if it has few rows.

    Where harm is rare, nearly all rows are in the lowest band. Reaching as far as that for numbers would tell an
    analyst that a risky event is almost surely benign.
    """

    def distance(band: Band) -> float:
        return abs(band.predicted - risk)

    chosen: list[Band] = []
    for band in sorted(bands, key=lambda band: (not band.low <= risk <= band.high, distance(band))):
        if distance(band) <= _NEAR and sum(taken.rows for taken in chosen) < _ENOUGH_ROWS:
            chosen.append(band)
    return Frequency(
        events=sum(band.rows for band in chosen),
        harmful=round(sum(band.rows * band.observed for band in chosen)),
        low=min((band.low for band in chosen), default=risk),
        high=max((band.high for band in chosen), default=risk),
    )


def _assistance(model: Model, table: FeatureTable, event: str) -> Assistance | None:
    """An event that the model fails on is queued unscored, and must still open."""
    try:
        suggestion = orjson.loads(b"{%b}" % model.score(table).members[0])
    except TROUBLE:
        raise
    except Exception as error:
        note_fault(model.profile.name, "scoring", f"event {event}", error)
        return None
    evaluation = model.report.evaluation
    return Assistance(
        plan=[
            Suggested(group=group, by=by) for group, by in zip(suggestion["plan"], suggestion["opened_by"], strict=True)
        ],
        shown=suggestion["shown"],
        frequency=frequency(evaluation.risk_calibration, suggestion["risk"]) if evaluation else None,
    )

"""Verdicts, traces and batches. Each row holds its whole record, beside the columns that it is looked up by."""

from connectors.store import Kind, Table

_ECS = {"profile": "event.dataset", "analyst": "user.name", "recorded": "@timestamp"}
_KEYS = {"event": Kind.KEYWORD, "profile": Kind.KEYWORD, "analyst": Kind.KEYWORD, "recorded": Kind.TIME}

VERDICTS = Table(
    "verdicts",
    _KEYS | dict.fromkeys(("action", "label", "slot"), Kind.KEYWORD) | {"ground_truth": Kind.FLAG, "record": Kind.JSON},
    indexes=[
        ("event",),
        ("profile", "recorded"),
        ("profile", "analyst", "slot", "recorded"),
        ("profile", "ground_truth", "recorded"),
        ("profile", "label"),
    ],
    ecs=_ECS,
)

TRACES = Table(
    "traces",
    _KEYS | {"mode": Kind.KEYWORD, "record": Kind.JSON},
    indexes=[("event",), ("profile", "recorded")],
    ecs=_ECS,
)

BATCHES = Table(  # by profile and analyst: the latest alone, since verdicts record what came of the others
    "batches",
    {"profile": Kind.KEYWORD, "analyst": Kind.KEYWORD, "expires": Kind.TIME, "record": Kind.JSON},
)

BATCH_RUNS = Table("batch_runs", {"due": Kind.TIME})  # by schedule: the last time that has been dealt with

NOTICES = Table(  # webhook calls, kept for a while after they are made so that a repeated cause makes no second call
    "notices",
    {"occasion": Kind.KEYWORD, "created": Kind.TIME, "due": Kind.TIME, "attempts": Kind.INTEGER, "body": Kind.DOCUMENT},
    indexes=[("due",)],
)

"""Events with their suggestions, and the events that could not be read."""

from connectors.store import Kind, Table

EVENTS = Table(
    "events",
    {
        "profile": Kind.KEYWORD,
        "source_id": Kind.KEYWORD,
        "time": Kind.TIME,  # the event's own, or else its receipt
        "received": Kind.TIME,
        "future": Kind.FLAG,  # its own time was later than its receipt
        "revision": Kind.INTEGER,  # counts the late records that joined an email
        "title": Kind.TEXT,
        "rule": Kind.KEYWORD,
        "severity": Kind.REAL,  # 0 to 1
        "entities": Kind.KEYWORDS,  # role:value
        "stack": Kind.KEYWORD,  # the id of the stack's first event
        "head": Kind.FLAG,  # it is that first event, and stands for the stack in the queue
        "stack_key": Kind.KEYWORD,  # equal for alerts that are repeats of each other
        "run": Kind.KEYWORD,  # the unbroken series of repeats that it came in
        "stacked": Kind.TIME,  # when it could first be seen in a stack
        "covered": Kind.FLAG,  # its status and verdict are its head's
        "reserved": Kind.KEYWORD,  # why it keeps a place in the queue: severity or unjudged
        "novelty": Kind.REAL,  # 0 to 1
        "draw": Kind.REAL,  # uniform in 0 to 1 and fixed by the id, for random samples
        # The model's part, which rescoring replaces.
        "model": Kind.KEYWORD,
        "risk": Kind.REAL,
        "uncertainty": Kind.REAL,  # one minus the largest probability
        "priority": Kind.REAL,  # the queue's order
        "plan": Kind.KEYWORDS,
        "top_evidence": Kind.KEYWORD,
        "trimmed": Kind.FLAG,  # retention has taken the evidence out of its suggestion
        # The analysts' part, which no delivery or rescoring touches.
        "status": Kind.KEYWORD,  # open, escalated or judged; context if it is never queued
        "verdict": Kind.KEYWORD,
        "claimed_by": Kind.KEYWORD,
        "claim_expires": Kind.TIME,
        # Large values come last, so that SQLite need not step over them.
        "derived": Kind.JSON,
        "raw": Kind.DOCUMENT,
        "suggestion": Kind.DOCUMENT,
        "state": Kind.BYTES,  # an email's original header fields and its past, encrypted
    },
    indexes=[
        ("stack", "status", "head", "stacked"),
        ("entities", "time", "received"),
        ("reserved", "status", "head", "severity", "received", "profile", "priority", "rule"),
        # For searches, counts and rescoring: wide so that they read no rows, and cheap since it grows at its end.
        ("status", "received", "head", "covered", "profile", "priority", "model", "rule", "source_id", "title"),
        ("status", "head", "priority", "received", "profile"),
        ("profile", "received", "rule"),
        ("profile", "status", "head", "uncertainty"),
        ("profile", "status", "head", "draw"),
    ],
    ecs={
        "source_id": "event.id",
        "time": "@timestamp",
        "received": "event.ingested",
        "profile": "event.dataset",
        "title": "message",
        "rule": "rule.id",
        "risk": "event.risk_score",
        "raw": "event.original",
    },
    bulk=True,
)

DEAD_LETTERS = Table(
    "dead_letters",
    {
        "profile": Kind.KEYWORD,
        "received": Kind.TIME,
        "place": Kind.KEYWORD,
        "stamp": Kind.KEYWORD,
        "cause": Kind.TEXT,
        "body": Kind.BYTES,
    },
    indexes=[("received",)],
    ecs={"profile": "event.dataset", "received": "@timestamp", "cause": "error.message"},
    bulk=True,
)

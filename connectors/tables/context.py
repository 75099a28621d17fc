"""What the context stage needs to carry on after a crash or on another worker."""

from connectors.store import Kind, Table

JOURNAL = Table(  # by profile and sequence number
    "context_journal",
    {
        "profile": Kind.KEYWORD,
        "sequence": Kind.INTEGER,
        "unconfirmed_from": Kind.INTEGER,
        "verdicts": Kind.JSON,
        "forgotten": Kind.JSON,
        "events": Kind.BYTES,
    },
    bulk=True,
)

CHECKPOINTS = Table("context_checkpoints", {"sequence": Kind.INTEGER, "blob": Kind.KEYWORD})  # by profile

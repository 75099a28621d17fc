"""Bundles, the profiles that they belong to, and the large contents behind them."""

from connectors.store import Kind, Table

BLOB_PARTS = Table("blob_parts", {"blob": Kind.KEYWORD, "created": Kind.TIME, "content": Kind.BYTES}, [("blob",)])

BUNDLES = Table(  # by version
    "bundles",
    {
        "profile": Kind.KEYWORD,
        "created": Kind.TIME,
        "blob": Kind.KEYWORD,
        "summary": Kind.JSON,
        "frozen": Kind.JSON,  # the events whose investigators' verdicts are in its reference set
    },
    ecs={"profile": "event.dataset", "created": "@timestamp"},
)

LIVE = Table(  # by profile
    "live_bundles",
    {
        "versions": Kind.JSON,  # the live version first, then those that were live before it
        "anchor": Kind.KEYWORD,  # the latest version that a person put live
        "paused": Kind.FLAG,
        "changed": Kind.TIME,
    },
)

HISTORIES = Table("histories", {"profile": Kind.KEYWORD, "created": Kind.TIME, "blob": Kind.KEYWORD})

RETRAINING = Table(  # by profile
    "retraining",
    {"attempt": Kind.JSON, "drift": Kind.JSON, "drifted": Kind.TIME, "drifted_from": Kind.KEYWORD},
)

LEASES = Table("leases", {"holder": Kind.JSON, "expires": Kind.TIME})  # by the work that only one process may do

PROFILES = Table("profiles", {"content": Kind.JSON})  # by name

"""Bundles, the profiles that they belong to, and the large contents behind them."""

from connectors.store import Kind, Table

BLOB_PARTS = Table("blob_parts", {"blob": Kind.KEYWORD, "created": Kind.TIME, "content": Kind.BYTES}, [("blob",)])

BUNDLES = Table(  # by version
    "bundles",
    {"profile": Kind.KEYWORD, "created": Kind.TIME, "blob": Kind.KEYWORD, "summary": Kind.JSON},
    ecs={"profile": "event.dataset", "created": "@timestamp"},
)

LIVE = Table(  # by profile
    "live_bundles",
    {"versions": Kind.JSON, "changed": Kind.TIME},  # the live version first, then those that were live before it
)

PROFILES = Table("profiles", {"content": Kind.JSON})  # by name

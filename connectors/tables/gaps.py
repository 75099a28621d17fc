"""Messages that Kafka's retention deleted before they were read."""

from connectors.store import Kind, Table

GAPS = Table(
    "gaps",
    {"topic": Kind.KEYWORD, "partition": Kind.INTEGER, "first": Kind.INTEGER, "lost": Kind.INTEGER, "found": Kind.TIME},
    ecs={"found": "@timestamp"},
)

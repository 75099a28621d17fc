"""How far the polling of each alert index has come."""

from connectors.store import Kind, Table

POLLS = Table(  # by the name in the settings
    "polls",
    {
        "profile": Kind.KEYWORD,
        "start": Kind.TIME,  # nothing earlier is read
        "cursor": Kind.TIME,  # the latest time read, unless that is in the future
        "polled": Kind.TIME,  # when a poll last got through
        "error": Kind.TEXT,
        "holder": Kind.KEYWORD,  # the process that polls it
        "held_until": Kind.TIME,
    },
)

POLLED_DAYS = Table(  # what has been read of each day
    "polled_days", {"search": Kind.KEYWORD, "day": Kind.TIME, "whole": Kind.JSON, "minutes": Kind.JSON}
)

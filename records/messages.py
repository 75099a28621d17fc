"""Events as a source hands them over, before they are parsed, and the ones that could not be."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from records.base import digest
from records.limits import EVENT_BYTES
from records.lines import Line

Record = dict[str, Any]
Body = bytes | Mapping[str, Any]
"""An event as JSON text, or as the row of a table: a `Record` or a `Line`."""

ENVELOPE = "_nextlook"
"""The member in which a message's stamp and place travel from its first reader to the service."""


def json_text(body: Body) -> bytes:
    return body if isinstance(body, bytes) else orjson.dumps(body, default=Line.record)


@dataclass(slots=True)
class Message:
    body: Body
    place: str
    """Where a person finds it, such as `alerts.csv:12`."""
    stamp: str
    """Tells it apart when its fields cannot. Reading the same source again gives the same stamp."""
    fault: str | None = None
    """Why its first reader could not read it. The body is then the text that was there."""
    backfill: bool = False
    """It only warms the context, and is never queued."""

    @property
    def text(self) -> bytes:
        return json_text(self.body)

    def pack(self) -> bytes:
        """One line of JSON from which `unpack` gives this message back, however damaged its body."""
        envelope = {"place": self.place, "stamp": self.stamp, "fault": self.fault, "backfill": self.backfill}
        if isinstance(self.body, bytes):
            return orjson.dumps({ENVELOPE: envelope | {"text": self.body.decode("latin-1")}})
        return json_text({ENVELOPE: envelope | {"record": self.body}})

    @classmethod
    def unpack(cls, envelope: Any) -> "Message":
        """The message inside an `ENVELOPE` member."""
        match envelope:
            case {"place": str(place), "stamp": str(stamp), "fault": str() | None as fault, "backfill": bool(backfill)}:
                if isinstance(record := envelope.get("record"), dict):
                    return cls(record, place, stamp, fault, backfill)
                if isinstance(text := envelope.get("text"), str):
                    return cls(text.encode("latin-1"), place, stamp, fault, backfill)
        raise ValueError(f"the member {ENVELOPE} is reserved for nextlook replay")


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """An event that could not be read or stored, kept with its cause so that it can be sent again."""

    id: str
    profile: str
    place: str
    stamp: str
    cause: str
    body: bytes | None
    """Cut just past the limit on an event's size, so that it is refused again. None where the content is private."""

    @classmethod
    def of(cls, profile: str, message: Message, cause: str, *, private: bool = False) -> "DeadLetter":
        text = message.text
        identity = digest(f"{profile}\0{message.stamp}\0".encode() + text)
        body = None if private else text[: EVENT_BYTES + 1]
        return cls(identity, profile, message.place, message.stamp, cause, body)

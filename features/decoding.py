"""From a message's bytes to a record, within the stated limits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import orjson

from features.repair import repaired
from records import limits
from records.lines import Line
from records.messages import ENVELOPE, Message, Record


def lines_of_one_table(messages: Sequence[Message]) -> list[Line]:
    """The bodies, if all are such lines. They need no decoding."""
    lines = [message.body for message in messages if type(message.body) is Line and not message.fault]
    return lines if len(lines) == len(messages) and len({line.header for line in lines}) == 1 else []


def decode(
    messages: Sequence[Message], *, repair: bool = False, most_keys: int = limits.EVENT_KEYS
) -> tuple[list[Message], list[Record], list[tuple[Message, str]]]:
    """The messages that hold a record, those records, and the other messages, each with its cause."""

    def read(message: Message, envelope: bool) -> tuple[Message, Record]:
        try:
            return message, _record(message, most_keys, envelope=envelope)
        except ValueError:
            if repair and isinstance(message.body, bytes) and len(message.body) <= limits.EVENT_BYTES:
                with suppress(ValueError):
                    mended = replace(message, body=repaired(message.body), fault=None)
                    return mended, _record(mended, most_keys, envelope=envelope)
            raise

    sound, records, faulty = [], [], []
    for message in messages:
        try:
            message, record = read(message, True)
            if ENVELOPE in record:
                message = Message.unpack(record[ENVELOPE])
                message, record = read(message, False)
        except ValueError as error:
            faulty.append((message, str(error)))
        else:
            sound.append(message)
            records.append(record)
    return sound, records, faulty


_NESTING = dict, list
_ENVELOPE_START = b'{"%s":' % ENVELOPE.encode()
_ENVELOPE_GROWTH = 7  # JSON spends up to six bytes on one, and the stamp needs room too


def _record(message: Message, most_keys: int, *, envelope: bool) -> Record:
    if message.fault:
        raise ValueError(message.fault)
    body = message.body
    if not isinstance(body, bytes):
        return body.record() if isinstance(body, Line) else cast(Record, body)
    room = _ENVELOPE_GROWTH if envelope and body.startswith(_ENVELOPE_START) else 1
    if len(body) > limits.EVENT_BYTES * room:
        raise ValueError(f"the event is larger than the limit of {limits.EVENT_BYTES:,} bytes")
    try:
        record = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        cause = f"not JSON: {error.msg} at character {error.pos + 1}" if body.strip() else "the message is empty"
        raise ValueError(cause) from None
    if not isinstance(record, dict):
        raise ValueError("an event must be a JSON object")
    if len(body) > most_keys or body.count(b"{") + body.count(b"[") > limits.EVENT_DEPTH:
        _check_shape(record, most_keys)
    return record


def _check_shape(record: Record, most_keys: int) -> None:
    level: list[Any] = [record]
    keys = 0
    for _ in range(limits.EVENT_DEPTH):
        objects = [value for value in level if type(value) is dict]
        keys += sum(map(len, objects))
        if keys > most_keys:
            raise ValueError(f"the event has more than the limit of {most_keys:,} keys")
        holders = chain(map(dict.values, filter(None, objects)), (value for value in level if type(value) is list))
        if not (level := [member for member in chain.from_iterable(holders) if type(member) in _NESTING]):
            return
    raise ValueError(f"the event is nested deeper than the limit of {limits.EVENT_DEPTH} levels")

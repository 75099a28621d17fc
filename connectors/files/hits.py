"""Exports from Elasticsearch, OpenSearch and their dashboards, which wrap each event in a search hit."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from connectors.files.fields import ProfileFields, record_of
from records.messages import Message, Record

_PREFIX = "_source."
_OF_THE_SEARCH = {"fields", "sort", "highlight"}


def hit_columns(header: Sequence[str], fields: ProfileFields) -> list[str]:
    """`_source.rule.id` as `rule.id`. The hit's own `_id` is renamed, or it would pass for the event's `id`."""
    if _reads_hits(fields) or not ({"_id", "id"} <= set(header) or any(name.startswith(_PREFIX) for name in header)):
        return list(header)
    return ["hit_id" if name == "_id" else name.removeprefix(_PREFIX) for name in header]


def out_of_hits(blocks: Iterator[list[Message]], fields: ProfileFields) -> Iterator[list[Message]]:
    """The first readable record shows whether they are hits, so that other files cost nothing more."""
    for messages in blocks:
        first = next(filter(None, map(record_of, messages)), None)
        if first and (_reads_hits(fields) or _documents(first) is None):
            yield messages
            yield from blocks
            return
        yield [event for message in messages for event in _events(message)]


def _reads_hits(fields: ProfileFields) -> bool:
    """A profile may name its fields as they are in the hit."""
    profile = fields.profile
    return any(origin.startswith(_PREFIX) for name in profile.parsed_fields for origin in profile.origins(name))


def _events(message: Message) -> list[Message]:
    if (documents := _documents(record_of(message) or {})) is None:
        return [message]
    try:
        return [Message(orjson.dumps(document), message.place, message.stamp) for document in documents]
    except orjson.JSONEncodeError:  # nested far past the limit, as the parser will say
        return [message]


def _documents(record: Record) -> list[Any] | None:
    """Those of a hit or of a search's whole answer. What someone has put beside a document, such as a label, stays."""
    match record:
        case {"hits": {"hits": list(hits)}}:
            return [(_documents(hit) or [hit])[0] if isinstance(hit, dict) else hit for hit in hits]
        case {"_source": dict(document)} | {"_index": _, "fields": dict(document)}:
            return [document | {k: v for k, v in record.items() if k[:1] != "_" and k not in _OF_THE_SEARCH}]
    return None

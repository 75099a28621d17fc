"""The store's conditions and orders in the query language. Users' text only ever stands in a value."""

import re
from collections.abc import Sequence
from typing import Any

from elasticsearch.dsl import Q
from elasticsearch.dsl.query import Query

from connectors.elastic.documents import field_name
from connectors.store import Between, Mentions, Not, OneOf, Table, Where

_LONGEST_TOKEN = 255


def matching(table: Table, where: Where) -> dict[str, Any]:
    clauses = [_clause(field_name(table, column), condition) for column, condition in where.items()]
    return Q("bool", filter=clauses).to_dict()


def sorting(table: Table, order: Sequence[str]) -> list[Any]:
    directions = [(key.removeprefix("-"), "desc" if key.startswith("-") else "asc") for key in order]
    return [{field_name(table, column): {"order": way, "missing": "_last"}} for column, way in directions] or ["_doc"]


def _clause(field: str, condition: Any) -> Query:
    match condition:
        case None:
            return ~Q("exists", field=field)
        case Not(inner):
            return Q("bool", must_not=[_clause(field, inner)])
        case OneOf(values):
            return Q({"terms": {field: list(values)}})
        case Between(None, None):
            return Q("exists", field=field)
        case Between(low, high):
            bounds = {name: bound for name, bound in (("gte", low), ("lt", high)) if bound is not None}
            return Q({"range": {field: bounds}})
        case Mentions(text):
            return Q("bool", filter=[_mention(field, word) for word in text.lower().split()])
        case _:
            return Q({"term": {field: condition}})


def _mention(field: str, word: str) -> Query:
    """The analyser splits `port-scan` in two but keeps `evil.exe` whole, so a word may be several tokens or a part."""
    phrase = Q({"match_phrase": {field: word}})
    if len(word) > _LONGEST_TOKEN:
        return phrase
    return phrase | Q({"wildcard": {field: "*" + re.sub(r"[*?\\]", r"\\\g<0>", word) + "*"}})

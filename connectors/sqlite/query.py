"""The store's conditions as SQL. Names come from the declared tables alone, and values are always bound."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from connectors.sqlite.plan import best_index
from connectors.sqlite.schema import index_name, lookup_table, quoted
from connectors.store import Between, Kind, Mentions, Not, OneOf, Table, Where


def matching(table: Table, where: Where, order: Sequence[str] = (), limited: bool = False) -> tuple[str, list[Any]]:
    """`FROM … WHERE …` for the rows that match, with its parameters. The order and limit to come choose the index."""
    source, joined = f'"{table.name}"', False
    clauses: list[str] = []
    parameters: list[Any] = []
    for column, condition in where.items():
        name = known(table, column)
        if isinstance(condition, str | OneOf) and not joined and (lookup := lookup_table(table, column)):
            by_id = f'INDEXED BY "sqlite_autoindex_{table.name}_1"'
            source, joined = f'"{lookup[0]}" CROSS JOIN {source} {by_id} USING ({quoted(lookup[1])})', True
            clauses.append(_clause("member", condition, parameters))
            if isinstance(condition, OneOf):  # a row that has several of the values comes once
                among = _clause("value", condition, parameters)
                clauses.append(f"member = (SELECT min(value) FROM json_each({name}) WHERE {among})")
        elif table.columns.get(column) is Kind.KEYWORDS:
            clauses.append(_any_member(name, condition, parameters))
        else:
            clauses.append(_clause(name, condition, parameters))
    if not joined and (index := best_index(table, where, order, limited)):
        source += f' INDEXED BY "{index_name(table, index)}"'
    return f"FROM {source} WHERE {' AND '.join(clauses) or 'TRUE'}", parameters


def ordered(table: Table, order: Sequence[str]) -> str:
    terms = [f"{known(table, key[1:])} DESC" if key[0] == "-" else f"{known(table, key)} NULLS LAST" for key in order]
    return f"ORDER BY {', '.join(terms)}" if terms else ""


def known(table: Table, column: str) -> str:
    if column != "id" and column not in table.columns:
        raise KeyError(f"the table {table.name} has no column {column!r}")
    return f'"{column}"'


def _any_member(name: str, condition: Any, parameters: list[Any]) -> str:
    if isinstance(condition, Not):
        return f"NOT {_any_member(name, condition.condition, parameters)}"
    if condition is None:
        return f"(coalesce(json_array_length({name}), 0) = 0)"
    return f"EXISTS (SELECT 1 FROM json_each({name}) WHERE {_clause('value', condition, parameters)})"


def _clause(name: str, condition: Any, parameters: list[Any]) -> str:
    match condition:
        case None:
            return f"{name} IS NULL"
        case Not(None):
            return f"{name} IS NOT NULL"
        case Not(inner):
            return f"({_clause(name, inner, parameters)}) IS NOT TRUE"
        case OneOf([only]):
            return _clause(name, only, parameters)
        case OneOf(values):
            parameters.append(orjson.dumps(list(values)).decode())
            return f"{name} IN (SELECT value FROM json_each(?))"
        case Between(low, high):
            bounds = {f"{name} {sign} ?": bound for sign, bound in ((">=", low), ("<", high)) if bound is not None}
            parameters.extend(bounds.values())
            return " AND ".join(bounds) or f"{name} IS NOT NULL"
        case Mentions(text):
            words = text.casefold().split()
            parameters.extend("%" + re.sub(r"[%_!]", r"!\g<0>", word) + "%" for word in words)
            # LIKE is quick, but ignores letter case in ASCII alone.
            tests = [f"{'' if word.isascii() else 'casefold'}({name}) LIKE ? ESCAPE '!'" for word in words]
            return " AND ".join(tests) or "TRUE"
        case _:
            parameters.append(condition)
            return f"{name} = ?"

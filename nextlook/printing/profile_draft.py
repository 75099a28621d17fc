"""A draft as the text of a profile."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from features.drafting import Draft, are_numbers, words
from records import limits
from records.profile import fold
from records.values import parse_number

_CLASSES = ["true_positive", "benign_positive", "false_positive"]
_LEVELS = {"info": 0, "informational": 0, "low": 0.25, "medium": 0.5, "high": 0.75, "critical": 1}
_MOST_INITIAL, _GROUP_SIZE = 3, 8
_OWN_GROUPS = limits.GROUPS - 3


def write_profile(draft: Draft, sample: str) -> str:
    lines = [
        "# A draft from `nextlook profile init`. Check each guess, then try it with `nextlook profile check`.",
        *_table(None, {"description": f"Events like those in {sample}"}),
        *_table("source", {"required": [[*filter(None, [draft.time]), next(iter(draft.features))]], "tolerant": True}),
        *_event(draft),
        *_label(draft),
        *_features(draft),
        *(_context(draft) if draft.time else ()),
    ]
    if draft.left_out:
        lines += ["", "# Not features:", *(f"#   {_toml(name)}: {why}" for name, why in draft.left_out.items())]
    return "\n".join(lines)


def _event(draft: Draft) -> Iterator[str]:
    identity = draft.identity and [draft.identity, *filter(None, [draft.time])]
    named = {"source_id": draft.identity, "time": draft.time, "title": draft.title, "rule": draft.rule}
    yield from _table(
        "event",
        {
            "identity": identity,
            "identity_repeats": bool(identity and not draft.time),
            **named,
            "entities": draft.entities,
        },
    )
    if draft.severity and are_numbers(values := draft.values[draft.severity]):
        lowest, highest = min(numbers := list(map(parse_number, values))), max(numbers)
        yield "# These ends are the sample's. Put in the source's own, and swap them if 1 is the most severe."
        yield f"severity = {_toml({'from': draft.severity, 'lowest': min(lowest, highest - 1), 'highest': highest})}"
    elif draft.severity:
        yield f"severity = {_toml({'from': draft.severity, 'levels': _LEVELS})}"
    if draft.rule and draft.entities and draft.time:
        roles = [role for role in draft.entities if role != "destination" or len(draft.entities) == 1]
        yield from _table("stack", {"by": ["rule", *roles]})


def _classes(draft: Draft) -> list[str]:
    """A SIEM's three grades, unless the sample has others."""
    return _CLASSES if {fold(name) for name in draft.classes} <= set(map(fold, _CLASSES)) else draft.classes


def _label(draft: Draft) -> Iterator[str]:
    classes, benign, blank = _classes(draft), draft.benign, None
    if classes == _CLASSES:
        benign = _CLASSES[1:]
    elif not benign and draft.blank_labels:
        classes, benign, blank = ["benign", *classes], ["benign"], "benign"
    yield from _table("label", {"field": draft.label, "classes": classes, "blank": blank})
    yield f"benign = {_toml(benign or classes[:1])}  # Check this: every other class counts as an attack."


def _features(draft: Draft) -> Iterator[str]:
    """Fields that share a parent or a first word are opened together."""
    initial = [name for name in draft.features if name in (draft.rule, draft.severity)]
    initial = initial or list(draft.features)[:_MOST_INITIAL]
    related = defaultdict(list)
    for name in draft.features:
        if name not in initial:
            related[words(name.rpartition(".")[0] or words(name).partition("_")[0])[-30:].strip("_")].append(name)
    groups = dict([(f"about_{key}", names) for key, names in related.items() if len(names) > 1][: _OWN_GROUPS // 2])
    others = [name for key, names in related.items() if f"about_{key}" not in groups for name in names]
    for number, start in enumerate(range(0, len(others), _GROUP_SIZE), 1):
        groups[f"details_{number}"] = others[start : start + _GROUP_SIZE]
    for title, names in {"initial": initial, **{f"groups.{key}.features": n for key, n in groups.items()}}.items():
        yield from _table(title, {name: {"description": name, "type": draft.features[name]} for name in names})


def _context(draft: Draft) -> Iterator[str]:
    keys = [[role] for role in (*(["rule"] if draft.rule else []), *draft.entities)]
    keys += [["rule", role] for role in list(draft.entities)[:1] if draft.rule]
    for group, kind, meaning, more in (
        ("activity", "count", "Alerts in the last hour with the same", {"within": "1h"}),
        ("sightings", "gap", "Seconds, up to a week, since the last alert with the same", {"within": "7d"}),
        ("verdicts", "last_verdict", "Latest verdict on the same", {}),
    ):
        features = {
            "_".join([kind, "by", *by]): {
                "description": f"{meaning} {' and '.join(by)}",
                "type": "category" if kind == "last_verdict" else "number",
                "derive": {"kind": kind, "by": by, **more},
            }
            for by in keys
        }
        yield from _table(f"groups.{group}.features", features) if features else ()


def _table(name: str | None, members: dict[str, Any]) -> list[str]:
    return [*(["", f"[{name}]"] if name else []), *(f"{_key(k)} = {_toml(v)}" for k, v in members.items() if v)]


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: Any) -> str:
    match value:
        case dict():
            return "{ " + ", ".join(f"{_key(key)} = {_toml(member)}" for key, member in value.items()) + " }"
        case list():
            return f"[{', '.join(map(_toml, value))}]"
        case _:  # JSON's numbers and strings are TOML's too, once nothing unprintable is left in them
            return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))

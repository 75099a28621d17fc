"""Guesses what each field of a sample is for. The guesses are a first draft, for a person to check."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import pairwise, product
from typing import Any
from zoneinfo import ZoneInfo

from features.fields import Columns
from records.messages import Record
from records.profile import Source
from records.values import date_orders, parse_number, parse_time

_MOST_FEATURES = 60
_LONGEST_CATEGORY = 80

# Each is matched against the end of a field's name, in lower case with `_` between its words. Earlier ones win.
_TIME = (
    "timestamp|time_generated|event_time",
    "^(time|ts|datetime|date)",
    "(created|received|detected|occurred)(_at|_time|_date)?",
    "time|ts|date|utc|at",
)
_ID = ("(alert|event|finding|detection)_(id|uid|uuid)", "uuid|uid|guid", "id")
_RULE = ("(rule|signature|detector|detection|analytic)_(id|uid)", "rule|signature|rule_name", "event_code")
_TITLE = ("(rule|alert|signature|event|detection)_(name|title|description)", "title|signature", "^(name|msg|message)")
_SEVERITY = ("severity", "severity_id|level|priority|risk_score|urgency")
_LABEL = ("^label", "verdict|grade|event_label|classification", "label|class")
_ROLES = {
    "host": ("host_?name|computer(_name)?|(device|agent|machine)_name", "host|device|machine|agent_ip"),
    "user": ("user_?name|account_name|upn", "user|account|srcuser"),
    "source": ("(src|source|client|remote)_?(ip|addr|address|ip_address)|orig_h", "src|^ip|^ip_address"),
    "destination": ("(dst|dest|destination|server)_?(ip|addr|address|ip_address)|resp_h", "dst|dest"),
}
_LEAKY = re.compile(
    r"(^|_)(label|verdict|grade|class|classification|resolution|workflow|assignee|closed|time|timestamp|date|ts)(_|$)"
    r"|(^|_)((src|source|client|orig)_?(port|p)|sport|id|uid|uuid|guid|index|row|unnamed_\d+|mac|^status)$"
)
_HARMLESS = re.compile(r"benign|normal|false|clean|legit|background|negative|^(0|no|ok|fp|bp)$", re.IGNORECASE)


@dataclass
class Draft:
    time: str | None = None
    identity: str | None = None
    rule: str | None = None
    title: str | None = None
    severity: str | None = None
    label: str | None = None
    entities: dict[str, str] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)
    """The type of each field that may be a feature."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The other fields, each with the reason."""
    values: dict[str, list[str]] = field(default_factory=dict)
    """What the sample had in each field, without placeholders."""
    blank_labels: bool = False

    @property
    def classes(self) -> list[str]:
        return [name for name, _ in Counter(self.values[self.label]).most_common()] if self.label else []

    @property
    def benign(self) -> list[str]:
        return [name for name in self.classes if _HARMLESS.search(name)]


def draft(records: Sequence[Record], label: str | None = None) -> Draft:
    found = Draft(values=_values(records))
    free = dict(found.values)

    def take(patterns: Iterable[str], fits: Callable[[list[str]], bool] = bool) -> str | None:
        for least, pattern in product((0.9 * len(records), 0), patterns):  # first, the fields that most events have
            named = [name for name in free if re.search(f"(^|_)({pattern})$", words(name))]
            if named := [name for name in named if len(free[name]) >= least and fits(free[name])]:
                best = max(named, key=lambda name: (len(free[name]), -len(name)))
                del free[best]
                return best
        return None

    free.pop(label or "", None)
    found.label = label or take(_LABEL, lambda values: len(set(values)) <= 64)
    found.blank_labels = bool(found.label) and len(found.values.get(found.label or "", ())) < len(records)
    found.time = take(_TIME, _are_times)
    found.rule = take(_RULE)
    found.identity = take(_ID, lambda values: len(set(values)) == len(records))
    found.title = take(_TITLE)
    found.rule = found.rule or found.title
    found.severity = take(_SEVERITY, lambda values: len(set(values)) <= 101)
    found.entities = {role: name for role, patterns in _ROLES.items() if (name := take(patterns))}
    for name in filter(None, (found.rule, found.severity)):
        found.features[name] = "number" if name != found.rule and are_numbers(found.values[name]) else "category"
    for name, values in sorted(free.items(), key=lambda item: -len(item[1])):
        if reason := _unfit(name, values) or (len(found.features) >= _MOST_FEATURES and "there are enough features"):
            found.left_out[name] = reason
        else:
            found.features[name] = "number" if are_numbers(values) else "category"
    return found


def words(name: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()))


def are_numbers(values: Iterable[str]) -> bool:
    return _all_parse(parse_number, values)


def are_values(header: Sequence[str]) -> bool:
    """Whether a third of the names are numbers or addresses, as when a file has no header."""
    return 3 * sum(bool(re.fullmatch(r"[-+\d.:, ]+", name)) for name in header) > len(header)


def _are_times(values: Iterable[str]) -> bool:
    def parse(text: str) -> None:
        if parse_time(text, ZoneInfo("UTC"), next(iter(date_orders(text)), None)) < 10**8:
            raise ValueError("a duration or a count")

    return _all_parse(parse, values)


def _all_parse(parse: Callable[[str], object], values: Iterable[str]) -> bool:
    try:
        for value in set(values):
            parse(value)
    except ValueError:
        return False
    return True


def _unfit(name: str, values: Sequence[str]) -> str | None:
    distinct, numbers = len(set(values)), are_numbers(values)
    if _LEAKY.search(words(name)):
        return "its name suggests an id, a time, a source port or the outcome"
    if _all_parse(ip_address, values):
        return "an address"
    if not numbers and _are_times(values):
        return "a time"
    if len(values) < 20:
        return None
    if numbers and all(parse_number(one) < parse_number(other) for one, other in pairwise(values)):
        return "a counter"
    if not numbers and (distinct > len(values) / 2 or max(map(len, values)) > _LONGEST_CATEGORY):
        return "free text, or different in most events"
    return None


def _values(records: Sequence[Record]) -> dict[str, list[str]]:
    text = Columns({}, 0, Source().missing).text
    values = defaultdict(list)
    for record in records:
        for name, value in dict(reversed(list(_flat(record, "")))).items():
            if (found := text(value)) is not None and words(name):
                values[name].append(found)
    return dict(reversed(values.items()))


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value:
        yield from _flat(value[0], name)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _flat(member, f"{name}.{key}" if name else key)
    else:
        yield name, value

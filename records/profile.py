"""A profile: one kind of event, its features and its classes. docs/profiles.md describes the file format."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from records import limits
from records.base import Frozen
from records.derivation import Derivation


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,47}$")]
Fields = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""Names for one field of an event. The first that has a value counts; dots reach into nested objects."""
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [str(v).lower() for v in _listed(value)]), Field(min_length=1)
]
"""Values that a field is compared with, in any letter case."""

INITIAL = -1
"""The group number of the features that are always open."""


def fold(name: str) -> str:
    """The form in which names of fields and classes are compared: letter case, spaces and `_` do not count."""
    return "".join(name.casefold().split()).replace("_", "")


class Feature(Frozen):
    """One column of the model, read from a field of the event or derived from the stream."""

    description: str = ""
    type: Literal["number", "category"] = "number"
    fields: Fields = Field(default=(), alias="from")
    """Where it is read from, if not from the field of its own name."""
    derive: Derivation | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_description(cls, value: Any) -> Any:
        return {"description": value} if isinstance(value, str) else value


class Group(Frozen):
    """Features that an analyst opens together."""

    title: str = ""
    description: str = ""
    features: dict[str, Feature] = Field(min_length=1)


class Source(Frozen):
    """How the source writes its events."""

    columns: tuple[str, ...] = ()
    """The columns of a file that has no header."""
    required: tuple[Fields, ...] | None = None
    """Fields without which an event is not of this profile. By default, those of the initial features."""
    missing: frozenset[str] = frozenset({"", "-", "n/a", "na", "nan", "null", "none", "(empty)"})
    timezone: ZoneInfo = ZoneInfo("UTC")
    """The zone of times that name none."""
    date_order: Literal["dmy", "mdy"] | None = None
    only: dict[str, Texts] = {}
    """A record that has another value in one of these fields is no alert, and is skipped."""


class Scale(Frozen):
    """One way in which a source states severity: a number between two ends, or a named level."""

    fields: Fields = Field(alias="from")
    lowest: float = 0
    highest: float = 1
    levels: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}

    @model_validator(mode="after")
    def _ends_differ(self) -> Self:
        if self.lowest == self.highest:
            raise ValueError("lowest and highest must differ")
        return self


class EventFields(Frozen):
    """The fields that say which event this is."""

    identity: tuple[Fields, ...] = ()
    """Together they tell events apart. An event that lacks the first is identified by its place."""
    identity_repeats: bool = False
    """The identity is a counter that starts again in each file, so the event's content is part of it."""
    source_id: Fields = ()
    time: Fields = ()
    title: Fields = ()
    rule: Fields = ()
    severity: Annotated[tuple[Scale, ...], BeforeValidator(_listed)] = ()
    """The first scale that gives a value counts."""
    entities: dict[Name, Fields] = {}
    """Hosts, users and addresses, by their role in the event. They link events and are never features."""


class Stacking(Frozen):
    """Which alerts are repeats of each other: those that agree on rule, severity and all that is named here."""

    by: tuple[Annotated[tuple[Name, ...], BeforeValidator(_listed)], ...] = Field(min_length=1)
    """Sets of entity roles. The first set that the alert has in full counts; with none, the alert stands alone."""
    alike: tuple[Fields, ...] = ()
    family: Name | None = None
    """Profiles of one family share their stacks, for an alert that comes through two feeds."""


class Display(Frozen):
    """What the console shows beside the features."""

    details: dict[str, Fields] = {}
    """Fields by their caption."""
    technique: Fields = ()
    """MITRE ATT&CK technique ids."""
    link: Annotated[str, StringConstraints(pattern=r"^https?://[^/{}\s]+/\S*$")] | None = None
    """The alert in its SIEM. Each `{field}` is replaced by that field's value."""


class Label(Frozen):
    """The classes, and where history keeps them."""

    field: Fields = ("label",)
    classes: tuple[str, ...] = Field(default=(), max_length=limits.CLASSES)
    """Known ahead of any model. Training adds those that it finds in the data."""
    benign: tuple[str, ...] = Field(min_length=1)
    aliases: dict[str, str] = {}
    blank: str | None = None
    """The class of a row whose label is there but empty. Without it, such a row is unlabelled."""

    @cached_property
    def _spellings(self) -> dict[str, str]:
        known = {fold(name): name for name in (*self.benign, *self.classes)}
        return known | {fold(alias): name for alias, name in self.aliases.items()}

    def spell(self, text: str) -> str:
        """The profile's own spelling of a class. A class that it does not list keeps the spelling given."""
        return self._spellings.get(fold(text), text.strip())


class Profile(Frozen):
    name: Name
    description: str = ""
    kind: Literal["alert", "email"] = "alert"
    library: Literal["xgboost", "lightgbm"] = "xgboost"
    source: Source = Source()
    event: EventFields = EventFields()
    stack: Stacking | None = None
    display: Display = Display()
    label: Label
    initial: dict[str, Feature] = Field(min_length=1)
    groups: dict[Name, Group] = Field(default={}, max_length=limits.GROUPS)

    @cached_property
    def features(self) -> dict[str, Feature]:
        """Every feature in column order: the initial ones, then each group's."""
        return self.initial | {name: f for group in self.groups.values() for name, f in group.features.items()}

    @cached_property
    def feature_groups(self) -> tuple[int, ...]:
        """For each column, the number of its group in `groups`, or `INITIAL`."""
        grouped = [number for number, group in enumerate(self.groups.values()) for _ in group.features]
        return (*[INITIAL] * len(self.initial), *grouped)

    @cached_property
    def read(self) -> dict[str, tuple[str, ...]]:
        """The features that are read from the event, each with its fields."""
        return {name: feature.fields or (name,) for name, feature in self.features.items() if not feature.derive}

    @cached_property
    def derived(self) -> tuple[str, ...]:
        """The features that come from the stream."""
        return tuple(name for name in self.features if name not in self.read)

    @cached_property
    def required(self) -> tuple[tuple[str, ...], ...]:
        if self.source.required is not None:
            return self.source.required
        return tuple(self.read[name] for name in self.initial if name in self.read)

    @model_validator(mode="after")
    def _features_are_sound(self) -> Self:
        names = Counter([*self.initial, *(name for group in self.groups.values() for name in group.features)])
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"a feature belongs to one group, but {', '.join(repeated)} is listed twice")
        if len(names) > limits.FEATURES:
            raise ValueError(f"{len(names)} features are more than the limit of {limits.FEATURES}")
        labels = set(map(fold, self.label.field))
        if leaks := [name for name, fields in self.read.items() if labels.intersection(map(fold, fields))]:
            raise ValueError(f"the feature {leaks[0]} reads the label")
        return self

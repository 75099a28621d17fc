"""A profile: one kind of event, its features and its classes. docs/profiles.md describes the file format."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from records import limits
from records.base import Frozen
from records.derivation import RULE, Derivation, Judgement, Mail, roles
from records.spelling import PLACEHOLDER, Conditions, Fields, Name, Names, Seconds, Texts, listed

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

    @model_validator(mode="after")
    def _type_suits_the_derivation(self) -> Self:
        if self.derive and self.derive.kind not in ("asset", "email"):
            needed = "category" if self.derive.kind in ("last_verdict", "network") else "number"
            if self.type != needed:
                raise ValueError(f'{self.derive.kind} gives a {needed}: set type = "{needed}"')
        return self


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
    marked_by: Fields = ()
    """So is a record that has the required fields but none of these."""
    tolerant: bool = False
    """In JSON, a value that cannot be read is unknown, so that nobody can get an alert refused by writing one."""


class Computed(Frozen):
    """A field that is made from others. It has no value in a record where `when` does not hold."""

    fields: Fields = Field(default=(), alias="from")
    template: str | None = None
    when: Conditions = ()
    missing: frozenset[str] = frozenset()
    pattern: re.Pattern[str] | None = None
    length: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        tested = (name for condition in self.when for name in condition)
        return (*self.fields, *PLACEHOLDER.findall(self.template or ""), *tested)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.fields) == bool(self.template):
            raise ValueError("give either from or template")
        if self.template and (self.missing or self.pattern or self.length):
            raise ValueError("missing, pattern and length go with from, not with template")
        return self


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
    severity: Annotated[tuple[Scale, ...], BeforeValidator(listed)] = ()
    """The first scale that gives a value counts."""
    entities: dict[Name, Fields] = {}
    """Hosts, users and addresses, by their role in the event. They link events and are never features."""


class Stacking(Frozen):
    """Which alerts are repeats of each other: those that agree on severity and on all that is named here."""

    having: Fields = ()
    """It is only for alerts with a value in this field."""
    by: Names
    """`rule` and entity roles. An alert needs the rule, and at least one of the entities."""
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
    delay: Seconds = 3600
    """How long after an event in a file of history its label counts as known."""
    per: tuple[Name, ...] = ()
    """The entity roles of the case that a label belongs to, where a case has several rows."""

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
    computed: dict[str, Computed] = {}
    event: EventFields = EventFields()
    stack: Annotated[tuple[Stacking, ...], BeforeValidator(listed)] = ()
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

    @cached_property
    def parsed_fields(self) -> tuple[str, ...]:
        """Every field that goes into an event. The label is not among them."""
        event = self.event
        fields = [
            *self.read.values(),
            *self.required,
            *(self.source.only, self.source.marked_by),
            *event.identity,
            *event.entities.values(),
            *(event.source_id, event.time, event.title, event.rule),
            *(scale.fields for scale in event.severity),
            *(names for stacking in self.stack for names in (stacking.having, *stacking.alike)),
        ]
        return tuple(dict.fromkeys(name for names in fields for name in names))

    def origins(self, name: str) -> set[str]:
        """The record's own fields behind a field, which may be a computed one."""
        if name not in self.computed:
            return {name}
        return set().union(*map(self.origins, self.computed[name].inputs))

    @model_validator(mode="after")
    def _references_are_sound(self) -> Self:
        undefined = set(self.computed)
        for name, computed in self.computed.items():
            if early := undefined.intersection(computed.inputs):
                raise ValueError(f"computed.{name} needs {min(early)}, which must be computed before it")
            undefined.remove(name)
        if RULE in self.event.entities:
            raise ValueError(f"event.entities: {RULE} cannot be a role")
        users = {f"stack.{number}": stacking.by for number, stacking in enumerate(self.stack)}
        for name, feature in self.features.items():
            if feature.derive:
                users[f"the feature {name}"] = roles(feature.derive)
            if feature.derive and isinstance(feature.derive, Mail) != (self.kind == "email"):
                raise ValueError(f"the feature {name}: an {self.kind} profile cannot derive {feature.derive.kind}")
            if isinstance(feature.derive, Judgement) and feature.derive.label not in (None, *self.label.classes):
                raise ValueError(f"the feature {name}: {feature.derive.label!r} is not in label.classes")
        known = {*self.event.entities, *([RULE] if self.event.rule else [])}
        for user, wanted in (users | {"label.per": self.label.per}).items():
            if unknown := set(wanted) - known:
                raise ValueError(f"{user} goes by {min(unknown)}, which [event] has neither as rule nor as an entity")
        return self

    @model_validator(mode="after")
    def _features_are_sound(self) -> Self:
        names = Counter([*self.initial, *(name for group in self.groups.values() for name in group.features)])
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"a feature belongs to one group, but {', '.join(repeated)} is listed twice")
        if len(names) > limits.FEATURES:
            raise ValueError(f"{len(names)} features are more than the limit of {limits.FEATURES}")
        labels = set(map(fold, self.label.field))
        keys = {"event.rule": self.event.rule} | {f"the entity {r}": f for r, f in self.event.entities.items()}
        for user, fields in (keys | {f"the feature {name}": fields for name, fields in self.read.items()}).items():
            if any(fold(origin) in labels for name in fields for origin in self.origins(name)):
                raise ValueError(f"{user} reads the label")
        return self

"""An event's features by group, each beside what it has been in every class."""

from collections.abc import Mapping

from pydantic import BaseModel, Field

from features.encoding import category
from features.table import FeatureTable, Value
from policies.statistics import CategorySummary, FeatureStatistics, NumberSummary
from records.profile import Feature, Profile


class CategoryHistory(BaseModel):
    count: int
    mode: str
    share: float = Field(description="Of the class's past events, those that had this event's value.")
    at_most: bool = Field(description="The value is not among the class's commonest, so `share` is an upper bound.")


class FeatureView(BaseModel):
    name: str
    description: str
    type: str
    value: float | str | None
    history: Mapping[str, NumberSummary | CategoryHistory] = Field(description="By class, from the training rows.")


class GroupView(BaseModel):
    name: str
    title: str
    description: str
    features: list[FeatureView]


class Context(BaseModel):
    initial: list[FeatureView]
    groups: list[GroupView]


def context_of(profile: Profile, table: FeatureTable, statistics: FeatureStatistics | None) -> Context:
    """For a table of one event."""
    (values,) = table.select(profile).rows(list(profile.features))

    def views(features: Mapping[str, Feature]) -> list[FeatureView]:
        return [
            FeatureView(
                name=name,
                description=feature.description,
                type=feature.type,
                value=values[name],
                history=_history(statistics, name, values[name]) if statistics else {},
            )
            for name, feature in features.items()
        ]

    groups = [
        GroupView(name=name, title=group.title, description=group.description, features=views(group.features))
        for name, group in profile.groups.items()
    ]
    return Context(initial=views(profile.initial), groups=groups)


def _history(statistics: FeatureStatistics, name: str, value: Value) -> Mapping[str, NumberSummary | CategoryHistory]:
    if name in statistics.numbers:
        return statistics.numbers[name]
    word = None if value is None else category(str(value))
    return {label: _category_history(summary, word) for label, summary in statistics.categories[name].items()}


def _category_history(summary: CategorySummary, word: str | None) -> CategoryHistory:
    shares = {category(spelling): share for spelling, share in summary.top}
    bound = round(min(*shares.values(), 1 - sum(shares.values())), 9)
    share = shares.get(word or "", bound)
    return CategoryHistory(
        count=summary.count, mode=summary.mode, share=share, at_most=word not in shares and bound > 0
    )

"""How a profile asks for a feature that is derived from the stream. docs/profiles.md says what each kind computes."""

from typing import Annotated, Literal

from pydantic import Field

from records.base import Frozen
from records.spelling import Name, Names, Seconds

RULE = "rule"
"""May stand wherever an entity's role does."""

_MONTH = 30 * 86_400.0


class Sighting(Frozen):
    """About the earlier alerts that agree with this one on all of `by`."""

    kind: Literal["count", "new", "age", "gap"]
    by: Names
    within: Seconds = _MONTH


class Variety(Frozen):
    """How many different values of `of` those alerts had."""

    kind: Literal["distinct"]
    by: Names
    of: Name
    within: Seconds = _MONTH


class Judgement(Frozen):
    """About the verdicts on those alerts."""

    kind: Literal["verdicts", "last_verdict"]
    by: Names
    label: str | None = None
    """For `verdicts`: this class's share of them, in place of their number."""


class Asset(Frozen):
    """A column of the entity's row in the asset list."""

    kind: Literal["asset"]
    by: Name
    column: str


class Network(Frozen):
    """What kind of address the entity is."""

    kind: Literal["network"]
    by: Name


class Mail(Frozen):
    """The email context computes it, by the feature's name."""

    kind: Literal["email"]


Derivation = Annotated[Sighting | Variety | Judgement | Asset | Network | Mail, Field(discriminator="kind")]


def roles(derivation: Derivation) -> tuple[str, ...]:
    """The entity roles that it reads."""
    match derivation:
        case Mail():
            return ()
        case Asset() | Network():
            return (derivation.by,)
        case Variety():
            return (*derivation.by, derivation.of)
        case _:
            return derivation.by

"""The small types that profiles and settings are written in."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def listed(value: Any) -> Any:
    """One value may stand in place of a list of one."""
    return value if isinstance(value, list | tuple) else (value,)


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", value.strip().lower())):
        raise ValueError(f"{value!r} is not a length of time such as 30s, 10m, 1h or 7d")
    return float(match[1]) * _SECONDS.get(match[2], 1)


Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,47}$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(listed), Field(min_length=1)]

Fields = Annotated[tuple[str, ...], BeforeValidator(listed)]
"""Names for one field of an event. The first that has a value counts; dots reach into nested objects."""

Texts = Annotated[frozenset[str], BeforeValidator(lambda value: [str(text).lower() for text in listed(value)])]
"""Values that a field is compared with, in any letter case."""

Conditions = Annotated[tuple[dict[str, Texts], ...], BeforeValidator(listed)]
"""Alternatives. One holds when each of its fields has one of the values given. With none, there is no condition."""

Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=3650 * 86_400)]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
"""A field's name within a template."""

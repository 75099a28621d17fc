"""What an analyst reads first about a stored alert. All of it was written by others, and is to be shown as text."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

import orjson

from features.computed import ProfileReader
from records.profile import Profile
from records.spelling import PLACEHOLDER

_TECHNIQUE = re.compile(r"\bT\d{4}(?:\.\d{3})?\b")
_LONGEST = 4000


@dataclass(frozen=True)
class Details:
    fields: dict[str, str] = field(default_factory=dict)
    """By caption, in the profile's order."""
    techniques: dict[str, str] = field(default_factory=dict)
    """The address of each ATT&CK technique's page, by its id."""
    link: str | None = None
    """The alert in its SIEM. The scheme and the host are the profile's own."""


def details(profile: Profile, raw: bytes) -> Details:
    display = profile.display
    linked = PLACEHOLDER.findall(display.link or "")
    names = [*(name for names in display.details.values() for name in names), *display.technique, *linked]
    columns = ProfileReader(profile, names).read([orjson.loads(raw)])

    def text(*names: str) -> str:
        value = columns.values(names)[0]
        members = (columns.scalar(member) for member in (value if isinstance(value, list) else [value]))
        return ", ".join(str(member) for member in members if member is not None)[:_LONGEST]

    link = None
    if display.link and all(map(text, linked)):
        link = PLACEHOLDER.sub(lambda match: quote(text(match[1]), safe=""), display.link)
    return Details(
        {caption: found for caption, names in display.details.items() if (found := text(*names))},
        {
            technique: f"https://attack.mitre.org/techniques/{technique.replace('.', '/')}/"
            for technique in _TECHNIQUE.findall(text(*display.technique))
        },
        link,
    )

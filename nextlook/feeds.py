"""Gives a profile the parser and the context that it calls for."""

from pathlib import Path

from features.parsing import AlertParser
from features.stages import Feed
from nextlook.settings import Settings
from records.profile import Profile


def build_feed(profile: Profile, settings: Settings, home: Path) -> Feed:
    return Feed(profile, AlertParser(profile))

"""Gives a profile the parser and the context that it calls for."""

from functools import partial
from pathlib import Path

from connectors.files import read_table
from features.alert_context import AlertContext
from features.assets import Assets
from features.parsing import AlertParser
from features.stages import Feed
from nextlook.settings import Settings
from records.profile import Profile


def build_feed(profile: Profile, settings: Settings, home: Path) -> Feed:
    if not profile.derived and not profile.stack:
        return Feed(profile, AlertParser(profile))
    return Feed(profile, AlertParser(profile), partial(AlertContext, profile, _assets(settings, home)))


def _assets(settings: Settings, home: Path) -> Assets:
    path = home / (settings.siem.assets or "assets.csv")
    return Assets(read_table(path) if settings.siem.assets or path.exists() else ())

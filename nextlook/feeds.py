"""Gives a profile the parser and the context that it calls for."""

from functools import partial
from pathlib import Path

from connectors.files import read_table
from features.alert_context import AlertContext
from features.assets import Assets
from features.erasing import alert_without, honouring
from features.parsing import AlertParser
from features.stages import Feed
from nextlook.directory import DirectoryFile
from nextlook.privacy import Privacy
from nextlook.settings import Settings
from records.errors import UnconfiguredError
from records.profile import Profile
from records.settings.email import EmailSettings


def build_feed(profile: Profile, settings: Settings, home: Path, privacy: Privacy) -> Feed:
    if profile.kind == "email":
        return _email_feed(profile, settings.email, home, privacy)
    return honouring(_alert_feed(profile, settings, home), privacy.erasures, alert_without)


def _email_feed(profile: Profile, settings: EmailSettings, home: Path, privacy: Privacy) -> Feed:
    if not settings.internal_domains:
        raise UnconfiguredError(
            "email is refused until Nextlook can tell outbound mail from the rest: list the organisation's domains, "
            "as in NEXTLOOK_EMAIL__INTERNAL_DOMAINS=example.com,example.org"
        )
    from features.email.feed import email_feed  # river takes a quarter of a second to import

    directory = DirectoryFile(home / settings.directory, profile, settings).employees if settings.directory else dict
    return email_feed(profile, settings, privacy.vault, directory, privacy.erasures)


def _alert_feed(profile: Profile, settings: Settings, home: Path) -> Feed:
    if not profile.derived and not profile.stack:
        return Feed(profile, AlertParser(profile))
    return Feed(profile, AlertParser(profile), partial(AlertContext, profile, _assets(settings, home)))


def _assets(settings: Settings, home: Path) -> Assets:
    path = home / (settings.siem.assets or "assets.csv")
    return Assets(read_table(path) if settings.siem.assets or path.exists() else ())

"""Gives a profile the parser and the context that it calls for."""

from functools import partial
from pathlib import Path

from features.alert_context import AlertContext
from features.assets import Assets
from features.erasing import alert_without, honouring
from features.parsing import AlertParser
from features.stages import Feed
from nextlook.privacy import Privacy
from nextlook.settings import Settings
from nextlook.side_files import SideFile
from records.errors import UnconfiguredError
from records.profile import Profile


def build_feed(profile: Profile, settings: Settings, home: Path, privacy: Privacy) -> Feed:
    if profile.kind == "email":
        return _email_feed(profile, settings, home, privacy)
    return honouring(_alert_feed(profile, settings, home), privacy.erasures, alert_without)


def _email_feed(profile: Profile, settings: Settings, home: Path, privacy: Privacy) -> Feed:
    email = settings.email
    if not email.internal_domains:
        raise UnconfiguredError(
            "email is refused until Nextlook can tell outbound mail from the rest: list the organisation's domains, "
            "as in NEXTLOOK_EMAIL__INTERNAL_DOMAINS=example.com,example.org"
        )
    from features.email.directory import read_directory
    from features.email.feed import email_feed  # river takes a quarter of a second to import

    read = partial(read_directory, source=profile.source, zone=email.timezone)
    directory = SideFile("the email directory", home / email.directory, read).content if email.directory else dict
    return email_feed(profile, email, privacy.vault, directory, privacy.erasures, settings.retention.events_days)


def _alert_feed(profile: Profile, settings: Settings, home: Path) -> Feed:
    if not profile.derived and not profile.stack:
        return Feed(profile, AlertParser(profile))
    return Feed(profile, AlertParser(profile), partial(AlertContext, profile, _assets(profile, settings, home)))


def _assets(profile: Profile, settings: Settings, home: Path) -> Assets:
    path = home / (settings.siem.assets or "assets.csv")
    if not (settings.siem.assets or path.exists()):
        return Assets(profile)
    return SideFile("the asset list", path, partial(Assets, profile)).content()

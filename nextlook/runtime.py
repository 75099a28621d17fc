"""What every command and request starts from: the settings, the store, the profiles and the live models."""

import threading
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from connectors.store import Store
from connectors.tables.models import PROFILES
from nextlook.settings import Settings, default_home, load_settings
from records.errors import NotFoundError
from records.profile import Profile
from records.profile_files import load_profile, profile_names

if TYPE_CHECKING:
    from features.stages import Feed
    from nextlook.privacy import Privacy
    from streams.models import LiveModels

DATABASE_FILE = "nextlook.db"

_PROFILE_CHECK_SECONDS = 2.0


class Runtime:
    """Makes each part when it is first wanted, so that a small command does not pay for the others' imports."""

    def __init__(self, home: Path | None = None, settings: Settings | None = None) -> None:
        self.home = home or default_home()
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings or load_settings(self.home)
        self.store = open_store(self.home, self.settings)
        self._feeds: dict[str, tuple[Feed, float]] = {}
        self._feeds_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @cached_property
    def models(self) -> "LiveModels":
        from streams.models import LiveModels

        return LiveModels(self.store)

    @cached_property
    def privacy(self) -> "Privacy":
        from nextlook.privacy import Privacy

        return Privacy(self.store, self.home, self.settings)

    def profile_names(self) -> list[str]:
        shared = (row["id"] for row in self.store.scan(PROFILES, {}, columns=[]))
        return sorted({*profile_names(self._profile_folder), *shared})

    def profile(self, reference: str) -> Profile:
        """By path, or by name: from the home's `profiles` folder, else as shared through the store, else built in."""
        name = reference.lower()
        if not self._is_own(reference) and (row := self.store.get(PROFILES, [name]).get(name)):
            return Profile.model_validate(row["content"])
        return load_profile(reference, self._profile_folder)

    def profile_origin(self, name: str) -> str:
        if self._is_own(name):
            return str(self._profile_folder / f"{name}.toml")
        return "shared through the store" if self.store.get(PROFILES, [name], []) else "built in"

    def share_profile(self, reference: str) -> Profile:
        """`profile`. A user's own also goes into the store, where the service and every worker find it by name."""
        profile = self.profile(reference)
        if self._is_own(reference):
            self.store.put(PROFILES, [{"id": profile.name, "content": profile.model_dump(mode="json")}])
        return profile

    def feed(self, name: str) -> "Feed":
        """The feed of a profile by its name, never by a path. It stays the same object until the profile changes."""
        with self._feeds_lock:
            feed, checked = self._feeds.get(name, (None, 0.0))
            if feed is None or time.monotonic() - checked > _PROFILE_CHECK_SECONDS:
                if feed is None and name not in (names := self.profile_names()):
                    raise NotFoundError(f"no profile {name!r}: there are {', '.join(names)}")
                profile = self.profile(name)
                if feed is None or feed.profile.model_dump() != profile.model_dump():
                    feed = self.feed_of(profile)
                self._feeds[name] = feed, time.monotonic()
            return feed

    def feed_of(self, profile: Profile) -> "Feed":
        from nextlook.feeds import build_feed

        return build_feed(profile, self.settings, self.home, self.privacy)

    def _is_own(self, reference: str) -> bool:
        is_path = Path(reference).name != reference or "." in reference
        return is_path or (self._profile_folder / f"{reference.lower()}.toml").is_file()

    @property
    def _profile_folder(self) -> Path:
        return self.home / "profiles"


def open_store(home: Path, settings: Settings) -> Store:
    if settings.elasticsearch.url:
        from connectors.elastic import ElasticStore

        return ElasticStore(settings.elasticsearch)
    from connectors.sqlite import SqliteStore

    return SqliteStore(home / DATABASE_FILE)

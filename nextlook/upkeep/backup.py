"""One file that holds the embedded store, with its bundles, and the home's settings, profiles and email key."""

import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from connectors.access.audit import audit
from connectors.migration import copy_table
from connectors.sqlite import SqliteStore
from connectors.store import Store, StoreUnavailableError, Table
from connectors.tables.access import AUDIT, LINKS, SESSIONS, TOKENS, USERS
from connectors.tables.events import EVENTS
from connectors.tables.models import BUNDLES, LEASES
from connectors.tables.privacy import SECRETS
from nextlook.email_key import KEY_FILES
from nextlook.privacy import Privacy
from nextlook.renaming import put_in_place
from nextlook.runtime import DATABASE_FILE, Runtime
from nextlook.settings import Settings, load_settings
from nextlook.upkeep.erasure import erase_again
from records.access import COMMAND_LINE
from records.errors import ConflictError, NextlookError

_SETTINGS_FILE = "nextlook.toml"
_BESIDE_STORE = (_SETTINGS_FILE, KEY_FILES, "profiles/*.toml", "*.csv")


def back_up(runtime: Runtime, target: Path) -> None:
    """A consistent copy, while the service runs. `target` appears whole or not at all."""
    _need_embedded(runtime.settings)
    if target.exists():
        raise ConflictError(f"{target} exists already: give a new file's name")
    audit(runtime.store, COMMAND_LINE, "store.backup", target.name)
    with _staging(target.parent) as folder:
        with _sqlite(runtime.home / DATABASE_FILE) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / DATABASE_FILE)])
        (packed := folder / "backup").touch(mode=0o600)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.write(folder / DATABASE_FILE, DATABASE_FILE)
            for path in _beside_store(runtime.home, runtime.settings):
                archive.write(runtime.home / path, path)
        put_in_place(packed, target)


def restore(home: Path, source: Path, *, replacing: bool) -> list[str]:
    """The store is made ready beside the present one, and takes its place last. Returns notes for the operator."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    present, notes = home / DATABASE_FILE, []
    with _staging(home) as folder:
        _unpack(source, folder)
        _need_embedded(settings := load_settings(home if (home / _SETTINGS_FILE).exists() else folder))
        for path in _beside_store(home, settings):  # the home's own are newer than the backup's
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes((home / path).read_bytes())
        with Runtime(folder, settings) as staged:
            if present.exists():
                notes += _carry_over(present, staged, replacing)
            for table in (SESSIONS, LINKS, LEASES):
                staged.store.delete(table, {})
            erase_again(staged)
            audit(staged.store, COMMAND_LINE, "store.restore", source.name)
        for path in set(_beside_store(folder, settings)).difference(_beside_store(home, settings)):
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            put_in_place(folder / path, home / path)
        for log in ("-wal", "-shm"):
            present.with_name(DATABASE_FILE + log).unlink(missing_ok=True)
        put_in_place(folder / DATABASE_FILE, present)
    return notes


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            archive.getinfo(DATABASE_FILE)
            archive.extractall(folder)
    except (zipfile.BadZipFile, KeyError, EOFError, zlib.error):
        raise NextlookError(f"{source} is damaged, or is not from `nextlook backup`: nothing was changed") from None
    for path in filter(Path.is_file, folder.rglob("*")):
        path.chmod(0o600)
    with _sqlite(folder / DATABASE_FILE) as connection:
        if (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise NextlookError(f"the store in {source} is damaged ({finding}): nothing was changed")


def _carry_over(present: Path, staged: Runtime, replacing: bool) -> list[str]:
    """Going back in time must not undo an erasure, a revoked token or a line of the audit log."""
    _need_unused(present)
    try:
        with closing(SqliteStore(present)) as store:
            if not replacing and (store.find(EVENTS, {}, [], 1, []) or store.find(BUNDLES, {}, [], 1, [])):
                raise ConflictError(f"{present} holds events or bundles: give --replace to lose them")
            key = list(store.scan(SECRETS, {}))
            erasures = Privacy(store, present.parent, staged.settings).erasures()
            last_entries = [row["id"] for row in staged.store.find(AUDIT, {}, ["-time"], 1, [])]
            same_installation = bool(store.get(AUDIT, last_entries, []))
            _copy(store, staged.store, AUDIT)
            if same_installation:
                for table in (USERS, TOKENS):
                    staged.store.delete(table, {})
                    _copy(store, staged.store, table)
    except StoreUnavailableError as error:
        if not replacing:
            raise NextlookError(f"{error}: give --replace to put the backup in its place") from None
        return [f"The old store could not be read ({error}). Repeat any erasure or revocation made since the backup."]
    staged.store.add(SECRETS, key)
    for erasure in set(erasures).difference(staged.privacy.erasures()):
        staged.privacy.record(erasure.names, erasure.until)
    return []


def _copy(source: Store, target: Store, table: Table) -> None:
    copy_table(source, target, table, overwrite=False, on_rows=lambda *_: None)


def _need_unused(database: Path) -> None:
    """Every process that has the store open holds a shared lock on it."""
    with closing(sqlite3.connect(database, timeout=1)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ConflictError(f"{database} is in use: stop the service first") from None


def _need_embedded(settings: Settings) -> None:
    if settings.elasticsearch.url:
        indices = f"{settings.elasticsearch.index_prefix}-*"
        fix = f"use its snapshots of {indices}, which hold the bundles too, and copy any {KEY_FILES} in the home"
        raise NextlookError(f"the store is on Elasticsearch: {fix}")


def _beside_store(home: Path, settings: Settings) -> list[Path]:
    """With the directory and the asset list, wherever in the home they are."""
    home = home.absolute()
    named = (Path(os.path.normpath(home / path)) for path in (settings.email.directory, settings.siem.assets) if path)
    paths = {*named, *(path for pattern in _BESIDE_STORE for path in home.glob(pattern))}
    return sorted(path.relative_to(home) for path in paths if path.is_relative_to(home) and path.is_file())


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    """On the target's own disk, so that the last step is a rename."""
    if not parent.is_dir():
        raise NextlookError(f"there is no folder {parent}")
    with tempfile.TemporaryDirectory(prefix=".nextlook-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def _sqlite(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise NextlookError(f"{path.name}: {error}; nothing was changed") from None

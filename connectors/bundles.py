"""Bundles in the store: immutable sets of files, and which one is live for each profile."""

import io
import secrets
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from connectors.blobs import DamagedBlobError, delete_blob, read_blob, write_blob
from connectors.store import Row, Store
from connectors.tables.models import BUNDLES, LIVE
from records.base import now_ms
from records.bundles import Summary, Version
from records.errors import ConflictError, NotFoundError

_REMEMBERED_VERSIONS = 20


@dataclass(frozen=True)
class Live:
    versions: tuple[str, ...] = ()
    """The live version, then the ones that were live before it, latest first."""
    anchor: str | None = None
    """The latest that a person put live. Candidates are held to it too, so that small losses cannot add up."""
    paused: bool = False

    @classmethod
    def of(cls, row: Row | None) -> "Live":
        return cls(tuple(row["versions"]), row["anchor"], bool(row["paused"])) if row else cls()


def new_version(profile: str) -> str:
    return f"{profile}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def save_bundle(
    store: Store,
    profile: str,
    version: str,
    files: Mapping[str, bytes],
    summary: Summary | None = None,
    frozen: Sequence[str] = (),
) -> None:
    """The row that names the bundle is written last, so a bundle exists whole or not at all."""
    row = {"id": version, "profile": profile, "created": now_ms(), "blob": _write_files(store, files)}
    store.put(BUNDLES, [row | {"summary": (summary or Summary()).model_dump(mode="json"), "frozen": list(frozen)}])


def replace_files(store: Store, version: str, files: Mapping[str, bytes]) -> None:
    """Only erasing a person may change a bundle."""
    old = _row(store, version, "blob")["blob"]
    store.update(BUNDLES, [{"id": version, "blob": _write_files(store, files)}])
    delete_blob(store, old)


def _write_files(store: Store, files: Mapping[str, bytes]) -> str:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return write_blob(store, archive.getvalue())


def load_bundle(store: Store, version: str) -> dict[str, bytes]:
    row = _row(store, version, "blob")
    try:
        archive = zipfile.ZipFile(io.BytesIO(read_blob(store, row["blob"])))
    except DamagedBlobError as error:
        raise DamagedBlobError(f"bundle {version}: {error}") from None
    return {name: archive.read(name) for name in archive.namelist()}


def describe_bundle(store: Store, version: str) -> Version:
    row = _row(store, version, "profile", "created", "summary")
    return _version(row, live_state(store, row["profile"]))


def list_bundles(store: Store, profile: str) -> list[Version]:
    """Latest first."""
    live = live_state(store, profile)
    rows = store.scan(BUNDLES, {"profile": profile}, ["-created"], ["profile", "created", "summary"])
    return [_version(row, live) for row in rows]


def frozen_events(store: Store, version: str) -> list[str]:
    return list(_row(store, version, "frozen")["frozen"] or ())


def live_state(store: Store, profile: str) -> Live:
    return Live.of(store.get(LIVE, [profile]).get(profile))


def live_since(store: Store) -> dict[str, int]:
    """The profiles that have a live bundle, each with the time at which it went live."""
    return {row["id"]: row["changed"] for row in store.scan(LIVE, {}, columns=["changed"])}


def live_versions(store: Store, profile: str) -> list[str]:
    return list(live_state(store, profile).versions)


def make_live(store: Store, profile: str, version: str, *, anchor: bool = True, expected: Live | None = None) -> None:
    """It also ends a pause. With `expected`, it fails if anyone has promoted or rolled back since that was read."""

    def put_first(row: Row | None) -> Row:
        live = Live.of(row)
        if expected not in (None, live):
            raise ConflictError(f"the live bundle of {profile} changed while {version} was being made: train again")
        versions = [version, *(other for other in live.versions if other != version)][:_REMEMBERED_VERSIONS]
        held_to = version if anchor or live.anchor is None else live.anchor
        return {"versions": versions, "anchor": held_to, "paused": False, "changed": now_ms()}

    store.modify(LIVE, profile, put_first)


def go_back(store: Store, profile: str, version: str) -> None:
    """Return to an earlier live version and pause. Those after it leave the list, so the next rollback goes further."""

    def drop_later(row: Row | None) -> Row:
        if version not in (versions := Live.of(row).versions):
            raise ConflictError(f"someone else has just changed the live bundle of {profile}: look again")
        rest = list(versions[versions.index(version) :])
        return {"versions": rest, "anchor": version, "paused": True, "changed": now_ms()}

    store.modify(LIVE, profile, drop_later)


def end_pause(store: Store, profile: str) -> None:
    store.update(LIVE, [{"id": profile, "paused": False}])


def _row(store: Store, version: str, *columns: str) -> Row:
    if (row := store.get(BUNDLES, [version], columns).get(version)) is None:
        raise NotFoundError(f"no bundle {version!r}: `nextlook models list` shows those that are kept")
    return row


def _version(row: Row, live: Live) -> Version:
    summary, is_live = Summary.model_validate(row["summary"] or {}), live.versions[:1] == (row["id"],)
    return Version(version=row["id"], profile=row["profile"], created=row["created"], live=is_live, summary=summary)

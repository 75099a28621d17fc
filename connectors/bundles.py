"""Bundles in the store: immutable sets of files, and which one is live for each profile."""

import io
import secrets
import zipfile
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from connectors.blobs import DamagedBlobError, delete_blob, read_blob, write_blob
from connectors.store import Row, Store
from connectors.tables.models import BUNDLES, LIVE
from records.base import now_ms
from records.errors import NotFoundError

_REMEMBERED_VERSIONS = 20


def new_version(profile: str) -> str:
    return f"{profile}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def save_bundle(store: Store, profile: str, version: str, files: Mapping[str, bytes], summary: Any = None) -> None:
    """The row that names the bundle is written last, so a bundle exists whole or not at all."""
    blob = _write_files(store, files)
    store.add(BUNDLES, [{"id": version, "profile": profile, "created": now_ms(), "blob": blob, "summary": summary}])


def replace_files(store: Store, version: str, files: Mapping[str, bytes]) -> None:
    """Only erasing a person may change a bundle."""
    old = store.get(BUNDLES, [version], ["blob"])[version]["blob"]
    store.update(BUNDLES, [{"id": version, "blob": _write_files(store, files)}])
    delete_blob(store, old)


def _write_files(store: Store, files: Mapping[str, bytes]) -> str:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return write_blob(store, archive.getvalue())


def load_bundle(store: Store, version: str) -> dict[str, bytes]:
    if (row := store.get(BUNDLES, [version], ["blob"]).get(version)) is None:
        raise NotFoundError(f"no bundle {version!r}")
    try:
        archive = zipfile.ZipFile(io.BytesIO(read_blob(store, row["blob"])))
    except DamagedBlobError as error:
        raise DamagedBlobError(f"bundle {version}: {error}") from None
    return {name: archive.read(name) for name in archive.namelist()}


def live_versions(store: Store, profile: str) -> list[str]:
    """The profile's live version, then the ones that were live before it, latest first."""
    row = store.get(LIVE, [profile], ["versions"]).get(profile)
    return list(row["versions"]) if row else []


def make_live(store: Store, profile: str, version: str) -> None:
    def put_first(row: Row | None) -> Row:
        earlier = [other for other in (row["versions"] if row else []) if other != version]
        return {"versions": [version, *earlier][:_REMEMBERED_VERSIONS], "changed": now_ms()}

    store.modify(LIVE, profile, put_first)

import random
import sqlite3
from contextlib import closing

import pytest

from connectors.blobs import DamagedBlobError
from connectors.bundles import live_versions, load_bundle, make_live, save_bundle
from connectors.sqlite import SqliteStore
from connectors.store import FORMAT_VERSION
from connectors.tables.models import BLOB_PARTS
from records.errors import NextlookError


def test_a_bundle_of_several_parts_comes_back_whole_or_not_at_all(store):
    files = {"large": random.Random(0).randbytes(5 << 20), "empty": b""}
    save_bundle(store, "unsw", "v1", files)
    assert load_bundle(store, "v1") == files
    *_, last = store.scan(BLOB_PARTS, {}, ["id"], columns=[])
    store.update(BLOB_PARTS, [last | {"content": b"rot"}])
    with pytest.raises(DamagedBlobError, match="v1"):
        load_bundle(store, "v1")


def test_earlier_live_versions_are_remembered(store):
    for version in ("v1", "v2", "v3", "v2"):
        make_live(store, "unsw", version)
    assert (live_versions(store, "unsw"), live_versions(store, "other")) == (["v2", "v3", "v1"], [])


def test_a_file_from_a_later_release_is_refused(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "store.db")) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(NextlookError, match="upgrade"):
        SqliteStore(path)

"""Retention, the disk, backup and restore."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from types import SimpleNamespace

import orjson
import pytest

from connectors.access.audit import audit
from connectors.access.tokens import create_token, revoke_token, token_holder
from connectors.blobs import write_blob
from connectors.bundles import list_bundles, make_live, save_bundle
from connectors.store import StoreUnavailableError
from connectors.tables.access import AUDIT, TOKENS
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import TRACES, VERDICTS
from connectors.tables.models import BLOB_PARTS, BUNDLES, HISTORIES
from connectors.triage.claims import claim
from nextlook.runtime import Runtime
from nextlook.settings import Settings
from nextlook.upkeep import erasure
from nextlook.upkeep.backup import back_up, restore
from nextlook.upkeep.retention import prune
from nextlook.upkeep.room import Room
from records.access import Role
from records.base import DAY_MS, now_ms
from records.errors import ConflictError, NextlookError
from records.settings.retraining import RetentionSettings
from retrain.feedback import Feedback
from tests.support.loop import Loop, alerts

DEFAULTS = RetentionSettings()


def ids(store, table):
    store.refresh(table)
    return {row["id"] for row in store.scan(table, {}, columns=[])}


def test_retention_keeps_what_is_judged_or_in_hand_and_a_dry_run_says_the_same(young, store):
    loop, now = Loop(young.runtime.home, store=store), now_ms()
    loop.go_live()
    judged, escalated, claimed, covered, *unjudged = loop.stream(alerts(8, 1), received=now - 31 * DAY_MS)
    (ancient,), (recent,) = loop.stream(alerts(1, 2), now - 731 * DAY_MS), loop.stream(alerts(1, 3), now - 29 * DAY_MS)
    loop.judge("ann", [judged, ancient])
    loop.send("ann", {"id": escalated, "action": "escalate"})
    loop.trace("ann", {judged: ["mail"], unjudged[0]: ["mail"]})
    claim(store, claimed, "bob", now + DAY_MS)
    store.update(EVENTS, [{"id": covered, "status": "judged", "covered": True}])
    store.put(DEAD_LETTERS, [{"id": str(days), "received": now - days * DAY_MS} for days in (29, 31)])
    everything, _ = ids(store, EVENTS), ids(store, DEAD_LETTERS)
    before, features = loop.row(judged), Feedback.read(store, loop.feed).judged.table.take([0])

    expected = {"unjudged events": 5, "judged events": 1, "evidence of judged events": 1, "dead letters": 1}
    expected |= {"verdicts": 1, "traces": 1}
    assert prune(store, DEFAULTS, now, dry_run=True) == expected
    assert (ids(store, EVENTS), loop.row(judged)) == (everything, before)
    assert prune(store, DEFAULTS, now) == expected
    assert ids(store, EVENTS) == {judged, escalated, claimed, recent}
    assert (len(ids(store, VERDICTS)), len(ids(store, TRACES))) == (2, 1)
    assert orjson.loads(loop.row(judged)["suggestion"]) == orjson.loads(before["suggestion"]) | {"shown": None}
    assert Feedback.read(store, loop.feed).judged.table.rows(features.names) == features.rows(features.names)
    assert prune(store, DEFAULTS, now) == {}


def test_old_bundles_and_orphans_go_but_not_what_is_live_or_still_being_written(young):
    store, anchor = young.store, young.train(alerts(60, 1)).model.version
    store.put(HISTORIES, [{"id": "orphan", "profile": "demo", "created": now_ms(), "blob": write_blob(store, b"rows")}])
    write_blob(store, b"left by a crash")
    for number in range(8):
        save_bundle(store, "demo", f"v{number}", {"file": b"%d" % number})
        store.update(BUNDLES, [{"id": f"v{number}", "created": number}])
        if number < 4:
            make_live(store, "demo", f"v{number}", anchor=False)
    settings = RetentionSettings(bundles=2)
    assert prune(store, settings, now_ms()) == {"bundles": 4}
    assert {bundle.version for bundle in list_bundles(store, "demo")} == {anchor, "v2", "v3", "v6", "v7"}
    assert prune(store, settings, now_ms() + DAY_MS) == {"histories": 1, "orphaned blobs": 1}
    assert store.count(BLOB_PARTS, {}) == 6


def test_room_inside_the_file_counts_once_retention_has_made_some(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 20))
    with Runtime(tmp_path, Settings(retention={"min_free_megabytes": 2})) as runtime:
        runtime.store.put(DEAD_LETTERS, [{"id": "large", "received": 0, "body": bytes(2 << 20)}])
        with pytest.raises(StoreUnavailableError, match="1 MB free"):
            Room(runtime).need()
        prune(runtime.store, DEFAULTS, now_ms())
        Room(runtime).need()


@pytest.mark.servers
def test_a_cluster_node_with_too_little_disk_pauses_intake(tmp_path, elasticsearch_settings):
    settings = Settings(elasticsearch=elasticsearch_settings, retention={"min_free_megabytes": 10**9})
    with Runtime(tmp_path, settings) as runtime:
        create_token(runtime.store, Role.INGEST, "shipper")  # only a node that holds a part of the store counts
        with pytest.raises(StoreUnavailableError, match="the node"):
            Room(runtime).need()


def test_a_restore_brings_back_the_store_but_not_the_erased_or_the_revoked(young, tmp_path, monkeypatch):
    monkeypatch.setattr(erasure, "CHECK_SECONDS", 0)
    home, store, user = young.runtime.home, young.store, alerts(60, 1)[0]["user"]
    version, events = young.train(alerts(60, 1)).model.version, young.stream(alerts(60, 1))
    token = create_token(store, Role.ADMIN, "gone")
    (home / "nextlook.toml").write_text("[retention]\nevents_days = 7\n")
    back_up(young.runtime, file := tmp_path / "backup.zip")
    young.stream(alerts(5, 2))
    revoke_token(store, token)
    audit(store, "someone", "did.something")
    erasure.erase(young.runtime, (user,))
    with pytest.raises(ConflictError, match="in use"):
        restore(home, file, replacing=True)
    store.close()
    with pytest.raises(ConflictError, match="--replace"):
        restore(home, file, replacing=False)

    restore(home, file, replacing=True)
    restore(tmp_path / "elsewhere", file, replacing=False)
    others = {event for event, alert in zip(events, alerts(60, 1), strict=True) if alert["user"] != user}
    with Runtime(home) as again:
        assert (ids(again.store, EVENTS), again.models.get("demo").version) == (others, version)
        assert token_holder(again.store, token) is None
        assert again.store.count(AUDIT, {"action": "did.something"}) == len(again.privacy.erasures()) == 1
    with Runtime(tmp_path / "elsewhere") as moved:
        assert (moved.settings.retention.events_days, moved.store.count(TOKENS, {})) == (7, 1)
    assert file.stat().st_mode & 0o077 == 0


def test_a_backup_has_the_lists_that_the_settings_name(tmp_path):
    (lists := tmp_path / "home" / "lists").mkdir(parents=True)
    (lists / "people.jsonl").write_text('{"address": "ann@example.com"}')
    (lists.parent / "nextlook.toml").write_text('email.directory = "lists/people.jsonl"\nsiem.assets = "../assets"')
    (tmp_path / "assets").write_text("asset\nnot in the home")
    with Runtime(lists.parent) as runtime:
        back_up(runtime, file := tmp_path / "backup.zip")
    restore(moved := tmp_path / "moved", file, replacing=False)
    assert {path.name for path in moved.rglob("*")} == {"nextlook.db", "nextlook.toml", "lists", "people.jsonl"}


def test_a_damaged_backup_changes_nothing_and_a_damaged_store_can_be_replaced(young, tmp_path):
    home, events = young.runtime.home, set(young.stream(alerts(20, 1)))
    back_up(young.runtime, file := tmp_path / "backup.zip")
    young.store.close()
    content = file.read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("nextlook.db", b"not a database at all")
    rotten = content[:500] + bytes(50) + content[550:]
    for damaged in (content[:-100], rotten, (tmp_path / "other.zip").read_bytes()):
        (tmp_path / "damaged").write_bytes(damaged)
        with pytest.raises(NextlookError, match="nothing was changed"):
            restore(home, tmp_path / "damaged", replacing=True)
    with closing(sqlite3.connect(home / "nextlook.db")) as connection:
        assert connection.execute("SELECT count(*) FROM events").fetchone() == (20,)
    (home / "nextlook.db").write_bytes(b"rot" * 1000)
    assert "Repeat any erasure" in restore(home, file, replacing=True)[0]
    assert ids(young.store, EVENTS) == events
    assert [path.name for path in home.iterdir() if path.is_dir()] == []

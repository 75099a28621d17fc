"""What each release stored opens whole. Every folder here is a home that record.py had one of them fill."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from connectors.bundles import list_bundles
from connectors.files import read_file
from connectors.store import FORMAT_VERSION
from connectors.tables.events import DEAD_LETTERS, EVENTS
from nextlook.api.app import build_api
from nextlook.email_key import KEY_FILES
from nextlook.exports import EXPORTS
from nextlook.runtime import Runtime
from nextlook.service import Service
from nextlook.upkeep.backup import back_up, restore
from records.base import now_ms
from retrain.archive import load_archive
from retrain.history import read_history
from streams.pipeline import Pipeline
from streams.suggestions import suggest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/store.sql"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def home(release, tmp_path):
    home = shutil.copytree(release / "home", tmp_path / "home")
    with closing(sqlite3.connect(home / "nextlook.db")) as store:
        store.executescript((release / "store.sql").read_text())
    return home


@pytest.fixture
def runtime(home):
    with Runtime(home) as runtime:
        yield runtime


def files(runtime, release, use):
    """Each file's name, feed and messages."""
    paths = sorted(release.glob(f"events/*.{use}.*"))
    assert paths
    for path in paths:
        feed = runtime.feed(path.name.split(".")[0])
        yield path.name, feed, [message for batch in read_file(path, feed.profile) for message in batch]


def replay(runtime, release, use):
    pipeline = Pipeline(runtime.feed, runtime.store, runtime.models)
    for _, feed, messages in files(runtime, release, use):
        events = pipeline.parse(feed, messages).events
        for batch in pipeline.derive(feed, events) if feed.new_context else [events]:
            pipeline.score(feed, batch)


def ids(runtime, table):
    return {row["id"] for row in runtime.store.scan(table, {}, columns=[])}


def alike(old):
    """Equal to whatever has all that `old` has, but for rounding."""
    if isinstance(old, dict):
        return Containing({key: alike(value) for key, value in old.items()})
    if isinstance(old, list):
        return list(map(alike, old))
    return pytest.approx(old, abs=1e-3) if isinstance(old, float) else old


class Containing(dict):
    def __eq__(self, other):
        return isinstance(other, dict) and all(key in other and other[key] == value for key, value in self.items())


def assert_whole(runtime, expected):
    for what, lines in expected["exported"].items():
        assert lines
        assert alike(lines) == [json.loads(line) for line in EXPORTS[what](runtime.store, {})]
    api = build_api(Service(runtime, agents=None))
    client = TestClient(api, headers={"Authorization": f"Bearer {expected['token']}"})
    for email, fields in expected["revealed"].items():
        assert client.post(f"/api/v1/reveal/{email}").json() == fields
    for suggestion in expected["exported"]["suggestions"]:
        assert client.get(f"/api/v1/investigations/{suggestion['id']}").is_success
    assert len(runtime.privacy.erasures()) == 1


def test_events_feedback_tokens_and_originals_are_all_there(runtime, expected):
    assert_whole(runtime, expected)


def test_sending_the_same_files_again_adds_nothing_and_brings_no_erased_person_back(runtime, release):
    before = ids(runtime, EVENTS), ids(runtime, DEAD_LETTERS)
    for use in ("sent", "last"):
        replay(runtime, release, use)
    assert (ids(runtime, EVENTS), ids(runtime, DEAD_LETTERS)) == before


def test_the_stream_context_carries_on_from_its_checkpoint_and_journal(runtime, release, expected):
    before = ids(runtime, EVENTS)
    replay(runtime, release, "new")
    derived = {row["id"]: row["derived"] for row in runtime.store.scan(EVENTS, {}) if row["id"] not in before}
    assert derived.keys() == expected["derived"].keys()
    assert alike(expected["derived"]) == derived


def test_bundles_make_the_same_suggestions(runtime, release, expected):
    for name, feed, messages in files(runtime, release, "new"):
        context = feed.new_context()
        context.restore(runtime.models.starting_context(feed.profile.name))
        events = context.derive(feed.parser.parse(messages, now_ms()).events)
        queued = events.take([row for row, event in enumerate(events.items) if event.queued])
        documents = suggest(feed.profile, runtime.models.get(feed.profile.name), queued).documents
        assert alike(expected["enriched"][name]) == list(map(json.loads, documents))


def test_the_stored_history_is_that_of_its_files(runtime, release):
    for _, feed, messages in files(runtime, release, "history"):
        (bundle,) = list_bundles(runtime.store, feed.profile.name)
        stored, again = (
            load_archive(runtime.store, bundle.summary.history).training,
            read_history(feed, [messages], len),
        )
        assert (stored.ids, [stored.classes[label] for label in stored.labels]) == (again.ids, again.labels)
        assert stored.table.rows(stored.table.names) == again.table.rows(stored.table.names)


def test_the_email_key_leaves_the_store_and_erasures_do_not_need_it(home):
    with Runtime(home) as runtime:
        runtime.feed("email")
    (file,) = home.glob(KEY_FILES)
    assert bytes.fromhex(file.read_text()) not in b"".join(path.read_bytes() for path in home.glob("nextlook.db*"))
    file.unlink()
    with Runtime(home) as runtime:
        assert len(runtime.privacy.erasures()) == 1


def test_the_store_is_marked_so_that_the_old_release_refuses_it(runtime):
    with closing(sqlite3.connect(runtime.store.path)) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)


def test_its_backup_restores_and_so_does_one_made_after_the_upgrade(home, expected, tmp_path):
    with zipfile.ZipFile(tmp_path / "before.zip", "w") as archive:
        for path in filter(Path.is_file, home.rglob("*")):
            archive.write(path, path.relative_to(home))
    with Runtime(home) as runtime:
        runtime.feed("email")
        back_up(runtime, tmp_path / "after.zip")
    for backup, target in (("before", tmp_path / "one"), ("after", tmp_path / "other"), ("before", home)):
        restore(target, tmp_path / f"{backup}.zip", replacing=True)
        with Runtime(target) as restored:
            assert_whole(restored, expected)

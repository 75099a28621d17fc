"""Email through the real stages and store, and once through the real commands."""

import json
import re
import time
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from connectors.access.tokens import create_token
from connectors.bundles import load_bundle, save_bundle
from connectors.store import StoreUnavailableError
from connectors.tables.access import AUDIT
from connectors.tables.context import CHECKPOINTS, JOURNAL
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.feedback import VERDICTS
from features.email.case import Case
from nextlook import privacy
from nextlook.api.app import build_api
from nextlook.email_key import KEY_FILES
from nextlook.learning.training import retrain_bundle
from nextlook.sending import kafka_sender
from nextlook.service import Service
from nextlook.settings import Settings
from nextlook.upkeep import erasure
from nextlook.upkeep.installation import examine
from records import limits
from records.access import Role
from records.base import DAY_MS, iso
from records.errors import UnconfiguredError
from records.progress import quietly
from retrain.history import read_history
from retrain.rounds import Options
from streams import context_stage
from streams.models import CONTEXT_FILE
from studies.simulated_mail import Company
from tests.support.mail import RECEIVED, SENDER, emails, mail, messages, trace
from tests.support.servers import read_topic, variables
from tests.support.service import Home, eventually, json_lines, ndjson
from tests.support.siem import Soc

COLLEAGUE = "tobias.wren@example.com"


class Office(Soc):
    """A service's stages on one store, set up for email."""

    def __init__(self, home, store=None, **email):
        super().__init__(home, store, email={"internal_domains": "example.com"} | email)

    def deliver(self, records, profile="email"):
        """The number of events that went on to be scored."""
        feed = self.pipeline.feed(profile)
        batches = self.pipeline.derive(feed, self.pipeline.parse(feed, messages(records)).events)
        scored = sum(len(self.pipeline.score(feed, batch)[0].documents) for batch in batches)
        self.pipeline.confirm(feed)
        return scored

    def rows(self, table=EVENTS, key="source_id"):
        self.store.refresh(table)
        return {row[key]: row for row in self.store.scan(table, {})}

    def judge(self, source_id, **more):
        super().judge(self.rows()[source_id]["id"], "anomalous", confidence=8, **more)

    def erase(self, *given):
        return erasure.erase(self.runtime, erasure.names_of(self.runtime, given))


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.setattr(privacy, "CHECK_SECONDS", 0)
    monkeypatch.setattr(erasure, "CHECK_SECONDS", 0)
    office = Office(tmp_path)
    with office.runtime:
        yield office


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


@pytest.mark.parametrize("held", [True, False], ids=["in memory", "from the store"])
def test_a_late_record_revises_the_email_and_leaves_the_analysts_work(tmp_path, store, monkeypatch, held):
    if not held:
        monkeypatch.setattr(limits, "OPEN_EMAILS", 0)
        monkeypatch.setattr(context_stage, "_RECENT_IDS", 0)
    office = Office(tmp_path, store)
    inside, outside, late = trace(mail(1, to=[COLLEAGUE, "buyer@partner.example", "me@gmail.com"]))
    office.deliver([inside])
    assert office.rows()["m-1"]["status"] == "context"
    office.deliver([outside])
    office.judge("m-1")
    store.update(EVENTS, [{"id": office.rows()["m-1"]["id"], "claimed_by": "second analyst"}])
    office.restart()
    office.deliver([late, mail(2, 60)])
    rows = office.rows()
    kept = [rows["m-1"][name] for name in ("revision", "status", "verdict", "claimed_by")]
    assert kept == [2, "judged", "anomalous", "second analyst"]
    assert (rows["m-1"]["derived"]["free_mail_recipients"], rows["m-2"]["derived"]["earlier_emails"]) == (1, 1)

    assert office.deliver([late, inside, outside, mail(2, 60)]) == 0
    assert office.rows() == rows
    office.deliver([mail(3, 120)])
    assert office.rows()["m-3"]["derived"]["earlier_emails"] == 2


def test_training_enrichment_and_a_crashing_service_give_the_same_features(office):
    plain = list(Company(seed=4, senders=6).mail(120, rate=0.1))
    records = [record | {"label": email.get("label")} for email in plain for record in trace(email)]
    feed = office.runtime.feed("email")
    for number, start in enumerate(range(0, len(records), 25)):
        if number % 3 == 1:  # it crashes with the batch derived and not stored, and the source sends it again
            office.pipeline.derive(feed, office.pipeline.parse(feed, messages(records[start : start + 25])).events)
            office.restart()
        office.deliver(records[start : start + 25])
        if number == 5:
            office.pipeline.checkpoint()
    enriched, rows = emails(records, feed), office.rows()
    expected = enriched.table.rows(enriched.table.names)
    assert [rows[event.source_id]["derived"] for event in enriched.items] == expected
    assert sum(row["status"] == "open" for row in rows.values()) == 120
    assert read_history(feed, [messages(records)], len).table.rows(enriched.table.names) == expected


def test_only_an_investigator_reveals_and_it_is_audited_first(office, monkeypatch):
    office.deliver([mail(1, to="iquarles@gmail.com", subject="Imogen's CV")])
    path, api = f"/api/v1/reveal/{office.rows()['m-1']['id']}", build_api(Service(office.runtime, agents=None))
    analyst, investigator = (
        TestClient(api, headers={"Authorization": f"Bearer {create_token(office.store, Role(role), role)}"})
        for role in ("analyst", "investigator")
    )
    assert (analyst.post(path).status_code, investigator.post("/api/v1/reveal/none").status_code) == (403, 404)
    revealed = investigator.post(path, json={"reason": "case 12"}).json()
    assert [revealed[name] for name in ("sender", "to", "subject")] == [SENDER, ["iquarles@gmail.com"], "Imogen's CV"]
    entry = office.rows(AUDIT, "action")["email.reveal"]
    assert (entry["actor"], entry["subject"]) == ("investigator", f"{path.rpartition('/')[2]} case 12")

    def down(*_):
        raise StoreUnavailableError("the disk is full")

    monkeypatch.setattr(office.store, "add", down)
    assert investigator.post(path).status_code == 503


def test_a_key_from_the_settings_is_not_stored_and_cannot_change(tmp_path):
    key = "a-key-from-the-settings-" * 2
    with Office(tmp_path, key=key).runtime as runtime:
        runtime.feed("email")
    assert key.encode() not in on_disk(tmp_path)
    for other in ({}, {"key": key.upper()}):
        with Office(tmp_path, **other).runtime as runtime, pytest.raises(UnconfiguredError, match="EMAIL__KEY"):
            runtime.feed("email")


def pseudonym(home, store, **settings):
    return privacy.Privacy(store, home, Settings(**settings)).vault.pseudonym(SENDER)


def test_the_store_alone_does_not_undo_the_pseudonyms(tmp_path, sqlite):
    (home := tmp_path / "home").mkdir()
    first = pseudonym(home, sqlite)
    (file,) = home.glob(KEY_FILES)
    key = file.read_text()
    assert (pseudonym(home, sqlite), file.stat().st_mode & 0o077) == (first, 0)
    file.unlink()
    assert bytes.fromhex(key) not in b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    with pytest.raises(UnconfiguredError, match=file.name):
        pseudonym(home, sqlite)
    assert pseudonym(home, sqlite, email={"key": key}) == first
    assert not list(home.iterdir())


def test_a_cluster_shares_the_key_with_those_who_have_its_credential(tmp_path, sqlite):
    def on_cluster(home, api_key):
        (tmp_path / home).mkdir(exist_ok=True)
        return pseudonym(tmp_path / home, sqlite, elasticsearch={"url": "https://search.example", "api_key": api_key})

    first = on_cluster("service", "old")
    assert on_cluster("worker", "old") == first
    with pytest.raises(UnconfiguredError, match="copy that file"):
        on_cluster("reader", "new")
    assert on_cluster("worker", "new") == on_cluster("new worker", "new") == first


def test_alerts_and_their_erasures_need_no_email_key(office, tmp_path):
    office.deliver([alert(1, "iquarles")], "wazuh")
    office.erase("iquarles")
    assert not list(tmp_path.glob(KEY_FILES))
    office.deliver([mail(1)])
    next(tmp_path.glob(KEY_FILES)).unlink()
    with (without := Office(tmp_path)).runtime:
        assert without.deliver([alert(1, "iquarles"), alert(2, "twren")], "wazuh") == 1


def test_the_directory_is_followed_and_email_waits_while_it_is_missing(tmp_path):
    office = Office(tmp_path, directory="people.csv")
    with office.runtime:
        with pytest.raises(UnconfiguredError, match=r"people\.csv: No such file"):
            office.deliver([mail(0)])
        for number, role in enumerate(("chemist", "director")):
            (tmp_path / "people.csv").write_text(f"address;role\n{SENDER};{role}\n")
            office.deliver([mail(number)])
            assert office.rows()[f"m-{number}"]["derived"]["role"] == role


def test_no_context_keeps_an_email_past_its_retention(office):
    feed = office.runtime.feed("email")
    context, ids = feed.new_context(), []
    for number, day in enumerate((0, 29, 31)):
        received = RECEIVED + day * DAY_MS
        ids += [
            event.id for event in context.derive(feed.parser.parse(messages([mail(number)]), received).events).items
        ]
    assert [email.encode() in context.snapshot() for email in ids] == [False, True, True]

    records = [record for record in Company(seed=5, senders=3).mail(24, rate=0.5) if "label" in record]
    office.deliver(records)
    office.pipeline.checkpoint()
    rows = office.rows()
    for record in records:
        Soc.judge(office, rows[record["id"]]["id"], record["label"])
    version = retrain_bundle(office.runtime, feed, Options("fixed"), "asked", quietly).model.version
    snapshot = load_bundle(office.store, version)[CONTEXT_FILE]
    assert office.runtime.privacy.vault.token(records[0]["sender"]) in snapshot
    assert not [row for row in rows.values() if row["id"].encode() in snapshot]


def alert(number, user, at="2026-01-06T12:00:00Z"):
    rule = {"id": "5710", "level": 5, "description": "Sign-in failed"}
    return {"id": f"a-{number}", "timestamp": at, "rule": rule, "agent": {"name": "pc"}, "data": {"srcuser": user}}


def test_a_slow_feeds_journal_does_not_keep_its_events(office, monkeypatch):
    office.deliver([alert(1, "iquarles")], "wazuh")
    assert office.store.count(JOURNAL, {}) == 1
    later = time.monotonic() + 3601
    monkeypatch.setattr(context_stage, "time", SimpleNamespace(monotonic=lambda: later))
    office.deliver([alert(2, "twren")], "wazuh")
    assert office.store.count(JOURNAL, {}) == 0


def test_erasure_reaches_every_profile_and_a_running_service(office, tmp_path):
    store, vault = office.store, office.runtime.privacy.vault
    records = [mail(1), mail(2, sender=COLLEAGUE, cc=SENDER, subject="For Imogen"), mail(3, sender=COLLEAGUE)]
    alerts = [alert(1, "iquarles"), alert(2, "twren"), b'{"cut short": "iquarles']
    office.deliver(records)
    office.deliver(alerts, "wazuh")
    office.judge("m-1")
    office.judge("m-3", note=f"Like that of {vault.pseudonym(SENDER)}.")
    trained = office.runtime.feed("email").new_context()
    emails(records, office.runtime.feed("email"), trained)
    save_bundle(store, "email", "old", {CONTEXT_FILE: trained.snapshot(), "other": b"stays"})
    assert b"iquarles" in on_disk(tmp_path)

    counts = office.erase(vault.pseudonym(SENDER), "IQuarles").counts

    assert (counts["events"], counts["verdicts"], counts["dead letters"], counts["other people's emails"]) == (
        2,
        1,
        1,
        1,
    )
    assert b"quarles" not in on_disk(tmp_path)
    assert vault.pseudonym(SENDER).encode() not in on_disk(tmp_path)
    assert store.count(JOURNAL, {}) == 0
    assert [row["record"]["note"] for row in store.scan(VERDICTS, {})] == ["Like that of [erased]."]
    files = load_bundle(store, "old")
    assert (vault.token(SENDER) in files[CONTEXT_FILE], files["other"]) == (False, b"stays")

    office.deliver([*records, mail(4, 5), records[1] | {"size": 9}])  # the service was never restarted
    office.deliver(alerts, "wazuh")
    rows = office.rows()
    assert set(rows) == {"m-2", "m-3", "a-2"}
    kept = Case.open(vault, rows["m-2"]["state"]).mail
    assert (kept.subject, list(kept.recipients)) == ("For [erased]", ["buyer@partner.example", "erased@example.com"])
    assert [row["body"] for row in store.scan(DEAD_LETTERS, {})] == [None]

    now = iso(time.time() + 1)
    office.deliver([mail(5, time=now)])
    office.deliver([alert(3, "iquarles", now)], "wazuh")
    assert office.rows()["m-5"]["derived"]["new_recipients"] == 1
    assert "a-3" in office.rows()


def test_erasure_reaches_the_context_of_a_profile_that_has_been_removed(office, tmp_path):
    (tmp_path / "profiles").mkdir()
    (file := tmp_path / "profiles" / "trial.toml").write_text('extends = "wazuh"')
    office.deliver([alert(1, "iquarles")], "trial")
    save_bundle(office.store, "trial", "old", {CONTEXT_FILE: b"iquarles", "other": b"stays"})
    file.unlink()
    office.erase("iquarles")
    assert (office.store.count(JOURNAL, {}), office.store.count(CHECKPOINTS, {})) == (0, 0)
    assert load_bundle(office.store, "old") == {"other": b"stays"}


def test_doctor_finds_a_wrong_domain_and_a_faulty_asset_list(office, tmp_path):
    def faults():
        return [finding.text for finding in examine(office.runtime, []) if finding.remedy]

    assert faults() == []
    office.deliver([mail(1, sender="ann@example.org")])
    (tmp_path / "assets.csv").write_text("asset,role\n10.1.*.*,office\n")
    assets, domain = faults()
    assert "assets.csv:2" in assets
    assert "none from an internal domain" in domain


def test_erasure_keeps_others_unstored_emails_and_holds_after_a_restore(tmp_path, store, monkeypatch):
    monkeypatch.setattr(erasure, "CHECK_SECONDS", 0)
    office = Office(tmp_path, store)
    office.deliver([mail(1)])
    backup, feed = list(office.rows().values()), office.runtime.feed("email")
    office.pipeline.derive(feed, office.pipeline.parse(feed, messages([mail(2), mail(3, sender=COLLEAGUE)])).events)
    office.erase(f"Imogen Quarles <{SENDER}>")
    office.restart()
    office.deliver([mail(2), mail(3, sender=COLLEAGUE)])
    assert set(office.rows()) == {"m-3"}
    store.add(EVENTS, backup)
    erasure.erase_again(office.runtime)
    assert set(office.rows()) == {"m-3"}


def test_the_commands_from_refusal_to_erasure(tmp_path):
    company = Company(seed=5, senders=12)
    records = [record | {"body": "hush-hush"} for record in company.mail(400, rate=0.1)]
    (past := tmp_path / "past.jsonl").write_bytes(ndjson(records[:450]))
    (new := tmp_path / "new.jsonl").write_bytes(ndjson(records[450:]))
    home = Home(tmp_path / "home")
    with home.runtime() as runtime:
        client = TestClient(build_api(Service(runtime, agents=None)), headers=home.bearer("ingest"))
        refusal = client.post("/api/v1/events/email", content=new.read_bytes())
    assert refusal.status_code == 422
    assert "NEXTLOOK_EMAIL__INTERNAL_DOMAINS" in refusal.json()["detail"]

    home.variables["NEXTLOOK_EMAIL__INTERNAL_DOMAINS"] = "example.org, example.com"
    home.run("train", past, "--profile", "email", "--method", "fixed")
    enriched = json_lines(home.run("enrich", new, "--profile", "email").stdout)
    assert [line["source_id"] for line in enriched] == [record["id"] for record in records[450:] if "label" in record]
    with home.serve() as service, service.client() as client:
        for _ in range(2):
            assert client.post("/api/v1/events/email", content=new.read_bytes()).json()["accepted"] == 150
        stored = {line["id"]: line for line in home.export("suggestions")}
        assert [stored[line["id"]]["shown"] for line in enriched] == [line["shown"] for line in enriched]
        surnames = "|".join(row["name"].split()[1].lower() for row in company.directory())
        assert not re.search(f"hush-hush|{surnames}".encode(), on_disk(home.path))

        person = next(record["sender"] for record in records[450:] if "label" in record)
        report = json.loads(home.run("erase", person).stdout)
        assert report["erased"]["training rows"] > 0
        assert report["cannot_reach"]
        assert client.post("/api/v1/events/email", content=new.read_bytes()).json()["skipped"] > 0
        with home.runtime() as runtime:
            left = {row["source_id"] for row in runtime.store.scan(EVENTS, {"status": "open"})}
    assert left == {record["id"] for record in records[450:] if "label" in record and record["sender"] != person}


@pytest.mark.servers
def test_replay_into_kafka_leaves_no_name_in_a_topic(tmp_path, kafka_settings):
    kafka = kafka_settings.model_copy(update={"suggestions_topic": kafka_settings.topic("out", "email")})
    home = Home(tmp_path, variables(kafka=kafka) | {"NEXTLOOK_EMAIL__INTERNAL_DOMAINS": "example.com"})
    first, late = trace(mail(1, to=["buyer@partner.example", "quarles@gmail.com"], subject="Imogen's CV"))
    with home.runtime() as runtime, kafka_sender(kafka, runtime.feed("email")) as send, home.serve():
        send(messages([first, mail(2, to=COLLEAGUE, body="hush"), mail(3, time="hush")]))
        eventually(lambda: runtime.store.count(EVENTS, {}) == 2)
        send(messages([late]))
        eventually(lambda: runtime.store.count(EVENTS, {"revision": 1, "status": "open"}))
        assert [row["cause"] for row in runtime.store.scan(DEAD_LETTERS, {})] == ["the time is not a time"]
    sent, suggested = read_topic(kafka, kafka.topic("events", "email")), read_topic(kafka, kafka.suggestions_topic)
    assert (len(sent), len(suggested)) == (4, 2)
    assert not re.search(r"(?i)imogen|quarles|tobias|hush", repr([sent, suggested]))

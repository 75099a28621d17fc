"""Everything that can go wrong does, in one run, and nothing is lost. FAULT_EVENTS=200000 gives the long form.

Each fault strikes at the worst moment: after the store has taken a write, and before the worker hears of it.
"""

import os
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import orjson
import pytest

from connectors.elastic import ElasticStore
from connectors.kafka.connection import BrokerError
from connectors.kafka.publisher import publish_once
from connectors.kafka.topics import group_lag
from connectors.tables.context import JOURNAL
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.gaps import GAPS
from records import limits
from tests.support.faulty_proxy import FaultyProxy
from tests.support.flows import flows, messages
from tests.support.sensor import sensor_alerts
from tests.support.servers import Servers, variables
from tests.support.service import eventually
from tests.support.workers import workers

COUNT = int(os.environ.get("FAULT_EVENTS", "7000"))
ROUNDS = 7
PATIENCE = 180 + COUNT // 50
OVERSIZED = b'{"sbytes": "%b"}' % (b"x" * limits.EVENT_BYTES)
DAMAGED = [b"", b'{"sbytes": 1, "dby', b"\xff\xfe\x00", b"[1, 2]", OVERSIZED]

pytestmark = [pytest.mark.servers, pytest.mark.timeout(ROUNDS * PATIENCE)]


@pytest.fixture
def own_servers(servers):
    servers["SERVERS_OPENSEARCH_URL"]  # whoever runs the shared servers has what it takes to run these
    own = Servers(port=int(os.environ.get("SERVERS_PORT", "19000")) + 1000)
    own.run("clean")
    try:
        own.run("start", "kafka", "opensearch")
        yield own
    finally:
        own.run("clean")


def test_every_message_is_stored_or_dead_exactly_once(own_servers, trained):
    kafka = own_servers.kafka("fault").model_copy(update={"session_timeout_seconds": 3})
    search = own_servers.opensearch("fault")
    plain = [orjson.dumps(row) for row in flows(COUNT // 2 + 1)]
    with_context = sensor_alerts(COUNT // 2 + 1)
    shares = [slice(n * (COUNT // 2) // ROUNDS, (n + 1) * (COUNT // 2) // ROUNDS) for n in range(ROUNDS)]

    def send(share):
        for profile, partition, sound in (("unsw", None, plain[share]), ("suricata", 0, with_context[share])):
            for damaged in DAMAGED:
                sound.insert(random.Random(damaged).randrange(len(sound) + 1), damaged)
            publish_once(kafka, kafka.topic("events", profile), sound, partition=partition)

    def send_and_strike(table, fault):
        """Send the next share, and call `fault` in the middle of the next write to `table`."""
        sent, struck, once = threading.Event(), threading.Event(), threading.Lock()

        def after_bulk(index):
            if index == store.indices.name(table) and once.acquire(blocking=False):
                sent.wait(PATIENCE)
                fault()
                struck.set()

        proxy.after_bulk = after_bulk
        send(shares.pop(0))
        sent.set()
        assert struck.wait(PATIENCE)

    def drained():
        time.sleep(1)
        with suppress(BrokerError):
            lag = group_lag(kafka)
            return len(lag) == 4 and not any(lag.values()) and group_lag(kafka) == lag

    with ExitStack() as stack:
        store = stack.enter_context(closing(ElasticStore(search)))
        proxy = stack.enter_context(FaultyProxy(search.url))
        trained.variables |= variables(kafka=kafka, elasticsearch=search.model_copy(update={"url": proxy.url}))
        trained.run("migrate")
        trained.run("setup", "--profile", "unsw", "--profile", "suricata")
        start = stack.enter_context(workers(trained))
        proxy.rejected_share = 0.05

        send_and_strike(EVENTS, start().kill)
        send_and_strike(JOURNAL, start().kill)
        leaving = start().wait_until_ready()
        events = store.indices.name(EVENTS)
        eventually(lambda: proxy.seen[events, 409], PATIENCE)  # what the killed workers had stored comes again
        joined = []
        send_and_strike(EVENTS, lambda: joined.append(start().wait_until_ready()))
        send_and_strike(EVENTS, lambda: own_servers.run("restart", "kafka"))
        send_and_strike(EVENTS, lambda: own_servers.run("stop", "opensearch"))
        (staying,) = joined
        eventually(lambda: proxy.seen[502] > 3, PATIENCE)
        own_servers.run("start", "opensearch")
        send_and_strike(EVENTS, leaving.process.terminate)
        assert leaving.process.wait(PATIENCE) == 0
        send(shares.pop())
        eventually(drained, PATIENCE)

        fresh = slice(COUNT // 2, None)
        store.refresh(EVENTS)
        assert store.count(EVENTS, {}) == 2 * fresh.start
        send(fresh)
        eventually(lambda: drained() and store.count(EVENTS, {}) == len(plain) + len(with_context), PATIENCE)
        assert staying.wait_until_ready().stop() == 0

        print(f"{proxy.seen[events, 409]:,} events came again, and {proxy.seen[events, 429]:,} writes got a 429")
        assert proxy.seen[events, 429] > 0
        assert_flows_are_whole(store, plain)
        assert_context_is_that_of_one_clean_pass(store, with_context, trained)
        assert_each_damaged_message_is_one_dead_letter(store, copies=2 * (ROUNDS + 1))
        assert store.count(GAPS, {}) == 0


def assert_flows_are_whole(store, sent):
    stored = Counter()
    for row in store.scan(EVENTS, {"profile": "unsw"}, columns=["raw", "suggestion"]):
        stored[row["raw"]] += 1
        raw, suggestion = orjson.loads(row["raw"]), orjson.loads(row["suggestion"])
        shown = dict(zip(suggestion["shown"]["features"], suggestion["shown"]["values"], strict=True))
        assert (suggestion["id"], suggestion["source_id"], shown["sbytes"]) == (
            row["id"],
            str(raw["id"]),
            raw["sbytes"],
        )
    assert stored == Counter(sent)


def assert_context_is_that_of_one_clean_pass(store, sent, home):
    """An event that was counted twice, or not at all, would change the counts of those that follow it."""
    with home.runtime() as runtime:
        feed = runtime.feed("suricata")
        events = feed.new_context().derive(feed.parser.parse(messages(sent), 1_800_000_000_000).events)
    expected = dict(zip(sent, events.table.rows(feed.profile.derived), strict=True))
    rows = list(store.scan(EVENTS, {"profile": "suricata"}, columns=["raw", "derived"]))
    assert Counter(row["raw"] for row in rows) == Counter(sent)
    assert sum(row["derived"] != expected[row["raw"]] for row in rows) == 0
    assert max(row["derived"]["rule_hour"] for row in rows) > 100


def assert_each_damaged_message_is_one_dead_letter(store, copies):
    store.refresh(DEAD_LETTERS)
    letters = list(store.scan(DEAD_LETTERS, {}))
    assert Counter(letter["body"] for letter in letters) == {d[: limits.EVENT_BYTES + 1]: copies for d in DAMAGED}
    assert len({letter["place"] for letter in letters}) == len(letters)
    assert all(letter["cause"] for letter in letters)

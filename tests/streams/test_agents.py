import asyncio
import weakref

import pytest

from connectors.store import Added, StoreUnavailableError
from connectors.tables.events import DEAD_LETTERS, EVENTS
from features.parsing import AlertParser
from features.stages import Feed
from records.errors import NextlookError
from records.profile_files import load_profile
from streams import agents
from streams.agents import Agents
from streams.models import LiveModels
from streams.pacing import by_event_time
from streams.pipeline import Pipeline
from tests.support.flows import flows, messages

PROFILE = load_profile("unsw")
FEED = Feed(PROFILE, AlertParser(PROFILE))


class Faulty:
    """The real store, with `fault` in place of `add` for events while it is set."""

    def __init__(self, store):
        self.real, self.fault = store, None

    def __getattr__(self, name):
        return getattr(self.real, name)

    def add(self, table, rows):
        return self.fault(rows) if self.fault and table is EVENTS else self.real.add(table, rows)


@pytest.fixture
def faulty(sqlite):
    return Faulty(sqlite)


@pytest.fixture
def run(faulty, tmp_path):
    async def with_agents(scenario):
        async with Agents(Pipeline(lambda _: FEED, faulty, LiveModels(faulty)), tmp_path) as running:
            return await scenario(running)

    return lambda scenario: asyncio.run(with_agents(scenario))


def down(rows):
    raise StoreUnavailableError("the disk is full")


def test_a_delivery_waits_out_the_store_and_health_says_why(run, faulty, monkeypatch):
    monkeypatch.setattr(agents, "_STALLED_SECONDS", 0.1)

    async def scenario(running):
        faulty.fault = down
        delivery = asyncio.create_task(running.deliver("unsw", messages(flows(5))))
        while running.trouble != "the disk is full":
            await asyncio.sleep(0.02)
        assert not delivery.done()
        faulty.fault = None
        return (await delivery).accepted, running.trouble

    assert run(scenario) == (5, None)
    assert faulty.count(EVENTS, {"status": "open", "model": None}) == 5


def test_only_the_rows_that_failed_are_sent_again_and_a_refused_one_is_a_dead_letter(run, faulty):
    sizes = []

    def partly(rows):
        sizes.append(len(rows))
        if len(sizes) > 1:
            return faulty.real.add(EVENTS, rows)
        faulty.real.add(EVENTS, rows[1:3])
        raise StoreUnavailableError("busy", rows[3:], Added(refused={rows[0]["id"]: "too large"}))

    faulty.fault = partly
    receipt = run(lambda running: running.deliver("unsw", messages(flows(5))))
    assert (sizes, receipt.accepted, faulty.count(EVENTS, {})) == ([5, 2], 4, 4)
    assert [row["cause"] for row in faulty.scan(DEAD_LETTERS, {})] == ["too large"]


def test_trouble_reaches_the_source_and_the_agents_carry_on(run, faulty):
    def newer_format(rows):
        raise NextlookError("the index is of a newer format")

    async def scenario(running):
        faulty.fault = newer_format
        with pytest.raises(NextlookError, match="newer"):
            await running.deliver("unsw", messages(flows(2)))
        faulty.fault = None
        return (await running.deliver("unsw", messages(flows(2)))).accepted

    assert run(scenario) == 2
    assert faulty.count(DEAD_LETTERS, {}) == 0


def test_stopping_while_the_store_is_down_acknowledges_nothing(run, faulty):
    async def scenario(running):
        faulty.fault = down
        delivery = asyncio.create_task(running.deliver("unsw", messages(flows(2))))
        while not running.pipeline.patience.waiting_for:
            await asyncio.sleep(0.01)
        return delivery

    delivery = run(scenario)
    assert delivery.cancelled() or isinstance(delivery.exception(), StoreUnavailableError)


def test_pacing_by_event_time_never_goes_back_or_follows_the_future():
    times = [1_500_000_000, 1_500_000_010, 1_500_000_005, None, 4_000_000_000, 1_500_000_030]
    rows = [row | {"stime": time} for row, time in zip(flows(6), times, strict=True)]
    assert by_event_time(FEED, speed=10)(messages(rows)) == [0, 1, 1, 1, 1, 3]


def test_idle_agents_keep_nothing_of_their_last_batch(run):
    class Row(dict):
        pass

    async def scenario(running):
        row = Row(flows(1)[0])
        held = weakref.ref(row)
        assert (await running.deliver("unsw", messages([row]))).accepted == 1
        del row
        await asyncio.sleep(0.1)
        return held()

    assert run(scenario) is None

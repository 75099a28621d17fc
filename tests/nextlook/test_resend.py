import asyncio
import json

import orjson

from connectors.store import Added
from connectors.tables.events import DEAD_LETTERS, EVENTS
from nextlook.service import running
from nextlook.upkeep.resending import Resent, resend
from tests.support.flows import messages
from tests.support.sensor import sensor_alerts
from tests.support.service import Home

PROFILE = """
[label]
benign = ["fine"]
[initial]
size = {{ from = "{field}" }}
"""


def deliver(runtime, profile, bodies):
    async def run():
        async with running(runtime, worker=True) as service:
            return await service.deliver(profile, messages(bodies))

    return asyncio.run(run())


def test_a_mended_profile_recovers_its_letters_and_keeps_the_rest(tmp_path):
    home, profile = Home(tmp_path), tmp_path / "profiles" / "mine.toml"
    profile.parent.mkdir()
    profile.write_text(PROFILE.format(field="bites"))
    with home.runtime() as runtime:
        assert len(deliver(runtime, "mine", [b'{"bytes": 1}', b'{"bytes": 1}', b'{"other": 3}', b'{"by']).dead) == 4
        profile.write_text(PROFILE.format(field="bytes"))
        assert json.loads(home.run("resend").stdout) == {"recovered": 2, "failed": 1, "hopeless": 1}
        assert [row["raw"] for row in runtime.store.scan(EVENTS, {})] == [b'{"bytes": 1}'] * 2
        causes = {row["body"]: row["cause"] for row in runtime.store.scan(DEAD_LETTERS, {})}
    assert causes.keys() == {b'{"other": 3}', b'{"by'}
    assert "lacks bytes" in causes[b'{"other": 3}']


def test_an_event_that_the_store_refused_is_not_dropped_as_a_repeat(tmp_path, monkeypatch):
    async def resend_all(runtime):
        async with running(runtime, worker=True) as service:
            return await resend(service)

    with Home(tmp_path).runtime() as runtime:
        add = runtime.store.add

        def refuse_events(table, rows):
            return Added(refused={row["id"]: "too large" for row in rows}) if table is EVENTS else add(table, rows)

        with monkeypatch.context() as patch:
            patch.setattr(runtime.store, "add", refuse_events)
            (letter,) = deliver(runtime, "suricata", sensor_alerts(1)).dead
        assert asyncio.run(resend_all(runtime)) == Resent(recovered=1)
        (row,) = runtime.store.scan(EVENTS, {})
        assert (row["id"], orjson.loads(row["raw"])["flow_id"]) == (letter.stamp, 1)
        assert runtime.store.count(DEAD_LETTERS, {}) == 0

"""The bounds on what requests can make a service hold, and its refusals. benchmarks/limits.py measures them."""

import asyncio
import re

import httpx
import pytest
from fastapi import FastAPI, Request

from connectors.access import attempts
from connectors.files import layout, reading
from features.decoding import decode
from nextlook.api.body_limit import BodyLimit
from records import limits
from streams.agents import BATCH_SIZE, batches
from tests.support.mail import RECEIVED, feed
from tests.support.manual import ROOT
from tests.support.siem import messages


def test_the_manual_states_every_limit():
    stated = re.findall(r"\| ([\d,]+) ?([KM]iB)?[^|]*\|.*`(\w+)` \|$", (ROOT / "docs/limits.md").read_text(), re.M)
    found = {name: int(number.replace(",", "")) << {"": 0, "KiB": 10, "MiB": 20}[unit] for number, unit, name in stated}
    elsewhere = {"LINES_ABOVE": layout, "RECORDS_TO_MATCH": reading}
    elsewhere |= dict.fromkeys(("FOR_NAME_AT_ADDRESS", "FOR_ADDRESS", "FOR_NAME"), attempts)
    sources = dict.fromkeys(filter(str.isupper, vars(limits)), limits) | elsewhere
    assert found == {name: getattr(module, name) for name, module in sources.items()}


@pytest.mark.parametrize(
    ("lengths", "sizes"),
    [([], []), ([1] * (BATCH_SIZE + 1), [BATCH_SIZE, 1]), ([1 << 20] * 7, [3, 3, 1]), ([9 << 20, 1, 1], [1, 2])],
)
def test_a_batch_is_bounded_in_number_and_in_bytes(lengths, sizes):
    sent = messages(map(bytes, lengths))
    assert [len(batch) for batch in batches(sent)] == sizes
    assert [message for batch in batches(sent) for message in batch] == sent


@pytest.mark.parametrize("past", [0, 1])
def test_depth_and_keys_are_refused_just_past_their_limits(past):
    depth, keys = limits.EVENT_DEPTH - 2 + past, limits.EVENT_KEYS - 1 + past
    deep = b'{"a":' + b"[" * depth + b"{}" + b"]" * depth + b"}"
    _, records, faulty = decode(messages([deep, {"a": [{"b": 0}] * keys}]))
    assert (len(records), len(faulty)) == (2 - 2 * past, 2 * past)


def test_a_page_of_empty_records_is_one_dead_letter():
    (letter,) = feed().parser.parse(messages([{"value": [{}] * 1000}]), RECEIVED).dead
    assert "1,000 records are too short" in letter.cause


def test_only_the_first_wrong_verdict_is_described(desk):
    answer = desk.client("ann", "analyst").post("/api/v1/verdicts", json=[{}] * 1000)
    assert (answer.status_code, answer.json()["detail"]) == (422, "body.0.id: Field required")


def test_unknown_members_are_not_described_one_by_one(desk):
    answer = desk.client("ann", "analyst").post("/api/v1/traces", json=[dict.fromkeys(range(1000))])
    assert (answer.status_code, "it has 1,000 members" in answer.text) == (422, True)


def test_a_sign_in_must_be_small(desk):
    answer = desk.client("ann", "analyst").post("/api/v1/session", json={"name": "x" * limits.SMALL_REQUEST_BYTES})
    assert answer.status_code == 413


@pytest.mark.parametrize(
    ("path", "size", "small"),
    [("/api/v1/events/demo", limits.REQUEST_BYTES, 429), ("/api/v1/verdicts", limits.JSON_REQUEST_BYTES, 200)],
)
def test_a_third_full_request_is_told_to_wait_and_room_comes_back(path, size, small):
    api, body = FastAPI(), bytes(size)
    api.add_middleware(BodyLimit)
    read, answer = asyncio.Semaphore(0), asyncio.Event()

    @api.post(path)
    async def hold(request: Request):
        if len(await request.body()) == size:
            read.release()
            await answer.wait()

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(api), base_url="http://test") as client:
            held = [asyncio.create_task(client.post(path, content=body)) for _ in range(2)]
            for _ in held:
                await read.acquire()
            meanwhile = [await client.post(path, content=content) for content in (body, bytes(1000))]
            answer.set()
            return [*meanwhile, *await asyncio.gather(*held), await client.post(path, content=body)]

    answers = asyncio.run(send())
    assert [answer.status_code for answer in answers] == [429, small, 200, 200, 200]
    assert answers[0].headers["Retry-After"]


def test_the_schema_describes_refusals_as_they_are_sent(desk):
    client = desk.client("ann", "analyst")
    schemas = client.get("/api/v1/openapi.json").json()["components"]["schemas"]
    assert "HTTPValidationError" not in schemas
    assert schemas["Refusal"]["properties"]["detail"]["type"] == "string"
    assert isinstance(client.get("/api/v1/queue?limit=0").json()["detail"], str)

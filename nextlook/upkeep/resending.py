"""Sending dead letters through again, once their cause is mended."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from connectors.store import OneOf, Row
from connectors.tables.events import DEAD_LETTERS
from nextlook.labelling.feedback_messages import FEEDBACK, take_feedback
from nextlook.service import Service
from records.errors import NotFoundError
from records.messages import DeadLetter, Message
from records.pages import pages

_PAGE = 200


@dataclass
class Resent:
    recovered: int = 0
    """Went through, and are dead letters no more."""
    failed: int = 0
    """Failed again, and now have their latest cause."""
    hopeless: int = 0
    """Were not tried: they are not JSON, their text was not kept, or their profile is gone."""


async def resend(service: Service, profile: str | None = None) -> Resent:
    """A letter is removed only once its event is safe, so it does no harm to stop this half way, or to repeat it."""
    store, resent = service.runtime.store, Resent()
    await asyncio.to_thread(store.refresh, DEAD_LETTERS)
    where = {"profile": profile} if profile else {}
    for name, count in (await asyncio.to_thread(store.tally, DEAD_LETTERS, where, "profile", 10_000)).items():
        letters = pages(store.scan(DEAD_LETTERS, {"profile": name}, ["received"]), _PAGE)
        try:
            while page := await asyncio.to_thread(next, letters, None):
                await _resend_page(service, name, page, resent)
        except NotFoundError:
            resent.hopeless += count
    return resent


async def _resend_page(service: Service, profile: str, letters: Sequence[Row], resent: Resent) -> None:
    messages = await _messages(service, letters)
    causes = {letter.stamp: letter.cause for letter in await _deliver(service, profile, messages)}
    stamps = {message.stamp for message in messages}
    tried = [letter for letter in letters if letter["stamp"] in stamps]
    failed = [{"id": letter["id"], "cause": causes[letter["stamp"]]} for letter in tried if letter["stamp"] in causes]
    recovered = [letter["id"] for letter in tried if letter["stamp"] not in causes]
    await asyncio.to_thread(service.runtime.store.update, DEAD_LETTERS, failed)
    await asyncio.to_thread(service.runtime.store.delete, DEAD_LETTERS, {"id": OneOf(recovered)})
    resent.recovered += len(recovered)
    resent.failed += len(failed)
    resent.hopeless += len(letters) - len(tried)


async def _messages(service: Service, letters: Sequence[Row]) -> list[Message]:
    """An email's letter keeps no text, but Kafka may still have the message."""
    messages = [Message(letter["body"], letter["place"], letter["stamp"]) for letter in letters if letter["body"]]
    textless = {letter["stamp"]: letter["place"] for letter in letters if letter["body"] is None}
    if textless and service.runtime.settings.kafka.bootstrap_servers:
        from connectors.kafka.messages import read_again

        found = await read_again(service.runtime.settings.kafka, list(textless.values()))
        messages += [message for message in found if message.stamp in textless]
    return [message for message in messages if _is_json(message.text)]


async def _deliver(service: Service, profile: str, messages: Sequence[Message]) -> Sequence[DeadLetter]:
    pipeline = service.agents.pipeline
    if profile == FEEDBACK:
        return await asyncio.to_thread(take_feedback, service.runtime, pipeline, messages)
    feed = await asyncio.to_thread(pipeline.feed, profile)
    refused = {message.stamp: message for message in messages if message.place == f"event {message.stamp}"}
    dead = list((await service.deliver(profile, [m for m in messages if m.stamp not in refused])).dead)
    # These were events until the store refused them. Their context has counted them, and would drop them as repeats.
    for event_id, message in refused.items():
        parsed = await asyncio.to_thread(pipeline.parse, feed, [message])
        dead += parsed.dead
        for event in parsed.events.items:
            event.id = event_id
            dead += await service.agents.score(feed, parsed.events)
    return dead


def _is_json(text: bytes) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True

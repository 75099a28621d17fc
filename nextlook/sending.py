"""Sends messages to a running service, as `replay` does."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from connectors.access.tokens import create_token, revoke_token
from features.stages import Feed
from nextlook.runtime import Runtime
from records.access import Role
from records.base import DAY_MS, now_ms
from records.errors import NextlookError
from records.limits import REQUEST_BYTES
from records.messages import Message
from records.settings.kafka import KafkaSettings

ADDRESS_FILE = "service.url"
"""In the home folder while `serve` runs."""

_PATIENCE_SECONDS = 15
_TOKEN_MS = 30 * DAY_MS  # outlasts any replay, and lapses if one is killed before it can revoke its token


@dataclass
class Sent:
    accepted: int = 0
    skipped: int = 0
    rejected: list[str] = field(default_factory=list)
    """The place and cause of each dead letter."""


Sender = Callable[[Sequence[Message]], Sent]


@contextmanager
def http_sender(runtime: Runtime, profile: str, url: str | None, token: str | None) -> Iterator[Sender]:
    """By default to the service that runs on this home, with a token that lasts as long as the sending."""
    address = runtime.home / ADDRESS_FILE
    if url is None and not address.exists():
        raise NextlookError(f"no service is running on {runtime.home}: start `nextlook serve`, or give --url")
    if url is not None and token is None:
        raise NextlookError("--url needs an ingest token in NEXTLOOK_TOKEN")
    with ExitStack() as stack:
        if token is None:
            token = create_token(runtime.store, Role.INGEST, "replay", now_ms() + _TOKEN_MS)
            stack.callback(revoke_token, runtime.store, token)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/x-ndjson"}
        client = stack.enter_context(httpx.Client(headers=headers, timeout=300, trust_env=url is not None))
        target = f"{(url or address.read_text()).rstrip('/')}/api/v1/events/{profile}"

        def send(messages: Sequence[Message]) -> Sent:
            sent = Sent()
            for body in _bodies(message.pack() for message in messages):
                answer = _post(client, target, body)
                sent.accepted += answer["accepted"]
                sent.skipped += answer.get("skipped", 0)
                sent.rejected += [f"{error['place']}: {error['cause']}" for error in answer.get("errors", [])]
            return sent

        yield send


@contextmanager
def kafka_sender(settings: KafkaSettings, feed: Feed) -> Iterator[Sender]:
    """To the profile's topic. Workers parse it later, so every message counts as accepted."""
    from connectors.kafka.publisher import Publisher, TooLargeError

    topic, publisher = settings.topic("events", feed.profile.name), Publisher(settings)
    # Stream context depends on the order of events, which Kafka keeps only within a partition.
    partition = 0 if feed.new_context else None

    async def send(messages: Sequence[Message]) -> Sent:
        messages = feed.export(messages)
        try:
            await publisher.publish(topic, [message.pack() for message in messages], partition=partition)
        except TooLargeError as error:
            stubs = [replace(messages[position], body=b"", fault=str(error)) for position in error.positions]
            await publisher.publish(topic, [stub.pack() for stub in stubs], partition=partition)
            return Sent(len(messages) - len(stubs), rejected=[f"{stub.place}: {stub.fault}" for stub in stubs])
        return Sent(len(messages))

    with asyncio.Runner() as runner:
        try:
            yield lambda messages: runner.run(send(messages))
        finally:
            runner.run(publisher.close())


def _bodies(lines: Iterable[bytes]) -> Iterator[bytes]:
    body = bytearray()
    for line in lines:
        body += line + b"\n"
        if len(body) > REQUEST_BYTES // 4:
            yield bytes(body)
            body.clear()
    if body:
        yield bytes(body)


def _post(client: httpx.Client, url: str, body: bytes) -> Any:
    """Sending again is safe, since every message carries its stamp. A service that asks for time gets it."""
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            answer = client.post(url, content=body)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise NextlookError(f"{url}: {error}") from None
        except httpx.TransportError as error:
            if time.monotonic() > give_up:
                raise NextlookError(f"cannot reach {url}: {error}; sending the file again adds no repeats") from None
        else:
            if answer.is_success:
                return answer.json()
            if answer.status_code not in (429, 503):
                raise NextlookError(f"{url} answered {answer.status_code}: {answer.text[:500]}")
        time.sleep(1)

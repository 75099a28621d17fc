"""The pipeline's health, and the events that it could not read."""

from pydantic import BaseModel, Field

from connectors.polling import poll_states
from connectors.store import StoreUnavailableError
from connectors.tables.events import DEAD_LETTERS
from connectors.tables.gaps import GAPS
from nextlook.service import Service

_LISTED = 50
_BODY_BYTES = 2000
_PROFILES = 1000


class Gap(BaseModel):
    topic: str
    lost: int
    found: int


class Poller(BaseModel):
    id: str
    profile: str
    cursor: int | None
    polled: int | None
    error: str | None


class Letter(BaseModel):
    id: str
    profile: str
    received: int
    place: str
    cause: str
    body: str | None = Field(description="Its start, if it was kept.")


class Health(BaseModel):
    store: str
    troubles: list[str] = Field(
        description="What this process reports: stalled agents, failing jobs, an absent broker."
    )
    pollers: list[Poller]
    lag: dict[str, int] | None = Field(description="Unfinished messages by topic. Null without Kafka.")
    gaps: list[Gap] = Field(description="Messages that Kafka deleted before they were read.")
    dead_letters: dict[str, int] = Field(description="By profile.")
    latest_dead_letters: list[Letter]


def health(service: Service) -> Health:
    store, settings = service.runtime.store, service.runtime.settings
    troubles = [*service.troubles, *(f"{job}: {error}" for job, error in dict(service.failing).items())]
    lag = None
    if settings.kafka.bootstrap_servers:
        from connectors.kafka.topics import group_lag

        try:
            lag = group_lag(settings.kafka)
        except StoreUnavailableError as error:
            troubles.append(str(error))
    letters = store.find(DEAD_LETTERS, {}, ["-received"], _LISTED)
    return Health(
        store="Elasticsearch" if settings.elasticsearch.url else "SQLite",
        troubles=troubles,
        pollers=[Poller(**row) for row in poll_states(store) if row["id"] in settings.siem.poll],
        lag=lag,
        gaps=[Gap(**row) for row in store.find(GAPS, {}, ["-found"], _LISTED)],
        dead_letters=store.tally(DEAD_LETTERS, {}, "profile", _PROFILES),
        latest_dead_letters=[Letter(**row | {"body": _start(row["body"])}) for row in letters],
    )


def _start(body: bytes | None) -> str | None:
    return body[:_BODY_BYTES].decode(errors="backslashreplace") if body else None

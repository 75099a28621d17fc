"""The whole service on simulated events, in a home of its own."""

import asyncio
import csv
import os
import random
import time
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

import tomli_w

from connectors.access.accounts import ensure_user
from connectors.access.sessions import sign_in_link
from connectors.bundles import live_versions
from nextlook.runtime import Runtime
from nextlook.server import run_server
from nextlook.service import Service
from nextlook.settings import default_home
from nextlook.terminal import progress, report_dead, say
from records.access import Role
from records.base import iso
from records.messages import Message, Record
from records.report import Method
from studies.simulated_alerts import simulate_alerts
from studies.simulated_mail import DAY, SETTINGS, Company

_USER = "demo"
_HISTORY_DAYS = 60
_HISTORY_ALERTS, _HISTORY_EMAILS = 6000, 3000
_ANOMALOUS = 0.03  # far above any real rate, so that a visitor meets some
_BACKLOG, _BACKLOG_SECONDS = 150, 3600
_PAUSE_SECONDS = 3


def run_demo(port: int | None) -> None:
    home = _enter_own_home()
    with Runtime(home) as runtime:
        ensure_user(runtime.store, _USER, Role.ADMIN)
        _train_once(runtime, "demo", _past_alerts(), "gail")
        _train_once(runtime, "email", _company().mail(_HISTORY_EMAILS, rate=_ANOMALOUS), "fixed")
        run_server(runtime, None, port, [_simulate])


def _enter_own_home() -> Path:
    """Simulated events must never reach a real store, broker or webhook, so the user's settings are left behind."""
    default_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    home = default_home() / "demo"
    for name in [name for name in os.environ if name.upper().startswith("NEXTLOOK_")]:
        del os.environ[name]
    os.environ["NEXTLOOK_HOME"] = str(home)
    if not (settings := home / "nextlook.toml").exists():
        home.mkdir(mode=0o700, exist_ok=True)
        people = _company().directory()
        with (home / "directory.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(people[0]))
            writer.writeheader()
            writer.writerows(people)
        email = SETTINGS.model_dump(mode="json", exclude_unset=True) | {"directory": "directory.csv"}
        settings.write_text(tomli_w.dumps({"console": {"notice": "Every event here is simulated."}, "email": email}))
    return home


def _company() -> Company:
    return Company(senders=60, start=(time.time() // DAY - _HISTORY_DAYS - 1) * DAY, days=_HISTORY_DAYS)


def _past_alerts() -> Iterable[Record]:
    span = _HISTORY_DAYS * DAY
    return simulate_alerts(_HISTORY_ALERTS, start=time.time() - 1.1 * span, gap=span / _HISTORY_ALERTS)


def _train_once(runtime: Runtime, profile: str, history: Iterable[Record], method: Method) -> None:
    if live_versions(runtime.store, profile):
        return
    from nextlook.learning.training import train_bundle
    from retrain.rounds import Options

    say(f"First start: training the profile {profile} on simulated history.")
    with progress() as advance:
        batches = [_messages(history)]
        train_bundle(runtime, runtime.feed(profile), batches, report_dead, Options(method), advance)


async def _simulate(service: Service) -> None:
    """An hour's backlog, then a trickle without end."""
    runtime, seed = service.runtime, int(time.time())
    sources = {"demo": simulate_alerts(10**9, seed=seed), "email": _endless_mail(seed)}
    for profile, records in sources.items():
        await service.deliver(profile, _messages(_just_now(records, _BACKLOG, _BACKLOG_SECONDS)))
    url = runtime.settings.server.console_url
    link = await asyncio.to_thread(sign_in_link, runtime.store, url, _USER, sets_password=False)
    say(f"Simulated alerts and emails are flowing. Other commands reach them with --home {runtime.home}")
    say("This link signs you in to the console, once. Ctrl-C stops the demo.")
    print(link, flush=True)
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        for profile, records in sources.items():
            await service.deliver(profile, _messages(_just_now(records, 1, 0)))


def _endless_mail(seed: int) -> Iterator[Record]:
    company, draw = _company(), random.Random(seed)
    for lot in count():
        emails = list(company.mail(draw.randint(600, 900), rate=_ANOMALOUS))
        draw.shuffle(emails)
        yield from (email | {"id": f"sim-{seed}-{lot}-{number}"} for number, email in enumerate(emails))


def _just_now(records: Iterator[Record], number: int, seconds: float) -> Iterator[Record]:
    """The next records, spread over the last `seconds`, and without the labels that no real source would send."""
    start = time.time() - seconds
    for position, record in enumerate(islice(records, number), 1):
        record.pop("label", None)
        yield record | {"time": iso(round(start + seconds * position / number, 3))}


def _messages(records: Iterable[Record]) -> list[Message]:
    return [Message(record, f"simulated event {record['id']}", record["id"]) for record in records]

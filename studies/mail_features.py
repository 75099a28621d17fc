"""Simulated mail as features, by way of the real parser and context."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from features.email.directory import read_directory
from features.email.feed import email_feed
from features.email.vault import Vault
from features.events import Events
from features.settling import settled
from features.stages import Feed
from features.table import FeatureTable
from records.base import now_ms
from records.messages import Message
from records.pages import pages
from records.profile import Profile
from records.profile_files import load_profile
from studies.simulated_mail import SETTINGS, Company

_BATCH = 2048


@dataclass(frozen=True)
class LabelledMail:
    """Outbound emails in order of time."""

    profile: Profile
    table: FeatureTable
    labels: list[str]
    senders: list[str]
    """Pseudonyms, to split by."""
    novelty: NDArray[np.float64]


def company_feed(company: Company) -> Feed:
    """The email feed with the company's settings and directory, and a key that protects nothing."""
    profile = load_profile("email")
    rows = ((f"directory:{number}", dict(row)) for number, row in enumerate(company.directory(), 2))
    employees = read_directory(rows, profile.source, SETTINGS.timezone)
    return email_feed(profile, SETTINGS, Vault(b"simulated"), lambda: employees)


def as_batches(records: Iterable[dict[str, Any]]) -> Iterator[list[Message]]:
    return pages((Message(orjson.dumps(record), f"line {n}", str(n)) for n, record in enumerate(records, 1)), _BATCH)


def labelled_mail(count: int, *, seed: int = 0, rate: float = 0.005, senders: int = 300) -> LabelledMail:
    company = Company(seed=seed, senders=senders)
    feed, records = company_feed(company), list(company.mail(count, rate=rate))
    assert feed.new_context
    context = feed.new_context()
    derived = (context.derive(feed.parser.parse(batch, now_ms()).events) for batch in as_batches(records))
    emails = Events.concatenate(list(settled(feed.profile, derived)))
    truth = {record["id"]: record.get("label") for record in records}
    return LabelledMail(
        feed.profile,
        emails.table,
        [str(truth[email.source_id]) for email in emails.items],
        [email.entities["sender"] for email in emails.items],
        np.array([email.novelty for email in emails.items], dtype=np.float64),
    )

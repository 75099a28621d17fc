"""Turns messages into encrypted records of emails. No name or address leaves here in the clear."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from features.decoding import decode
from features.email.addresses import Boundary
from features.email.formats import MailReader, unfold, unwrap
from features.email.mail import Attachment, Employee, Mail
from features.email.vault import Vault
from features.email.wording import decoded
from features.events import Event, Events, Parsed
from features.table import FeatureTable
from records import limits
from records.base import digest
from records.messages import DeadLetter, Message, Record
from records.profile import Profile

_SEALED = "sealed_mail"
_QUOTED = re.compile(r"(?<!\w)['\"].*", re.DOTALL)
_LONGEST_COUNTER = 9


class _Reading(NamedTuple):
    message: Message
    outcome: Mail | ValueError | None
    """None for a sound record of something other than a delivery."""
    label: str | None = None


class EmailParser:
    """Each event is one record, and `whole` names its email. The context joins them and computes every feature."""

    def __init__(
        self, profile: Profile, boundary: Boundary, vault: Vault, directory: Callable[[], Mapping[str, Employee]]
    ) -> None:
        self._profile = profile
        self._boundary = boundary
        self._vault = vault
        self._directory = directory
        self._reader = MailReader(profile, boundary)

    def parse(self, messages: Sequence[Message], received: int, *, labels: bool = False) -> Parsed:
        employees = self._directory()
        events, found, dead, skipped = [], [], [], 0
        for message, outcome, label in list(self._read(messages)):
            if isinstance(outcome, Mail):
                whole = self._identity(message, outcome)
                events.append(self._event(whole, outcome, received, employees, queued=not message.backfill))
                found.append(label and self._profile.label.spell(label))
            elif isinstance(outcome, ValueError):
                dead.append(DeadLetter.of(self._profile.name, message, str(outcome), private=True))
            else:
                skipped += 1
        table = FeatureTable.unknown(self._profile, len(events))
        return Parsed(Events(events, table), dead, skipped, found if labels else None)

    def seal(self, messages: Sequence[Message]) -> list[Message]:
        """The messages as they may rest in a topic: header fields encrypted, and of a faulty one only its hash."""
        sealed = []
        for message, outcome, _ in self._read(messages):
            if isinstance(outcome, Mail):
                sealed.append(replace(message, body=sealed_record(outcome.seal(self._vault))))
            elif outcome:
                sealed.append(replace(message, body=digest(message.text).encode(), fault=str(outcome)))
        return sealed

    def _identity(self, message: Message, mail: Mail) -> bytes:
        """The sender is part of an email's identity, so that nobody can add to another's by copying its id."""
        if mail.source_id is None:
            key = f"{message.stamp}\0{mail.time}\0{mail.subject}\0{mail.recipients}"
        elif mail.source_id.isdecimal() and len(mail.source_id) <= _LONGEST_COUNTER:  # it starts again in each file
            key = f"{mail.source_id}\0{mail.time}"
        else:
            key = mail.source_id
        return self._vault.digest(f"{self._profile.name}\0{mail.sender}\0{key}".encode())

    def _event(
        self, whole: bytes, mail: Mail, received: int, employees: Mapping[str, Employee], *, queued: bool
    ) -> Event:
        if self._boundary.is_internal(mail.sender):
            mail.employee = employees.get(mail.sender)
            mail.subject, mail.sender_name = (text and decoded(text) for text in (mail.subject, mail.sender_name))
            mail.attachments = mail.attachments and [Attachment(decoded(a.name), a.size) for a in mail.attachments]
        else:
            mail = Mail(mail.time, mail.sender, mail.recipients)  # all that the baselines take from it
        content = msgspec.msgpack.encode(mail)
        record_id, state = self._vault.digest(whole + content).hex(), self._vault.seal(content)
        return Event(record_id, b"", received, time=mail.time, queued=queued, whole=whole.hex(), state=state)

    def _read(self, messages: Sequence[Message]) -> Iterator[_Reading]:
        sound, records, unreadable = decode(messages, repair=True, most_keys=limits.EVENT_BYTES)  # a page has many
        for message, cause in unreadable:
            yield _Reading(message, ValueError(_QUOTED.sub("…", cause)))
        parts = [part for pair in zip(sound, records, strict=True) for part in _parts(*pair)]
        readings = self._reader.read([record for _, record in parts if isinstance(record, dict)])
        for message, record in parts:
            if not isinstance(record, dict):
                yield _Reading(message, record)
            elif _SEALED in record:
                next(readings)
                yield _Reading(message, self._unseal(record[_SEALED]))
            else:
                yield _Reading(message, *next(readings))

    def _unseal(self, text: object) -> Mail | ValueError:
        try:
            return Mail.open(self._vault, base64.b64decode(str(text)))
        except (ValueError, msgspec.DecodeError):
            return ValueError(f"{_SEALED} is damaged, or was encrypted by an installation with another key")


def sealed_record(sealed: bytes) -> Record:
    """An encrypted mail in the form that the parser reads."""
    return {_SEALED: base64.b64encode(sealed).decode()}


def _parts(message: Message, record: Record) -> Iterator[tuple[Message, Record | ValueError | None]]:
    """The record, or each record of a page behind a place of its own."""
    if (page := unfold(record)) is None:
        yield message, unwrap(record)
        return
    if not page:
        yield message, None
    if len(page) > 1 + len(message.text) // limits.PAGE_RECORD_BYTES:  # each would be a dead letter of its own
        yield message, ValueError(f"the page's {len(page):,} records are too short to be emails")
        return
    for number, member in enumerate(page, 1):
        sound = isinstance(member, dict)
        place, stamp = f"{message.place}, record {number}", f"{message.stamp}.{number}"
        part = Message(member if sound else b"", place, stamp, backfill=message.backfill)
        yield part, unwrap(member) if sound else ValueError("a record must be a JSON object")

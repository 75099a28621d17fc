"""Reads a record of any source into a `Mail`. The fields named here are the only ones that are ever read."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import orjson

from features.email.addresses import Boundary, addresses, display_name, mailbox
from features.email.mail import Attachment, Mail
from features.fields import ABSENT, TEXT_LENGTH, FieldReader
from records import limits
from records.messages import Record
from records.profile import Profile
from records.values import parse_number, parse_time, quote

T = TypeVar("T")


def _gmail(*names: str) -> tuple[str, ...]:
    return tuple(f"message_info.{name}" for name in names)


class _Fields(NamedTuple):
    """Each field's names in the plain form, message traces, Defender and Gmail. The first with a value counts."""

    id: Any = ("message_trace_id", "network_message_id", "id", "message_id", *_gmail("rfc2822_message_id"))
    time: Any = ()  # the profile's, since the file readers need them too
    sender: Any = ("sender", "from", "sender_address", "sender_from_address", *_gmail("source.from_header_address"))
    envelope_sender: Any = ("sender_mail_from_address", *_gmail("source.address"))
    gmail_user: Any = ("actor.email",)
    sender_name: Any = ("sender_name", "sender_display_name", *_gmail("source.from_header_displayname"))
    to: Any = ("to",)
    cc: Any = ("cc",)
    bcc: Any = ("bcc",)
    recipients: Any = ("recipient_address", "recipient_email_address", "recipient_status", "recipients", "recipient")
    destinations: Any = _gmail("destination")
    flat_destinations: Any = _gmail("flattened_destinations")
    subject: Any = ("subject", "message_subject", *_gmail("subject"))
    size: Any = ("size", "total_bytes", "email_size", *_gmail("payload_size"))
    attachment_count: Any = ("attachment_count", *_gmail("num_message_attachments"))
    attachment_names: Any = ("attachment_names", *_gmail("attachment"))
    file_name: Any = ("file_name",)
    file_size: Any = ("file_size",)
    gmail_event: Any = ("event_info.mail_event_type",)
    label: Any = ()


_PAGE_KEYS = ("value", "records", "items", "results", "Results", "d")
_DEFENDER_TABLES = ("EmailEvents", "EmailAttachmentInfo")
_GMAIL_DELIVERIES = {"0", "1", "2", "5", "6", "11"}  # the rest tell what a reader did with a message
_GMAIL_SENDINGS = {"1", "11"}
_NULL_SENDERS = ("<>", "mailer-daemon")
_BETWEEN_NAMES = re.compile(r"[;|\n]|,(?:(?<=\.\w\w,)|(?<=\.\w{3},)|(?<=\.\w{4},))")
_BETWEEN_QUOTED_NAMES = re.compile(r"""['"], ?['"]""")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*")
_LARGEST_COUNT = 1e15
_NOT_A_MAIL = "it has no sender and no time, so it is in none of the email formats"


def unfold(record: Record) -> list[Any] | None:
    """The records in a page of an API or a batch of an event hub, or None if this is not one."""
    if "sender" in record:
        return None
    for key in _PAGE_KEYS:
        if (inner := record.get(key)) is not None:
            if isinstance(inner, list):
                return inner
            if key == "d" and isinstance(inner, dict):
                return unfold(inner)
    return [] if record.get("kind") == "admin#reports#activities" else None


def unwrap(record: Record) -> Record | None:
    """The part of a record that tells of the email, or None for a record about something else."""
    if isinstance(inner := record.get("properties"), dict):
        return inner if str(record.get("category", "EmailEvents")).endswith(_DEFENDER_TABLES) else None
    if isinstance(inner := record.get("gmail") or record.get("parameters"), dict):
        return record | inner
    if record.get("kind") == "admin#reports#activity":
        events = record.get("events")
        event = events[0] if isinstance(events, list) and events else events
        inner = _parameters(event.get("parameters") if isinstance(event, dict) else None)
        return record | inner if any(name.startswith("message_info") for name in inner) else None
    return record


def _parameters(listed: Any) -> Record:
    """The Reports API's lists of names and typed values, as plain objects."""
    record: Record = {}
    for parameter in listed if isinstance(listed, list) else ():
        match parameter:
            case {"name": str(name), "messageValue": {"parameter": inner}}:
                record[name] = _parameters(inner)
            case {"name": str(name), "multiMessageValue": list(members)}:
                record[name] = [_parameters(m.get("parameter")) for m in members if isinstance(m, dict)]
            case {"name": str(name)}:
                record[name] = next((value for key, value in parameter.items() if key != "name"), None)
    return record


class MailReader:
    def __init__(self, profile: Profile, boundary: Boundary) -> None:
        self._source = profile.source
        self._boundary = boundary
        self._names = _Fields(time=profile.event.time, label=profile.label.field)
        self._reader = FieldReader((name for names in self._names for name in names), profile.source.missing)
        blank = self._reader.read([])
        self._text, self._scalar = blank.text, blank.scalar

    def read(self, records: Sequence[Record]) -> Iterator[tuple[Mail | ValueError | None, str | None]]:
        """For each record its mail, or its fault, or None if it is not of a delivery; and its label."""
        columns = self._reader.read(records)
        for fields in map(_Fields._make, zip(*map(columns.values, self._names), strict=True)):
            label = None if fields.label is ABSENT else self._text(fields.label)
            try:
                yield self._mail(fields), label
            except ValueError as error:
                yield error, None

    def _mail(self, fields: _Fields) -> Mail | None:
        gmail_event = "0" if fields.gmail_event is ABSENT else self._text(fields.gmail_event) or "0"
        if gmail_event not in _GMAIL_DELIVERIES:
            return None
        if fields.gmail_user is not ABSENT and not (self._text(fields.sender) or self._text(fields.envelope_sender)):
            # The Reports API can leave the sender out, and name only the user whose mailbox it happened in.
            if gmail_event not in _GMAIL_SENDINGS:
                return None
            fields = fields._replace(sender=fields.gmail_user)
        if fields.time is ABSENT and fields.sender is ABSENT:
            raise ValueError(_NOT_A_MAIL)
        written = fields.sender if isinstance(fields.sender, str) else self._text(fields.sender) or ""
        if (sender := self._sender(written, fields.envelope_sender)) is None:
            if (written.strip() or self._text(fields.envelope_sender) or "").lower() in _NULL_SENDERS:
                return None
            raise ValueError("the sender is not an address" if self._scalar(written) else "it has no sender")
        if (time := self._converted("time", fields.time, self._time)) is None:
            raise ValueError("it has no time")
        attachments = self._attachments(fields)
        recipients = self._recipients(fields)
        if not recipients and fields.file_name is ABSENT:
            raise ValueError("it has no recipient's address")
        subject = fields.subject
        return Mail(
            time,
            sender,
            recipients,
            None if fields.id is ABSENT else self._text(fields.id),
            (fields.sender_name is not ABSENT and self._text(fields.sender_name)) or display_name(written),
            " ".join(subject[: 2 * TEXT_LENGTH].split()) if isinstance(subject, str) else self._text(subject),
            self._count("size", fields.size) or None,  # a trace gives 0 when it does not know
            self._count("attachment_count", fields.attachment_count),
            attachments,
            fields.bcc is not ABSENT,
        )

    def _sender(self, written: str, envelope: Any) -> str | None:
        """A mailbox that forwards keeps the author in the header, and shows only in the envelope."""
        found = addresses(written[written.rfind("<") + 1 :])[:1]
        if isinstance(envelope, str):
            found += addresses(envelope)[:1]
        for address in found:
            if self._boundary.is_internal(address):
                return mailbox(address)
        return found[0] if found else None

    def _recipients(self, fields: _Fields) -> dict[str, str]:
        recipients: dict[str, str] = {}
        unsorted = fields.recipients if fields.destinations is ABSENT else fields.destinations
        lists = (fields.to, fields.cc, fields.bcc, unsorted, fields.flat_destinations)
        for header, value in zip(("to", "cc", "bcc", "", ""), lists, strict=True):
            if value is not ABSENT and value:
                for address in addresses(value if isinstance(value, str) else ",".join(_texts(value, "address"))):
                    recipients.setdefault(mailbox(address) if self._boundary.is_internal(address) else address, header)
        if len(recipients) > limits.EMAIL_RECIPIENTS:
            raise ValueError(f"it has more than the limit of {limits.EMAIL_RECIPIENTS:,} recipients")
        return recipients

    def _attachments(self, fields: _Fields) -> list[Attachment] | None:
        if fields.file_name is not ABSENT and (name := self._text(fields.file_name)):
            return [Attachment(name, self._count("file size", fields.file_size))]
        listed = fields.attachment_names
        if isinstance(listed, str):
            if self._scalar(listed) is None:  # beside an empty count, an empty cell says nothing
                return [] if fields.attachment_count is ABSENT else None
            listed = _split_names(listed.strip())
        if not isinstance(listed, list | dict):
            return None
        if not listed:
            return []
        names = dict.fromkeys(" ".join(name.split())[:TEXT_LENGTH] for name in _texts(listed, "file_name"))
        return [Attachment(name) for name in names if name][: limits.EMAIL_ATTACHMENTS]

    def _count(self, name: str, value: Any) -> float | None:
        number = float(value) if type(value) is int else self._converted(name, value, _whole_number)
        if number is not None and not 0 <= number < _LARGEST_COUNT:
            raise ValueError(f"the {name} is negative or too large")
        return number

    def _time(self, value: Any) -> float:
        return parse_time(value, self._source.timezone, self._source.date_order)

    def _converted(self, name: str, value: Any, convert: Callable[[Any], T]) -> T | None:
        """A cause never repeats the value: in a shifted row, any cell may hold a subject or a body."""
        if value is ABSENT or (scalar := self._scalar(value)) is None:
            return None
        try:
            return convert(scalar)
        except ValueError as error:
            cause = str(error)
            known = quote(scalar) in cause
            raise ValueError(f"the {name}{cause.partition(quote(scalar))[2] if known else ' is not valid'}") from None


def _whole_number(value: Any) -> float:
    """Bytes and files come whole, so a separator before three digits can only be grouping them."""
    grouped = isinstance(value, str) and _GROUPED.fullmatch(value)
    return parse_number(re.sub(r"\D", "", value) if grouped else value)


def _split_names(text: str) -> Any:
    if text.startswith('["') or text == "[]":
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            pass
    if text.startswith(("['", '["')) and text.endswith(("']", '"]')):  # a list as pandas writes it into a cell
        return _BETWEEN_QUOTED_NAMES.split(text[2:-2])
    return _BETWEEN_NAMES.split(text)


def _texts(value: Any, key: str) -> list[str]:
    """The texts in a list, or under `key` in each of its objects."""
    texts = []
    for member in value if isinstance(value, list) else [value]:
        if isinstance(text := member.get(key) if isinstance(member, dict) else member, str):
            texts.append(text)
    return texts

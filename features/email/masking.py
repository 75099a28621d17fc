"""An email as analysts see it: employees as pseudonyms, and their names masked wherever they occur."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache

import orjson

from features.email.addresses import ADDRESS, Boundary, mailbox
from features.email.mail import Mail
from features.email.vault import Vault
from features.email.wording import name_forms, name_parts, plain
from features.events import Event
from records.base import iso
from records.messages import Record

SENDER, COLLEAGUE = "[sender]", "[colleague]"

_LETTERS = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f])*")
_CASE_PARTS = re.compile(r"[A-Z]?[^A-Z]+|[A-Z]+(?![a-z])")
_SHORTEST_WORD = 2
_SHORTEST_INSIDE = 5
"""A shorter name is masked inside a longer word only in an address: Ann must not spoil "annual"."""
_SHORTEST_INSIDE_ADDRESS = 3

Names = tuple[tuple[str, ...], ...]


def sender_names(mail: Mail) -> Names:
    return name_parts(mail.sender, mail.sender_name, mail.employee and mail.employee.name)


def header_fields(mail: Mail, address: Callable[[str], str] = str, text: Callable[[str], str] = str) -> Record:
    """The plain form of what is known, with each address and each free text passed through a function."""
    fields: Record = {"time": iso(mail.time), "sender": address(mail.sender)}
    for recipient, header in mail.recipients.items():
        fields.setdefault(header or "to", []).append(address(recipient))
    if mail.subject is not None:
        fields["subject"] = text(mail.subject)
    if mail.size is not None:
        fields["size"] = int(mail.size)
    if mail.attachment_count is not None:
        fields["attachment_count"] = int(mail.attachment_count)
    if mail.attachments is not None:
        fields["attachment_names"] = [text(attachment.name) for attachment in mail.attachments]
    return fields


def shown_event(record: Event, mail: Mail, boundary: Boundary, vault: Vault) -> Event:
    """The email that `record` belongs to. Of internal mail, which nobody triages, only sender and time are shown."""
    sender, source_id = vault.pseudonym(mail.sender), mail.source_id
    outbound = not all(map(boundary.is_internal, mail.recipients))
    mask = _Mask(mail, boundary, vault)
    if source_id and "@" in source_id:  # some clients put their user's name in a Message-ID
        source_id = mask.words(source_id, _SHORTEST_INSIDE)
    fields = header_fields(mail, mask.address, mask.text) if outbound else {"time": iso(mail.time), "sender": sender}
    title = (fields.get("subject") or "(no subject)") if outbound else None
    event = Event(record.whole or record.id, orjson.dumps(fields), record.received, source_id, mail.time, title)
    event.entities, event.queued = {"sender": sender}, record.queued and outbound
    return event


class _Mask:
    """For one email."""

    def __init__(self, mail: Mail, boundary: Boundary, vault: Vault) -> None:
        self._boundary = boundary
        self._vault = vault
        self._own = _spellings(sender_names(mail))
        self._recipients = mail.recipients

    @cached_property
    def _colleagues(self) -> frozenset[str]:
        internal = filter(self._boundary.is_internal, self._recipients)
        return frozenset[str]().union(*(_spellings(name_parts(address)) for address in internal))

    def address(self, address: str) -> str:
        if self._boundary.is_internal(address):
            return self._vault.pseudonym(mailbox(address))
        name, dot, ending = address.rpartition(".")
        local, at, domain = (name or ending).rpartition("@")
        masked = self.words(local, _SHORTEST_INSIDE_ADDRESS) + at + self.words(domain, _SHORTEST_INSIDE)
        return masked + dot + ending if at and dot else self.words(address, _SHORTEST_INSIDE_ADDRESS)

    def text(self, text: str) -> str:
        pieces, end = [], 0
        for match in ADDRESS.finditer(text) if "@" in text else ():
            pieces += [self.words(text[end : match.start()], _SHORTEST_INSIDE), self.address(match[0].lower())]
            end = match.end()
        return "".join(pieces) + self.words(text[end:], _SHORTEST_INSIDE)

    def words(self, text: str, shortest_inside: int) -> str:
        letters = plain(text)
        if not self._colleagues and not any(spelling in letters for spelling in self._own):
            return text
        return _LETTERS.sub(lambda match: self._word(match[0], shortest_inside), text)

    def _word(self, word: str, shortest_inside: int) -> str:
        letters = plain(word)
        if letters in self._own:
            return SENDER
        if letters in self._colleagues:
            return COLLEAGUE
        if not word[1:].islower() and len(parts := _CASE_PARTS.findall(word)) > 1:
            masked = "".join(self._word(part, shortest_inside) for part in parts)
            if masked != word:
                return masked
        return SENDER if any(len(name) >= shortest_inside and name in letters for name in self._own) else word


@lru_cache(maxsize=8192)
def _spellings(names: Names) -> frozenset[str]:
    """Each word of a name, and its joined forms."""
    spellings = name_forms(names).union(*names)
    return frozenset(spelling for spelling in spellings if len(spelling) >= _SHORTEST_WORD)

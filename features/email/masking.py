"""An email as analysts see it: employees as pseudonyms, and their names masked wherever they occur."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse

import orjson

from features.email.addresses import ADDRESS, Boundary, mailbox
from features.email.mail import Mail
from features.email.vault import Vault
from features.email.wording import is_unspaced, name_forms, name_parts, plain
from features.events import Event
from records.base import iso
from records.messages import Record

SENDER, COLLEAGUE = "[sender]", "[colleague]"

_LETTERS = re.compile(r"\[(?:sender|colleague|erased)\]|[^\W\d_](?:[^\W\d_]|[\u0300-\u036f])*")
_CASE_PARTS = re.compile(r"[A-Z]?[^A-Z]+|[A-Z]+(?![a-z])")
_SHORTEST_WORD = 2
_SHORTEST_INSIDE = 5
"""A shorter name is masked inside a longer word only in an address: Ann must not spoil "annual"."""
_SHORTEST_INSIDE_ADDRESS = 3
_SHORTEST_ACCOUNT = 4
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_WRITTEN_OUT = re.compile(r"(?<=[aou])e|(?<=a)a")
_FEW = 256
"""More spellings than this, as a mailing to colleagues brings, are looked for only as whole words."""


@dataclass(slots=True)
class NameMask:
    spellings: frozenset[str]
    stand_in: str

    def text(self, text: str, shortest_inside: int = _SHORTEST_INSIDE) -> str:
        if len(self.spellings) <= _FEW and not any(map(plain(text).__contains__, self.spellings)):
            return text
        for account in sorted(filterfalse(str.isalpha, self.spellings), key=len, reverse=True)[:_FEW]:
            if account in text.lower():
                text = re.sub(rf"(?<!\d){re.escape(account)}(?!\d)", self.stand_in, text, flags=re.IGNORECASE)
        return _LETTERS.sub(lambda match: self._word(match[0], shortest_inside), text)

    def _word(self, word: str, shortest_inside: int) -> str:
        letters = plain(word)
        if word[0] == "[":
            return word
        if letters in self.spellings:
            return self.stand_in
        if not word[1:].islower() and len(parts := _CASE_PARTS.findall(word)) > 1:
            masked = "".join(self._word(part, shortest_inside) for part in parts)
            if masked != word:
                return masked
        few = self.spellings if len(self.spellings) <= _FEW else ()
        inside = any(name in letters and (len(name) >= shortest_inside or is_unspaced(name)) for name in few)
        return self.stand_in if inside else word


@lru_cache(maxsize=8192)
def spellings(address: str, *names: str | None) -> frozenset[str]:
    """Each word of a person's names and its joined forms, as Müller and as Mueller, and an account such as u1042."""
    parts = name_parts(address, *names, *(name.lower().translate(_UMLAUTS) for name in names if name))
    found = {spelling for spelling in name_forms(parts).union(*parts) if len(spelling) >= _SHORTEST_WORD}
    found |= {_WRITTEN_OUT.sub("", spelling) for spelling in found if len(spelling) >= _SHORTEST_INSIDE}
    if len(account := address.rpartition("@")[0]) >= _SHORTEST_ACCOUNT and any(map(str.isdigit, account)):
        found.add(account)
    return frozenset(found)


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
    internal = list(filter(boundary.is_internal, mail.recipients))
    outbound = len(internal) < len(mail.recipients)
    source_id, title = mail.source_id, None
    if source_id and "@" in source_id:  # some clients put their user's name in a Message-ID
        source_id = NameMask(spellings(*mail.sender_names), SENDER).text(source_id)
    if outbound:
        fields = _masked_fields(mail, internal, boundary, vault)
        title = fields.get("subject") or "(no subject)"
    else:
        fields = {"time": iso(mail.time), "sender": vault.pseudonym(mail.sender)}
    event = Event(record.whole or record.id, orjson.dumps(fields), record.received, source_id, mail.time, title)
    event.entities, event.queued = {"sender": fields["sender"]}, record.queued and outbound
    return event


def _masked_fields(mail: Mail, colleagues: list[str], boundary: Boundary, vault: Vault) -> Record:
    own = spellings(*mail.sender_names)
    others = frozenset[str]().union(*map(spellings, colleagues))
    texts = " ".join([mail.subject or "", *[file.name for file in mail.attachments or ()]])
    letters = plain(" ".join([texts, *mail.recipients.keys() - colleagues]))
    if "@" in texts or any(map(letters.__contains__, own | others if others else own)):
        mask = _MailMask(NameMask(own, SENDER), NameMask(others, COLLEAGUE), boundary, vault)
        return header_fields(mail, mask.address, mask.text)
    return header_fields(mail, lambda address: vault.pseudonym(address) if boundary.is_internal(address) else address)


@dataclass(slots=True)
class _MailMask:
    sender: NameMask
    colleagues: NameMask
    boundary: Boundary
    vault: Vault

    def address(self, address: str) -> str:
        """The sender's name goes from an outside address, but where the mail went stays readable."""
        if self.boundary.is_internal(address):
            return self.vault.pseudonym(mailbox(address))
        local, _, domain = address.rpartition("@")
        if not self.boundary.is_free_mail(domain):
            name, dot, ending = domain.rpartition(".")
            domain = self._names(name) + dot + ending
        return f"{self._names(local, _SHORTEST_INSIDE_ADDRESS)}@{domain}"

    def text(self, text: str) -> str:
        pieces, end = [], 0
        for match in ADDRESS.finditer(text):
            pieces += [self._names(text[end : match.start()]), self.address(match[0].lower())]
            end = match.end()
        return "".join(pieces) + self._names(text[end:])

    def _names(self, text: str, shortest_inside: int = _SHORTEST_INSIDE) -> str:
        return self.colleagues.text(self.sender.text(text, shortest_inside))

"""An email together with what the stream knew when it came: all that its features are made from."""

import msgspec

from features.email.mail import Mail, nameless
from features.email.vault import Vault
from records.erasure import scrub


class Contact(msgspec.Struct, array_like=True, gc=False):
    """An outside recipient, as known before this email."""

    days_known: float | None
    """Since the sender first wrote to them. None if this is the first time."""
    has_written: bool
    new_domain: bool
    domain_senders: float
    """Other employees who have written to the domain."""


class Case(msgspec.Struct, array_like=True, gc=False):
    """The past is fixed when it is first consulted, so that a late record is judged as if it had been on time."""

    mail: Mail
    moment: float
    """The time under which it is counted."""
    usual: list[tuple[float, float, float]]
    """For each measure: how many of the sender's emails had it, and the mean and spread to expect."""
    sent_that_day: int
    sent_privately_that_week: int
    contacts: dict[str, Contact] = {}
    internal_files: dict[str, bool] = {}
    """For each attachment, whether its name had been seen only in internal mail."""
    measures: list[float | None] = []
    """What it now adds to the sender's habits."""
    private: bool = False
    """It takes files to free mail."""
    revision: int = 0

    def without(self, person: str) -> "Case | None":
        """As `Mail.without`."""
        if (mail := self.mail.without(person)) is None or mail is self.mail:
            return mail and self
        contacts = {nameless(address) if address == person else address: c for address, c in self.contacts.items()}
        files = {scrub(name, person): internal for name, internal in self.internal_files.items()}
        return msgspec.structs.replace(self, mail=mail, contacts=contacts, internal_files=files)

    def seal(self, vault: Vault) -> bytes:
        return vault.seal(_ENCODER.encode(self))

    @staticmethod
    def open(vault: Vault, sealed: bytes) -> "Case":
        return _DECODER.decode(vault.open(sealed))


_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(Case)

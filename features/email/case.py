"""An email together with what the stream knew when it came: all that its features are made from."""

from collections.abc import Iterable

import msgspec

from features.email.mail import Mail
from features.email.vault import Sealable


class Contact(msgspec.Struct, array_like=True, gc=False):
    """An outside recipient, as known before this email."""

    days_known: float | None
    """Since the sender first wrote to them. None if this is the first time."""
    has_written: bool
    new_domain: bool
    domain_senders: float
    """Other employees who have written to the domain."""


class Standing(msgspec.Struct, array_like=True, gc=False):
    """The sender's past when the email's first record came, and what the email has added to it since."""

    usual: bytes = b""
    common: bytes = b""
    """The sender's habits and the organisation's, as `Habits` packs them."""
    sent_that_day: int = 0
    sent_privately_that_week: int = 0
    measures: list[float | None] = []
    outbound: bool = False
    private: bool = False
    """It takes files to free mail."""


class Case(Sealable):
    """The past is fixed when it is first consulted, so that a late record is judged as if it had been on time."""

    mail: Mail
    moment: float
    """The time under which it is counted."""
    contacts: dict[str, Contact] = {}
    internal_files: dict[str, bool] = {}
    """For each attachment, whether its name had been seen only in internal mail."""
    standing: Standing = msgspec.field(default_factory=Standing)
    revision: int = 0
    received: int = 0
    """When its latest record came, in milliseconds since 1970. Release 0.1 did not note it."""

    def joined(self, records: Iterable[Mail]) -> "Case":
        """Itself if the records add nothing. Otherwise a later revision, which shares its standing."""
        mail, revision = self.mail, self.revision
        for record in records:
            if (fuller := mail.joined(record)) != mail:
                mail, revision = fuller, revision + 1
        if revision == self.revision:
            return self
        return Case(mail, self.moment, dict(self.contacts), dict(self.internal_files), self.standing, revision)

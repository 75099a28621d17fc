"""An email together with what the stream knew when it came: all that its features are made from."""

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


class Case(Sealable):
    """The past is fixed when it is first consulted, so that a late record is judged as if it had been on time."""

    mail: Mail
    moment: float
    """The time under which it is counted."""
    usual: bytes
    common: bytes
    """The sender's habits and the organisation's, as `Habits` packs them."""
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

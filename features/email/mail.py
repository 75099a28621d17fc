"""The header fields that Nextlook keeps of an email. Nothing else ever leaves the parser."""

import msgspec

from features.email.vault import Sealable
from records import limits


class Employee(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What the directory says of a sender. Dates are seconds since 1970."""

    name: str | None = None
    role: str | None = None
    location: str | None = None
    status: str | None = None
    hired: float | None = None
    leaving: float | None = None


class Attachment(msgspec.Struct, array_like=True, frozen=True, gc=False):
    name: str
    size: float | None = None


class Mail(Sealable):
    """One record of an email, or all its records so far. None is what no record has told."""

    time: float
    sender: str
    recipients: dict[str, str]
    """Each address with its header: to, cc, bcc, or nothing if the source does not say."""
    source_id: str | None = None
    sender_name: str | None = None
    subject: str | None = None
    size: float | None = None
    attachment_count: float | None = None
    attachments: list[Attachment] | None = None
    lists_bcc: bool = False
    """The source tells blind copies apart, so that finding none means that there are none."""
    employee: Employee | None = None

    @property
    def sender_names(self) -> tuple[str, str | None, str | None]:
        """The address, the display name and the directory's name."""
        return self.sender, self.sender_name, self.employee.name if self.employee else None

    def joined(self, other: "Mail") -> "Mail":
        """This email with what another of its records adds. Joining the same record again changes nothing."""
        recipients = dict(self.recipients)
        for address, header in other.recipients.items():
            if address in recipients or len(recipients) < limits.EMAIL_RECIPIENTS:
                recipients[address] = recipients.get(address) or header
        attachments = self.attachments if other.attachments is None else [*(self.attachments or ()), *other.attachments]
        return Mail(
            min(self.time, other.time),
            self.sender,
            recipients,
            self.source_id or other.source_id,
            self.sender_name or other.sender_name,
            other.subject if self.subject is None else self.subject or other.subject or "",
            _larger(self.size, other.size),
            _larger(self.attachment_count, other.attachment_count),
            attachments and list(dict.fromkeys(attachments))[: limits.EMAIL_ATTACHMENTS],
            self.lists_bcc or other.lists_bcc,
            self.employee or other.employee,
        )


def _larger(one: float | None, other: float | None) -> float | None:
    return other if one is None or (other is not None and other > one) else one

"""An email less an erased person. What they sent goes; what others sent stays, without them."""

from functools import partial

from msgspec.structs import replace

from features.email.addresses import Boundary, domain_of, mailbox
from features.email.case import Case
from features.email.mail import Attachment, Mail
from features.email.masking import NameMask, shown_event, spellings
from features.email.vault import Vault
from features.events import Event
from records.erasure import ERASED, Names, scrub


def event_without(boundary: Boundary, vault: Vault, event: Event, names: Names) -> Event | None:
    """For a record or a whole email."""
    assert event.state
    if event.whole:
        mail = Mail.open(vault, event.state)
        if (kept := _mail_without(mail, names)) is None:
            return None
        return event if kept == mail else replace(event, state=kept.seal(vault))
    case = Case.open(vault, event.state)
    if (rest := case_without(case, names)) is None:
        return None
    if rest == case:
        return event
    shown = shown_event(event, rest.mail, boundary, vault)
    return replace(event, state=rest.seal(vault), raw=shown.raw, title=shown.title)


def case_without(case: Case, names: Names) -> Case | None:
    if (mail := _mail_without(case.mail, names)) is None:
        return None
    contacts = {_address(address, names): contact for address, contact in case.contacts.items()}
    files = {_text(case.mail, names, file): internal for file, internal in case.internal_files.items()}
    return replace(case, mail=mail, contacts=contacts, internal_files=files)


def _mail_without(mail: Mail, names: Names) -> Mail | None:
    if mailbox(mail.sender) in names:
        return None
    text = partial(_text, mail, names)
    return replace(
        mail,
        recipients={_address(address, names): header for address, header in mail.recipients.items()},
        subject=mail.subject and text(mail.subject),
        attachments=mail.attachments and [Attachment(text(file.name), file.size) for file in mail.attachments],
    )


def _address(address: str, names: Names) -> str:
    """The domain stays, so that the email is still outbound or internal."""
    return f"erased@{domain_of(address)}" if mailbox(address) in names else address


def _text(mail: Mail, names: Names, text: str) -> str:
    """In an email to the person, even a part of their name is theirs."""
    text = scrub(text, names)
    for address in set(map(mailbox, mail.recipients)).intersection(names):
        text = NameMask(spellings(address), ERASED).text(text)
    return text

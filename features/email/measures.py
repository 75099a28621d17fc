"""An email's features. records/builtin/email.toml says what each means."""

import math
import re
from datetime import datetime

from features.email.addresses import Boundary, domain_of
from features.email.case import Case
from features.email.habits import Usual
from features.email.mail import Mail
from features.email.masking import sender_names
from features.email.wording import Terms, name_similarity
from records.settings.email import EmailSettings

Values = dict[str, float | str | None]

DAY = 86_400
MEASURES = (
    "size", "attachment_count", "external_recipients", "subject_terms", "file_terms", "off_hours",
    "free_mail_recipients", "new_recipients", "name_similarity",
)  # fmt: skip
"""The features that are also compared with the sender's habits, on a logarithmic scale."""

_COMPARED = tuple(f"{name}_vs_usual" for name in MEASURES)
_FREE_MAIL = MEASURES.index("free_mail_recipients")
_WORKING_HOURS = (7, 19)
_BORROWED_EMAILS = 4
"""The organisation's habits count as this many of the sender's emails, so that a newcomer has something to go by."""
_LEAST_VARIANCE = 0.02
"""Or anything at all would be infinitely far from a habit that has never varied."""
_MIDDLING_SURPRISE = 6.0
_REPLY = re.compile(r"\s*(re|aw|sv|antw|odp)\s*:", re.IGNORECASE)
_FORWARD = re.compile(r"\s*(fwd?|wg|tr|rv|enc)\s*:", re.IGNORECASE)
_ARCHIVES = (".zip", ".7z", ".rar", ".gz", ".tgz", ".tar", ".xz", ".bz2", ".iso", ".gpg", ".pgp", ".enc", ".kdbx")
_DATA_FILES = (
    ".csv",
    ".tsv",
    ".xls",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".ods",
    ".sql",
    ".db",
    ".mdb",
    ".accdb",
    ".pst",
    ".bak",
)


def expected(own: Usual, everyone: Usual) -> list[tuple[float, float, float]]:
    """For each measure: the sender's count, and the mean and spread of their emails and some borrowed ones."""
    blended = []
    for (count, mean, variance), (_, common_mean, common_variance) in zip(own, everyone, strict=True):
        share = count / (count + _BORROWED_EMAILS)
        apart = mean - common_mean
        mixed = share * variance + (1 - share) * (common_variance + share * apart * apart)
        blended.append((count, common_mean + share * apart, math.sqrt(mixed + _LEAST_VARIANCE)))
    return blended


class Measurer:
    def __init__(self, settings: EmailSettings, boundary: Boundary) -> None:
        self._zone = settings.timezone
        self._terms = Terms(settings.sensitive_terms)
        self._boundary = boundary

    def measure(self, case: Case) -> Values:
        """The features that need no habits. Internal mail has none about outside recipients."""
        mail = case.mail
        local = datetime.fromtimestamp(mail.time, self._zone)
        weekend = local.weekday() >= 5
        values = self._content(mail) | {
            "hour": round(local.hour + local.minute / 60, 2),
            "weekend": weekend,
            "off_hours": weekend or not _WORKING_HOURS[0] <= local.hour < _WORKING_HOURS[1],
        }
        return values | self._recipients(case) if case.contacts else values

    def _content(self, mail: Mail) -> Values:
        values: Values = {"size": mail.size}
        if (subject := mail.subject) is not None:
            values["subject_terms"] = self._terms.count(subject)
            values["subject_length"] = len(subject)
            values["reply"] = _REPLY.match(subject) is not None
            values["forward"] = _FORWARD.match(subject) is not None
        files, count = mail.attachments, mail.attachment_count
        if files is not None:
            count = max(count or 0, len(files))
        values["attachment_count"] = count
        if count == 0:
            values |= {"file_terms": 0, "archives": 0, "data_files": 0, "attachment_bytes": 0}
        elif files:
            names = [file.name.lower() for file in files]
            sizes = [file.size for file in files if file.size is not None]
            values["file_terms"] = self._terms.count(" x ".join(file.name for file in files))
            values["archives"] = sum(name.endswith(_ARCHIVES) for name in names)
            values["data_files"] = sum(name.endswith(_DATA_FILES) for name in names)
            values["attachment_bytes"] = sum(sizes) if sizes else None
        return values

    def _recipients(self, case: Case) -> Values:
        mail, contacts = case.mail, case.contacts
        names = sender_names(mail)
        domains = {domain_of(address): contact for address, contact in contacts.items()}
        return {
            "external_recipients": len(contacts),
            "internal_recipients": len(mail.recipients) - len(contacts),
            "external_domains": len(domains),
            "blind_copies": sum(mail.recipients[a] == "bcc" for a in contacts) if mail.lists_bcc else None,
            "free_mail_recipients": sum(self._boundary.is_free_mail(domain_of(address)) for address in contacts),
            "name_similarity": round(max(name_similarity(names, address) for address in contacts), 3),
            "new_recipients": sum(contact.days_known is None for contact in contacts.values()),
            "new_domains": len({domain_of(address) for address, contact in contacts.items() if contact.new_domain}),
            "silent_recipients": sum(not contact.has_written for contact in contacts.values()),
            "days_known": min(contact.days_known or 0 for contact in contacts.values()),
            "domain_senders": min(contact.domain_senders for contact in domains.values()),
        }


def habit_measures(values: Values) -> list[float | None]:
    return [math.log1p(value) if isinstance(value := values.get(name), int | float) else None for name in MEASURES]


def against_history(case: Case, values: Values) -> Values:
    """The features that compare an outbound email with its sender's past and with the directory."""
    history: Values = {
        "earlier_emails": round(max(count for count, _, _ in case.usual)),
        "sent_that_day": case.sent_that_day,
        "sent_privately_that_week": case.sent_privately_that_week,
        "internal_files": None if values.get("file_terms") is None else sum(case.internal_files.values()),
    }
    surprise = 0.0
    for name, value, (count, mean, spread) in zip(_COMPARED, case.measures, case.usual, strict=True):
        if value is not None:
            deviations = (value - mean) / spread
            history[name] = round(deviations, 3) if count else None
            if deviations > 0:  # no one measure can outweigh several together
                surprise += math.log1p(deviations * deviations)
    history["novelty"] = round(surprise / (surprise + _MIDDLING_SURPRISE), 4)
    count, mean, _ = case.usual[_FREE_MAIL]
    history["usual_free_mail"] = round(math.expm1(mean), 3) if count else None
    if employee := case.mail.employee:
        time = case.mail.time
        history |= {"role": employee.role, "location": employee.location, "status": employee.status}
        history["days_employed"] = None if employee.hired is None else (time - employee.hired) // DAY
        history["days_to_leaving"] = None if employee.leaving is None else -((time - employee.leaving) // DAY)
    return history

"""An email's features. records/builtin/email.toml says what each means."""

import math
import re
from datetime import datetime
from typing import Any

from features.email.addresses import Boundary, domain_of
from features.email.case import Case
from features.email.mail import Employee, Mail
from features.email.wording import Terms, name_parts, name_similarity
from records.settings.email import EmailSettings

Values = dict[str, Any]
"""Features by name: numbers, truth values and words. One that is None or left out is unknown."""

DAY = 86_400
MEASURES = (
    "size", "attachment_count", "external_recipients", "subject_terms", "file_terms", "off_hours",
    "free_mail_recipients", "new_recipients", "name_similarity",
)  # fmt: skip
"""The features that are also compared with the sender's habits, on a logarithmic scale."""

_WORKING_HOURS = (7, 19)
_REPLY = re.compile(r"\s*(re|aw|sv|antw|odp)\s*:", re.IGNORECASE)
_FORWARD = re.compile(r"\s*(fwd?|wg|tr|rv|enc)\s*:", re.IGNORECASE)
_ARCHIVES = {"zip", "7z", "rar", "gz", "tgz", "tar", "xz", "bz2", "iso", "gpg", "pgp", "enc", "kdbx"}
_DATA_FILES = {"csv", "tsv", "xls", "xlsx", "xlsm", "xlsb", "ods", "sql", "db", "mdb", "accdb", "pst", "bak"}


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
        values = self._content(mail)
        values["hour"] = (60 * local.hour + local.minute) * 100 // 60 / 100
        values["weekend"] = weekend
        values["off_hours"] = weekend or not _WORKING_HOURS[0] <= local.hour < _WORKING_HOURS[1]
        if case.contacts:
            values |= self._recipients(case)
            values["internal_files"] = sum(case.internal_files.values()) if "file_terms" in values else None
            if mail.employee:
                values |= _employment(mail.employee, mail.time)
        return values

    def _content(self, mail: Mail) -> Values:
        values: Values = {"size": mail.size}
        if (subject := mail.subject) is not None:
            values["subject_terms"] = len(self._terms.found(subject))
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
            terms: set[str] = set()
            archives = data_files = 0
            for file in files:
                terms |= self._terms.found(file.name)
                ending = file.name.rpartition(".")[2].lower()
                archives += ending in _ARCHIVES
                data_files += ending in _DATA_FILES
                if file.size is not None:
                    values["attachment_bytes"] = values.get("attachment_bytes", 0) + file.size
            values |= {"file_terms": len(terms), "archives": archives, "data_files": data_files}
        return values

    def _recipients(self, case: Case) -> Values:
        mail, contacts = case.mail, case.contacts
        names = name_parts(*mail.sender_names)
        domains, new_domains = set(), set()
        blind = free = new = silent = 0
        similarity, days_known, domain_senders = 0.0, math.inf, math.inf
        for address, contact in contacts.items():
            domains.add(domain := domain_of(address))
            if contact.new_domain:
                new_domains.add(domain)
            blind += mail.recipients[address] == "bcc"
            free += self._boundary.is_free_mail(domain)
            new += contact.days_known is None
            silent += not contact.has_written
            similarity = max(similarity, name_similarity(names, address))
            days_known = min(days_known, contact.days_known or 0)
            domain_senders = min(domain_senders, contact.domain_senders)
        return {
            "external_recipients": len(contacts),
            "internal_recipients": len(mail.recipients) - len(contacts),
            "external_domains": len(domains),
            "blind_copies": blind if mail.lists_bcc else None,
            "free_mail_recipients": free,
            "name_similarity": similarity,
            "new_recipients": new,
            "new_domains": len(new_domains),
            "silent_recipients": silent,
            "days_known": days_known,
            "domain_senders": domain_senders,
        }


def habit_measures(values: Values) -> list[float | None]:
    return [None if value is None else math.log1p(value) for value in map(values.get, MEASURES)]


def _employment(employee: Employee, time: float) -> Values:
    return {
        "role": employee.role,
        "location": employee.location,
        "status": employee.status,
        "days_employed": None if employee.hired is None else (time - employee.hired) // DAY,
        "days_to_leaving": None if employee.leaving is None else math.ceil((employee.leaving - time) / DAY),
    }

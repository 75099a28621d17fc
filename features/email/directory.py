"""The optional table of employees."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

from features.email.addresses import addresses, mailbox
from features.email.mail import Employee
from features.fields import FieldReader
from records.errors import NextlookError
from records.messages import Record
from records.profile import Source
from records.values import DateOrder, date_orders, parse_time, quote

_ADDRESS = (
    "email", "e-mail", "email_address", "e-mail_address", "work_email", "mail", "primary_email", "primary_smtp_address",
    "email_address_[required]", "user_principal_name",
)  # fmt: skip
_NAMES = (
    ("name", "display_name", "full_name", "employee_name"),
    ("first_name", "given_name", "first_name_[required]"),
    ("last_name", "surname", "family_name", "last_name_[required]"),
)
_WORDS = (("role", "job_title", "title"), ("location", "office_location", "office"), ("status", "employment_status"))
_DATES = (
    ("hire_date", "hired", "hired_date", "start_date", "employee_hire_date"),
    ("leaving_date", "leave_date", "end_date", "termination_date", "employee_leave_date_time"),
)
_NO_DATE = re.compile(r"(?:\d\d?[./-]\d\d?[./-])?(?:0000|0001|1601|9999)(?:\b|1231)|(?:0+|2958465)$")
"""How personnel systems and Active Directory write that there is none."""


def read_directory(rows: Iterable[tuple[str, Record]], source: Source, zone: ZoneInfo) -> dict[str, Employee]:
    """Employees by address, from rows behind their places. A row may list several addresses."""
    listed = list(rows)
    others = (*_NAMES, *_WORDS, *_DATES)
    columns = FieldReader(chain(["address"], _ADDRESS, *others), source.missing).read([row for _, row in listed])
    fields = (_ADDRESS if columns.has(_ADDRESS) else ("address",), *others)  # beside an email, it is a street
    if listed and not columns.has(fields[0]):
        raise NextlookError(f"{listed[0][0]}: the directory needs a column named address or email")
    order = source.date_order or _date_order([text for names in _DATES for text in columns.texts(names) if text])
    employees = {}
    for (place, _), written, name, first, last, *rest in zip(listed, *map(columns.texts, fields), strict=True):
        role, location, status = (word and " ".join(word.casefold().split()) for word in rest[: len(_WORDS)])
        try:
            hired, leaving = (_date(text, zone, order) if text else None for text in rest[len(_WORDS) :])
        except ValueError as error:
            raise NextlookError(f"{place}: {error}") from None
        if written and not addresses(written):
            raise NextlookError(f"{place}: {quote(written)} is not an address")
        name = name or " ".join(filter(None, (first, last))) or None
        for address in addresses(written or ""):
            employees[mailbox(address)] = Employee(name, role, location, status, hired, leaving)
    return employees


def _date(text: str, zone: ZoneInfo, order: DateOrder | None) -> float | None:
    if _NO_DATE.match(text):
        return None
    if len(text) == 5 and text.isdecimal():  # a spreadsheet's count of days
        text = (date(1899, 12, 30) + timedelta(days=int(text))).isoformat()
    return parse_time(text, zone, order)


def _date_order(dates: Sequence[str]) -> DateOrder | None:
    """One date that can be read in only one order settles it for all."""
    return next((orders[0] for orders in map(date_orders, dates) if len(orders) == 1), None)

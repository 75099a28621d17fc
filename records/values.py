"""Numbers and times, however a source spells them. What could be read in two ways is refused, never guessed."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from math import isfinite
from typing import Literal
from unicodedata import normalize
from zoneinfo import ZoneInfo

from dateutil import parser

DateOrder = Literal["dmy", "mdy"]

TRUTHS = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}
HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,32}")
GROUP_MARKS = " \u00a0\u2009\u202f'\u2019"
"""Between thousands, these mean the same in every country."""
TYPED = re.compile(rf"[-+]?\d{{1,3}}(?:[{GROUP_MARKS}]?\d{{3}}){{0,8}}(?:\.\d+)?")

DAY_AND_MONTH = re.compile(
    r"\s*(?:[A-Za-z]{2,9}\.?,? )?(?P<clock>\d\d?:[\d:.]{2,15}(?: ?[AaPp][Mm])?,? )?"  # a weekday or the time may lead
    r"(?P<first>\d\d?)(?P<mark>[./-]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)(?!\d)"
)
CLEAR_MONTH = re.compile(r"^\d{4}[./-]\d|^\d{8}|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
CLOCK = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?),? (\d\d?):(\d\d)(?::(\d\d))?(?: ?([AaPp])[Mm])?")
DOTNET = re.compile(r"\\?/Date\((-?\d{1,15})(?:[+-]\d{4})?\)\\?/")  # the count is in UTC, whatever the offset says
APACHE = re.compile(r"^\[?(\d\d/[A-Za-z]{3}/\d{4}):(.*?)\]?$")
NAMED_OFFSET = re.compile(r"\b(?:GMT|UTC) ?(?=[+-]\d)")  # dateutil would turn the sign of GMT+1 round, as POSIX does
COMMENT = re.compile(r"(?:(?<=[+-]\d{4})|(?<=[+-]\d\d:\d\d)|(?<=GMT|UTC)) \([^()]*\)$")  # elsewhere it is the zone
BRACKETED = re.compile(r"\(([^()]*)\)$")
MAIL_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # RFC 2822
LONGEST_TIME = 100
LAST_SECOND = 253_370_764_800  # the start of the year 9999
FIRST_SECOND = -2_208_988_800  # 1900


def quote(value: object) -> str:
    """A value as an error message shows it: short, and with no control characters."""
    text = repr(value[:61] if isinstance(value, str) else value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def parse_number(value: object) -> float:
    """A finite number from a number, a truth value, or the text of either. Hexadecimal counts: ports come that way."""
    if not isinstance(value, str | int | float):
        raise ValueError(f"{quote(value)} is not a number")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError("the number is too large") from None
    except ValueError:
        text = normalize("NFKC", str(value)).strip().lower()
        if text in TRUTHS:
            return TRUTHS[text]
        if HEXADECIMAL.fullmatch(text):
            return float(int(text, 16))
        if TYPED.fullmatch(text):
            return float(re.sub(f"[{GROUP_MARKS}]", "", text))
        raise ValueError(f"{quote(value)} is not a number") from None
    if not isfinite(number):
        raise ValueError(f"{quote(value)} is not a finite number")
    return number


def parse_time(value: object, zone: ZoneInfo, date_order: DateOrder | None = None) -> float:
    """Seconds since 1970. `zone` is for times that name none, and `date_order` for dates such as 01/02/2024."""
    if isinstance(value, str) and len(value) <= LONGEST_TIME:
        seconds = _from_text(value.strip(), zone, date_order)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = _from_epoch(value)
    else:
        raise ValueError(f"{quote(value)} is not a time")
    if not FIRST_SECOND <= seconds < LAST_SECOND:
        raise ValueError(f"{quote(value)} is not a time between the years 1900 and 9998")
    return seconds


def date_orders(text: str) -> tuple[DateOrder, ...]:
    """The orders in which `text` can be read, or none if the order makes no difference to it."""
    if not (match := DAY_AND_MONTH.match(text)):
        return ()
    first, second = int(match["first"]), int(match["second"])
    if first == second or min(first, second) > 12 or not first or not second:
        return ()
    return ("dmy",) if first > 12 else ("mdy",) if second > 12 else ("dmy", "mdy")


def year_first(text: str, date_order: DateOrder | None) -> str:
    """`15/1/24 10:22` as `2024-01-15 10:22`. Text that does not start with a day and a month stays as it is."""
    if not (match := DAY_AND_MONTH.match(text)):
        return text
    orders = date_orders(text)
    if len(orders) == 2 and not date_order:
        fix = 'set date_order to "dmy" or "mdy" under [source] in the profile'
        raise ValueError(f"{quote(text)} is ambiguous, as the day or the month could come first: {fix}")
    if date_order and orders and date_order not in orders:
        raise ValueError(f"{quote(text)} is not a date in the order {date_order}")
    day, month, year = match.group("first", "second", "year")
    if "mdy" in ((date_order,) if date_order else orders):
        day, month = month, day
    if not 1 <= int(month) <= 12:
        raise ValueError(f"{quote(text)} is not a time")
    century = "" if len(year) == 4 else "19" if year >= "69" else "20"
    clock = f" {match['clock'].rstrip(', ')}" if match["clock"] else ""
    return f"{century}{year}-{month:0>2}-{day:0>2}{clock}{text[match.end() :]}"


def _from_epoch(count: float) -> float:
    """The size tells the unit: seconds up to the year 5138, and each finer unit from 1973 on."""
    for unit in (1, 10**3, 10**6, 10**9):
        if abs(count) < 10**11 * unit:
            return count / unit
    return LAST_SECOND


def _from_text(text: str, zone: ZoneInfo, date_order: DateOrder | None) -> float:
    if text[4:5] != "-" and text[-1:].isdecimal():
        if text.isdecimal() and len(text) in (8, 14) and text.startswith(("19", "20")):
            text = f"{text[:8]}T{text[8:] or '00'}"
        else:
            try:
                return _from_epoch(int(text) if text.isdecimal() else parse_number(text))
            except ValueError:
                pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if match := DOTNET.fullmatch(text):
            return int(match[1]) / 1000
        moment = _from_words(text, zone, date_order)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _from_words(text: str, zone: ZoneInfo, date_order: DateOrder | None) -> datetime:
    plain = APACHE.sub(r"\1 \2", " ".join(text.replace(" @ ", " ").split()))
    plain = year_first(NAMED_OFFSET.sub("", BRACKETED.sub(r"\1", COMMENT.sub("", plain))), date_order)
    if match := CLOCK.fullmatch(plain):  # dateutil would take thirty times as long
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
        with suppress(ValueError):
            if not match[7] or 1 <= hour <= 12:
                hour = hour % 12 + 12 * (match[7] in "Pp") if match[7] else hour
                return datetime(year, month, day, hour, minute, second, tzinfo=zone)

    def named_zone(name: str | None, offset: int | None) -> tzinfo:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name is None or name in {datetime(2024, month, 1, tzinfo=zone).tzname() for month in (1, 7)}:
            return zone
        if name in MAIL_ZONES:
            return timezone(timedelta(hours=MAIL_ZONES[name]))
        raise LookupError(name)

    try:
        # dateutil fills what is missing from a default, so two defaults agree only if nothing is missing.
        one, other = (
            parser.parse(plain, default=datetime(year, month, month), tzinfos=named_zone)  # noqa: DTZ001
            for year, month in ((2000, 1), (2004, 3))
        )
    except (ValueError, ArithmeticError):
        raise ValueError(f"{quote(text)} is not a time") from None
    except LookupError as error:
        raise ValueError(f"{quote(text)} names the zone {error}: set timezone under [source] in the profile") from None
    if one != other:
        raise ValueError(f"{quote(text)} lacks its year, month or day")
    if not CLEAR_MONTH.search(plain):
        raise ValueError(f"{quote(text)} is not a time whose month is clear: write the date as 2024-01-31")
    return one

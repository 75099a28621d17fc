from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from math import isfinite
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from records.values import parse_number, parse_time

ZULU, BERLIN = ZoneInfo("UTC"), ZoneInfo("Europe/Berlin")
MOMENT = datetime(2024, 1, 15, 22, 22, 33, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "number"),
    [(3, 3), (True, 1), (" 1.5e3 ", 1500), ("0xc0a8", 49320), ("FALSE", 0), ("T", 1), ("12\u202f345.5", 12345.5)],
)
def test_numbers(value, number):
    assert parse_number(value) == number


@pytest.mark.parametrize("value", ["1,234", "about 3", "12 34", "inf", "1e999", 10**400, "#DIV/0!", None, [1], ""])
def test_what_is_not_a_number_is_refused(value):
    with pytest.raises(ValueError, match="number"):
        parse_number(value)


@pytest.mark.parametrize(
    "value",
    [
        1705357353,
        1705357353000,
        "1705357353000000",
        "1705357353000000000",
        "1.705357353e9",
        "1\u00a0705\u00a0357\u00a0353",
        "2024-01-15T22:22:33.0000000Z",
        "2024-01-15T16:22:33-0600",
        "2024-01-16 03:52:33+05:30",
        "2024-01-15 22:22:33 UTC",
        "2024-01-15 23:22:33 GMT+1",
        "2024/01/15 22:22:33",
        "20240115222233",
        "Mon, 15 Jan 2024 14:22:33 -0800 (PST)",
        "Mon, 15 Jan 2024 17:22:33 EST",
        "Mon, 15 Jan 2024 17:22:33 (EST)",
        "Jan 15, 2024 11:22:33 PM (UTC+01:00)",
        "Mon Jan 15 2024 23:22:33 GMT+0100 (Central European Standard Time)",
        "/Date(1705357353000)/",
        "1/15/2024 10:22:33 PM",
        "1/15/24, 10:22:33\u202fpm",
        "15.01.2024 22:22:33",
        "15-Jan-24 22:22:33",
        "Jan 15, 2024 @ 22:22:33.000",
        "Monday, January 15th, 2024 10:22:33 PM",
        "15/Jan/2024:23:22:33 +0100",
    ],
)
def test_spellings_of_one_moment(value):
    assert parse_time(value, ZULU, None) == MOMENT


@pytest.mark.parametrize(
    "value", ["2024-01-15 23:22:33", "15/1/2024 23:22:33", "15 Jan 2024 23:22:33 CET", "2024-01-15T22:22:33Z"]
)
def test_the_zone_is_for_times_that_give_no_offset(value):
    assert parse_time(value, BERLIN, None) == MOMENT


@pytest.mark.parametrize(
    "value", ["01/02/2024", "1.2.24 00:00", "Thu 01/02/2024", "00:00 01-02-2024", "Thursday, 1/2/2024 12:00 AM"]
)
def test_day_and_month_are_never_guessed(value):
    with pytest.raises(ValueError, match=r"ambiguous.*date_order"):
        parse_time(value, ZULU, None)
    assert parse_time(value, ZULU, "dmy") == datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert parse_time(value, ZULU, "mdy") == datetime(2024, 1, 2, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("Jan 21 00:02:27", "lacks its year"),
        ("10:22", "lacks its year"),
        ("March 2024", "lacks its year, month or day"),
        ("15 Jan 2024 10:00 IST", "set timezone"),
        ("15/01/2024", "not a date in the order mdy"),
        ("02/30/2024", "not a time"),
        ("2024-13-01", "not a time"),
        ("01 02 2024", "not a time"),
        ("nan", "not a time"),
        (10**400, "not a time"),
        (True, "not a time"),
    ],
)
def test_times_that_are_refused(value, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(value, ZULU, "mdy")


@given(st.integers(10**9, 3 * 10**9), st.integers(-48, 56))
def test_any_moment_survives_any_spelling(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    clock = moment.astimezone(UTC).strftime("%m/%d/%Y %I:%M:%S %p")
    spellings = [moment.isoformat(), format_datetime(moment), clock, seconds * 1000]
    assert {parse_time(text, ZULU, "mdy") for text in spellings} == {seconds}


PIECES = ["2024", "01", "15", "9" * 12, *"-/.:+TZ (,e²٣\0", "Jan", "PM", "UTC", "GMT", "h", "nan", "inf"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.floats() | st.integers())
def test_anything_gives_a_finite_value_or_a_plain_error(value):
    for parse in (parse_number, lambda value: parse_time(value, BERLIN, None)):
        try:
            outcome = parse(value)
        except ValueError as error:
            outcome = str(error)
        assert outcome.startswith(("'", '"', repr(value)[:9], "the")) if isinstance(outcome, str) else isfinite(outcome)

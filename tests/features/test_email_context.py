import math
import random
import statistics

import numpy as np
import pytest

from features.email import contacts, habits
from features.email.directory import read_directory
from features.email.mail import Employee
from features.email.wording import Terms, name_parts, name_similarity
from records import limits
from records.errors import NextlookError
from records.settings.email import EmailSettings
from studies.mail_features import company_feed
from studies.simulated_mail import Company
from tests.support.mail import DAY, PROFILE, RECEIVED, SENDER, emails, features, feed, mail, messages, trace

HOUR = 3600


def same(one, other):
    assert [(e.id, e.raw, e.revision) for e in one.items] == [(e.id, e.raw, e.revision) for e in other.items]
    np.testing.assert_array_equal(one.table.numbers, other.table.numbers)
    assert one.table.words == other.table.words


@pytest.fixture(scope="module")
def scattered():
    """A company's feed and its message trace, in which each record is up to 40 places late."""
    company, draw = Company(seed=3, senders=8), random.Random(0)
    records = [record for email in company.mail(300, rate=0.05) for record in trace(email)]
    order = sorted(range(len(records)), key=lambda place: place + draw.uniform(0, 40))
    return company_feed(company), [records[place] for place in order]


def test_the_profile_lists_exactly_what_is_computed():
    directory = read_directory(
        [("", Company(senders=1).directory()[0] | {"address": SENDER, "leaving_date": "2026-02-01"})],
        PROFILE.source,
        EmailSettings().timezone,
    )
    full = mail(1, subject="x", size=9, bcc="", attachment_count=0)
    assert None not in features([full, full | {"id": "m-2"}], feed(directory)).values()


@pytest.mark.parametrize("size", [1, 7, 100])
def test_results_do_not_depend_on_batches(scattered, size):
    using, records = scattered
    whole = emails(records, using)
    assert len(whole) == 300
    assert any(event.revision for event in whole.items)
    same(emails(records, using, size=size), whole)


def test_results_do_not_depend_on_restarts(scattered):
    using, records = scattered

    class Restarting:
        state = using.new_context().snapshot()

        def derive(self, events):
            context = using.new_context()
            context.restore(self.state)
            derived, self.state = context.derive(events), context.snapshot()
            return derived

    same(emails(records, using, Restarting(), size=37), emails(records, using))


def test_emails_come_out_once_in_the_order_of_their_first_records(scattered):
    using, records = scattered
    order = list(dict.fromkeys(record["MessageTraceId"] for record in records))
    found = [event.source_id for event in emails(records, using, size=50).items]
    assert found == sorted(set(found), key=order.index)


def test_a_late_record_counts_as_if_it_had_been_on_time():
    first, late = trace(mail(1, to=["colleague@example.com", "me@gmail.com"], size=5000))
    between = [mail(n, n * HOUR, size=100 * n) for n in range(2, 5)]
    last = mail(9, DAY / 2, size=700)
    on_time, delayed = emails([first, late, *between, last]), emails([first, *between, late, late, last], size=1)
    np.testing.assert_array_equal(delayed.table.numbers[0], on_time.table.numbers[0])
    for name in ("earlier_emails", "sent_that_day", "usual_free_mail"):
        assert delayed.table.column(name)[-1] == on_time.table.column(name)[-1]
    assert delayed.table.column("earlier_emails")[-1] == 4


def test_a_measure_is_compared_with_the_senders_last_six_months():
    sizes = [1000, 3000, 2000, 8000, 500]
    ancient = [mail(f"old{n}", -220 * DAY + n, size=10**8) for n in range(3)]
    recent = [mail(n, (n * 35 - 170) * DAY, size=size) for n, size in enumerate(sizes)]
    found = features([*ancient, *recent, mail("now", size=50_000)])
    logs = [math.log1p(size) for size in sizes]
    expected = (math.log1p(50_000) - statistics.fmean(logs)) / math.sqrt(statistics.pvariance(logs) + 0.02)
    assert (found["earlier_emails"], found["size_vs_usual"]) == (5, pytest.approx(expected, abs=1e-3))
    assert features([mail(1, size=5)])["size_vs_usual"] is None


def test_novelty_is_against_the_senders_own_habits():
    bulky = {"to": "lab@gmail.com", "size": 5_000_000, "attachment_names": ["dump.zip"]}
    plain = {"size": 20_000, "attachment_names": []}
    past = [mail(n, n, **plain) for n in range(40)] + [mail(n, n, sender="b@example.com", **bulky) for n in range(40)]
    *_, usual, unusual = emails([*past, mail("x", 99, sender="b@example.com", **bulky), mail("x", 99, **bulky)]).items
    assert usual.novelty < 0.1 < 0.6 < unusual.novelty


def test_first_sightings_and_what_other_mail_adds():
    past = [
        mail(1, -3 * DAY),
        mail(2, -2 * DAY, sender="seller@vendor.example", to=SENDER),
        mail(3, -DAY, sender="b@example.com", to="desk@vendor.example", attachment_names=["logo.png"]),
        mail(4, -HOUR, sender="b@example.com", to=SENDER, attachment_names=["plan.pdf", "logo.png"]),
    ]
    names = ("new_recipients", "new_domains", "silent_recipients", "days_known", "domain_senders", "internal_files")

    def after(to):
        found = features([*past, mail(9, to=to, attachment_names=["plan.pdf", "logo.png", "new.pdf"])])
        return [found[name] for name in names]

    assert len(emails(past)) == 2
    assert after("buyer@partner.example") == [0, 0, 1, 3, 0, 1]
    assert after("other@partner.example") == [1, 0, 1, 0, 0, 1]
    assert after("seller@vendor.example") == [1, 1, 0, 0, 1, 1]


def test_time_of_day_is_in_the_organisations_zone():
    found = features([mail(1, 3 * DAY + 4.5 * HOUR)], feed(timezone="Asia/Tokyo"))  # Friday 16:30 UTC
    assert (found["hour"], found["weekend"], found["off_hours"]) == (1.5, 1, 1)


def test_a_time_in_the_future_does_not_move_the_window():
    future = [mail(f"f{n}", (3000 + 40 * n) * DAY) for n in range(9)]
    assert features([mail(1, 990 * DAY), *future, mail(2, 991 * DAY)])["earlier_emails"] >= 1


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Q3_PriceList2026.xlsx", {"pricelist"}),
        ("CONFIDENTIAL: price-lists, and more prices", {"confidential", "pricelist"}),
        ("Agenda for Monday with the secretary", set()),
        ("NDAs", {"nda"}),
        ("Con\u200bfidéntial", {"confidential"}),
        ("社外秘です", {"社外秘"}),
        ("project 42", {"project42"}),
    ],
)
def test_terms(text, found):
    assert Terms(["price list", "Confidential", "nda", "secret", "社外秘", "Project 42"]).found(text) == found


def test_the_list_of_terms_is_the_users():
    record = [mail(1, subject="Bluebird payroll")]
    assert features(record, feed(sensitive_terms="bluebird, falcon, payroll"))["subject_terms"] == 2
    assert features(record)["subject_terms"] == 1


@pytest.mark.parametrize(
    ("address", "similarity"),
    [
        ("zoe.quarles77@gmail.com", 1),
        ("quarlesz@gmail.com", 1),
        ("zoequarlez@gmail.com", 0.9),
        ("me@quarles.example", 0.7),
        ("mint@partner.example", 0),
    ],
)
def test_name_similarity(address, similarity):
    assert name_similarity(name_parts("u1042@example.com", "Quarles, Zoë"), address) == similarity


def test_the_directory():
    rows = [
        ("d:2", {"Email": f"{SENDER.upper()}; iq@example.com", "Job Title": "Chemist", "Hire Date": "02/01/2026"}),
        ("d:3", {"Email": "b@example.com", "Job Title": "", "Hire Date": "46023", "Leaving Date": "13/01/2026"}),
    ]
    using = feed(read_directory(rows, PROFILE.source, EmailSettings().timezone))
    names = ("role", "days_employed", "days_to_leaving")
    for sender, expected in (("iq@example.com", ["chemist", 4, None]), ("b@example.com", [None, 5, 7])):
        assert [features([mail(1, sender=sender)], using)[name] for name in names] == expected
    with pytest.raises(NextlookError, match=r"d:2: .* is ambiguous"):
        read_directory(rows[:1], PROFILE.source, EmailSettings().timezone)


@pytest.mark.parametrize(
    "never", ["9999-12-31", "31.12.9999", "99991231", "2958465", "1/1/1601 12:00:00 AM", "0000-00-00"]
)
def test_a_personnel_file_as_it_is_exported(never):
    row = {"Address": "1 High Street", "Work Email": SENDER, "First Name": "Ann", "Last Name": "Lee", "End Date": never}
    assert read_directory([("d:2", row)], PROFILE.source, EmailSettings().timezone) == {SENDER: Employee("Ann Lee")}


def test_the_sender_forgotten_is_the_longest_silent_even_after_a_restart(monkeypatch):
    monkeypatch.setattr(habits, "SENDERS", 2)
    using = feed()
    before, after = using.new_context(), using.new_context()
    emails([mail(1), mail(2, sender="b@example.com"), mail(3)], using, before)
    after.restore(before.snapshot())
    later = [mail(4, sender="c@example.com"), mail(5), mail(6, sender="b@example.com")]
    assert emails(later, using, after).table.column("earlier_emails") == [0, 2, 0]


def test_state_stops_growing_at_its_limits(monkeypatch):
    monkeypatch.setattr(habits, "SENDERS", 20)
    monkeypatch.setattr(contacts, "KEYS", 40)
    monkeypatch.setattr(limits, "OPEN_EMAILS", 20)
    using, sizes = feed(), []
    context = using.new_context()
    for start in range(0, 400, 80):
        fresh = [mail(n, n, sender=f"s{n}@example.com", to=f"r@d{n}.example") for n in range(start, start + 80)]
        context.derive(using.parser.parse(messages(fresh), RECEIVED).events)
        sizes.append(len(context.snapshot()))
    assert sizes[-1] < 1.05 * sizes[0]
    assert len(emails([mail(n, n) for n in range(90)], size=10)) == 90

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.files import read_file
from features.email.addresses import addresses
from features.email.feed import email_feed
from features.email.formats import _Fields
from records import limits
from records.settings.email import EmailSettings
from tests.support.mail import NOON, PROFILE, RECEIVED, SENDER, VAULT, emails, features, feed, mail, messages, shown

OUTSIDE = ["ann@partner.example", "bo@other.example"]
TIME = "2026-01-06T12:00:00Z"


def reporting(to, **more):
    return {"MessageTraceId": "t", "SenderAddress": SENDER, "RecipientAddress": to, "Subject": "Budget"} | {
        "Received": "2026-01-06T12:00:00.0000000",
        "Size": 900,
        **more,
    }


def graph(to):
    named = {"id": "t", "senderAddress": SENDER, "recipientAddress": to, "subject": "Budget"}
    return named | {"receivedDateTime": TIME, "size": 900, "messageId": "<1@mail.example>"}


def defender(table, to, **more):
    properties = {"NetworkMessageId": "t", "Timestamp": TIME, "SenderFromAddress": SENDER, "RecipientEmailAddress": to}
    return {"time": "2026-01-06T12:03:00Z", "category": f"AdvancedHunting-{table}", "properties": properties | more}


def gmail(to, seconds=0, event="1", **more):
    about = {"rfc2822_message_id": "t", "subject": "Budget", "payload_size": "900", "destination": [{"address": to}]}
    return {
        "event_info": {"timestamp_usec": str((NOON + seconds) * 10**6), "mail_event_type": event},
        "message_info": about | {"source": {"address": SENDER, "from_header_address": SENDER}} | more,
    }


def typed(value):
    """As the Reports API writes an object."""

    def member(inner):
        if isinstance(inner, dict):
            return {"messageValue": {"parameter": typed(inner)}}
        if isinstance(inner, list):
            return {"multiMessageValue": [{"parameter": typed(item)} for item in inner]}
        return {"value": inner}

    return [{"name": name} | member(inner) for name, inner in value.items()]


def activity(to, event):
    """As the Reports API gives it where it leaves the sender out."""
    record = gmail(to, event=event, flattened_destinations=f"smtp-outbound::{to}")
    del record["message_info"]["source"], record["message_info"]["destination"]
    return {"kind": "admin#reports#activity", "actor": {"email": SENDER}, "events": [{"parameters": typed(record)}]}


HUNTED = {"NetworkMessageId": "t", "SenderFromAddress": SENDER, "Subject": "Budget", "EmailSize": "900"}
SUMMARY = {"origin_timestamp": TIME, "sender_address": SENDER, "message_subject": "Budget", "total_bytes": "900"}
SOURCES = {
    "plain": [{"id": "t", "time": TIME, "from": SENDER, "to": OUTSIDE, "subject": "Budget", "size": 900}],
    "reporting": [reporting(to, Status=status) for status in ("Pending", "Delivered") for to in OUTSIDE],
    "odata": [{"d": {"results": [reporting(to, Received=f"/Date({NOON}000)/") for to in OUTSIDE]}}],
    "graph": [{"value": [graph(OUTSIDE[0])]}, {"value": []}, {"value": [graph(OUTSIDE[1])]}],
    "summary": [SUMMARY | {"message_id": "t", "recipient_status": ";".join(f"{a}##Receive, Send" for a in OUTSIDE)}],
    "defender": [{"records": [defender("EmailEvents", to, Subject="Budget", EmailSize=900) for to in OUTSIDE]}],
    "gmail": [gmail(OUTSIDE[1], 2), {"gmail": gmail(OUTSIDE[0])}, gmail("reader@other.example", 60, event="7")],
    "reports without senders": [*(activity(to, "1") for to in OUTSIDE), activity("reader@other.example", "2")],
    "sentinel": [HUNTED | {"TimeGenerated [UTC]": "Jan 6, 2026, 12:00:00.000 PM", "RecipientEmailAddress": OUTSIDE}],
    "extended": [SUMMARY | {"origin_timestamp": None, "date_time_utc": TIME, "recipient_address": ";".join(OUTSIDE)}],
    "reports": [
        {"items": [{"kind": "admin#reports#activity", "events": [{"parameters": typed(gmail(to))}]} for to in OUTSIDE]}
    ],
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_email(source):
    (email,) = shown(SOURCES[source])
    assert email | {"to": sorted(email["to"])} == shown(SOURCES["plain"])[0]
    assert features(SOURCES[source]) == features(SOURCES["plain"])


@pytest.mark.parametrize(
    "content",
    [
        (
            '#TYPE MessageTrace\r\n"MessageTraceId","Received","SenderAddress","RecipientAddress","Subject","Size"\r\n'
            + "".join(f'"t","1/16/2026 1:00:00 PM","{SENDER}","{to}","Budget","900"\r\n' for to in OUTSIDE)
        ).encode("utf-16"),
        (
            "origin_timestamp,sender_address,recipient_status,message_subject,total_bytes,message_id\n"
            f'2026-01-16T13:00:00.0000000Z,{SENDER},"{OUTSIDE[0]}##Receive, Send;{OUTSIDE[1]}##Fail",Budget,900,t\n'
        ).encode(),
    ],
    ids=["powershell", "summary"],
)
def test_a_message_trace_saved_as_csv(content, tmp_path):
    (path := tmp_path / "trace.csv").write_bytes(content)
    records = [message.body for batch in read_file(path, PROFILE) for message in batch]
    assert shown(records) == [shown(SOURCES["plain"])[0] | {"time": "2026-01-16T13:00:00Z"}]


@pytest.mark.parametrize(
    ("name", "domain", "records", "outbound", "skipped", "dead"),
    [
        ("m365-message-trace/graph-docs.jsonl", "contoso.com", 4, 0, 0, 0),
        ("m365-message-trace/reporting-elastic.jsonl", "microsoft.com", 4, 3, 1, 0),
        ("m365-message-trace/reporting-odata-sekoia.jsonl", "abc.com", 2, 1, 0, 0),
        ("defender-email/streaming-elastic.jsonl", "testmsftalerts.onmicrosoft.com", 2, 0, 0, 0),
        ("defender-email/streaming-sekoia.jsonl", "example.com", 1, 0, 3, 3),  # its recipients are "ANONYMIZED"
        ("gmail/bigquery-elastic-decoded.jsonl", "elastic.com", 2, 1, 0, 0),
        ("gmail/reports-api-panther.jsonl", "lexcorp.com", 10, 2, 14, 0),  # half are deliveries with no sender
        ("../email/enron-berkeley-headers.csv.gz", "enron.com", 1559, 300, 0, 143),  # with Cc and Bcc
    ],
)
def test_other_peoples_samples(data, name, domain, records, outbound, skipped, dead):
    using = email_feed(PROFILE, EmailSettings(internal_domains=domain), VAULT)
    parsed = using.parser.parse([m for batch in read_file(data / "formats" / name, PROFILE) for m in batch], RECEIVED)
    queued = sum(event.queued for event in using.new_context().derive(parsed.events).items)
    assert (len(parsed.events), queued, parsed.skipped, len(parsed.dead)) == (records, outbound, skipped, dead)


@pytest.mark.parametrize(
    "text",
    [
        "ann@partner.example,bo@other.example",
        " Ann@Partner.example ; bo@other.example;",
        "ann@partner.example,\r\n\tbo@other.example",
        '"Lee, Ann" <ann@partner.example>, Bo (sales; north) <bo@other.example>',
        "'ann@partner.example'; mailto:bo@other.example",
        '"boss@example.com" <ann@partner.example>, bo@other.example##Receive, Send',
        "Team: ann@partner.example, bo@other.example;",
    ],
)
def test_recipient_lists(text):
    assert addresses(text) == OUTSIDE


def test_an_address_cannot_pass_for_an_internal_one():
    lookalikes = ["a@notexample.com", "a@example.com.evil.example", '"a@example.com"@evil.example', "a+@evil.example"]
    lookalikes += [
        "?@evil.example",
        "a@[192.0.2.1]",
        f"a@{'x.' * 7}example.com.evil.example",
        "a@evil.example B <b@example.com>",
    ]
    assert [len(emails([mail(1, to=address)])) for address in lookalikes] == [1] * len(lookalikes)
    assert len(emails([mail(1, to="a@mail.EXAMPLE.com"), mail(2, sender=f"{SENDER} <a@evil.example>")])) == 0


def test_a_mailbox_that_forwards_outside_is_the_sender():
    source = {"from_header_address": "author@other.example", "address": "imogen.quarles+caf_=x=y.example@example.com"}
    assert shown([gmail(OUTSIDE[0], event="11", source=source)])[0]["sender"] == VAULT.pseudonym(SENDER)
    envelope = "imogen.quarles+SRS=x=y=other.example=author@example.com"
    forwarded = defender("EmailEvents", OUTSIDE[0], SenderFromAddress="a@other.example", SenderMailFromAddress=envelope)
    assert shown([forwarded])[0]["sender"] == VAULT.pseudonym(SENDER)


def test_encoded_headers_are_read_as_their_reader_sees_them():
    subject = "=?UTF-8?B?UGF5cm9sbA==?= for =?iso-8859-1?Q?Im=F6gen?="
    email = mail(1, subject=subject, attachment_names=["=?utf-8?B?YS56aXA=?="])
    assert (shown([email])[0]["subject"], features([email])["archives"]) == ("Payroll for [sender]", 1)
    assert features([mail(1, subject="Cafe\u0301")])["subject_length"] == 4
    odd = ["=?utf-7?Q?+2AA-?=", "=?hex?Q?zz?=", "=?utf-8?B?/w?=", "=?x\0?Q?a?=", "=?punycode?Q?=FF?=", "=??=?"]
    assert len(emails([mail(number, subject=text) for number, text in enumerate(odd)])) == len(odd)


def test_what_a_source_lacks_is_unknown_and_what_it_denies_is_zero():
    names = ("size", "attachment_count", "file_terms", "archives", "subject_terms", "blind_copies", "role")
    lacking = features([reporting(OUTSIDE[0], Subject=None, Size=0)])
    assert [lacking[name] for name in names] == [None] * len(names)
    denying = features([mail(1, subject="", attachment_count=0, bcc="")])
    assert [denying[name] for name in names[1:-1]] == [0] * 5
    unnamed = features([mail(1, attachment_count=2, attachment_names="")])
    assert (unnamed["attachment_count"], unnamed["file_terms"]) == (2, None)


@pytest.mark.parametrize(
    "names",
    [["a, b.pdf", "c.zip"], "['a, b.pdf', 'c.zip']", "a, b.pdf; c.zip", "a, b.pdf,c.zip", '["a, b.pdf","c.zip"]'],
)
def test_attachment_lists(names):
    assert shown([mail(1, attachment_names=names)])[0]["attachment_names"] == ["a, b.pdf", "c.zip"]


def test_defenders_attachments_join_in_any_order_and_count_once():
    files = [
        defender("EmailAttachmentInfo", to, FileName=name, FileSize=100)
        for to in OUTSIDE
        for name in ("payroll.xlsx", "all.7z")
    ]
    events = [defender("EmailEvents", to, Subject="x", AttachmentCount=2) for to in OUTSIDE]
    found = features([*files, defender("EmailUrlInfo", None), *events])
    assert found == features([*events, *files])
    assert [found[n] for n in ("attachment_count", "attachment_bytes", "file_terms", "archives")] == [2, 200, 1, 1]


def test_a_page_is_bounded_by_its_bytes_alone():
    padding = dict.fromkeys(map(str, range(limits.EVENT_KEYS // 10)))
    assert len(emails([{"records": [mail(number) | padding for number in range(20)]}])) == 20


@pytest.mark.parametrize("size", [12000, "12000", "12000.0", "12,000", "12.000", "12\xa0000"])
def test_sizes(size):
    assert features([mail(1, size=size)])["size"] == 12000


def test_a_stray_byte_in_a_subject_does_not_hide_the_email():
    assert len(emails([orjson.dumps(mail(1, subject="a?b")).replace(b"?", b"\xff")])) == 1


def test_identity():
    assert len(emails([mail(1), mail(1, sender="other@example.com")])) == 2
    assert len(emails([mail(1, id=7), mail(1, 60, id=7)])) == 2  # a row number, from two files
    assert len(emails([mail(1, id=None)] * 2)) == 2


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (mail(1, time="Hush hush"), "the time is not a time"),
        (mail(1, size="Hush hush"), "the size is not a number"),
        (mail(1, size=-1), "the size is negative or too large"),
        (mail(1, sender="Hush hush"), "the sender is not an address"),
        (mail(1, to="Hush hush"), "it has no recipient's address"),
        (mail(1, to=[f"{n}@a.example" for n in range(limits.EMAIL_RECIPIENTS + 1)]), "more than the limit of 2,000"),
        ({"body": "Hush hush"}, "none of the email formats"),
        (b'{"body": "Hush hush', "not JSON"),
        ({"value": ["Hush hush"]}, "must be a JSON object"),
        ({"sealed_mail": "Hush hush"}, "another key"),
    ],
)
def test_a_dead_letter_has_its_place_and_cause_and_no_content(record, cause):
    parsed = feed().parser.parse(messages([mail(0), record, mail(2)]), RECEIVED)
    (letter,) = parsed.dead
    assert (len(parsed.events), letter.body) == (2, None)
    assert letter.place.startswith("line 2")
    assert cause in letter.cause
    assert "Hush" not in repr(letter)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text('a@.<"1,é', max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["address", "name"]), inner),
    max_leaves=4,
)
KEYS = sorted({name for names in _Fields() for name in names} | {"time", "value", "properties", "events", "kind", "d"})


@given(st.lists(st.dictionaries(st.sampled_from(KEYS), ANYTHING, max_size=3), max_size=8))
def test_no_value_makes_the_parser_or_the_context_raise(changes):
    using = feed()
    parsed = using.parser.parse(messages(mail(1) | change for change in changes), RECEIVED)
    assert len(parsed.events) + len(parsed.dead) + parsed.skipped >= len(changes)
    assert len(using.new_context().derive(parsed.events)) <= len(parsed.events)

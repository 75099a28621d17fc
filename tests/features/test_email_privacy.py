import re

import pytest

from features.email.feed import email_feed
from features.email.mail import Employee
from features.email.vault import Vault
from records.erasure import Erasure, mentions
from records.settings.email import EmailSettings
from tests.support.mail import PROFILE, RECEIVED, SENDER, VAULT, emails, feed, mail, messages, shown

PERSON = VAULT.pseudonym(SENDER)


def test_pseudonyms_depend_on_the_key_and_not_on_the_spelling():
    assert Vault(b"another key").pseudonym(SENDER) != PERSON
    assert shown([mail(1, sender="Imogen <Imogen.Quarles+news@Example.com>")])[0]["sender"] == PERSON


@pytest.mark.parametrize(
    ("written", "masked"),
    [
        ("Imogen Quarles: CV", "[sender] [sender]: CV"),
        ("CV_IQuarles2026.pdf", "CV_[sender]2026.pdf"),
        ("NotesByIMOGEN", "NotesBy[sender]"),
        ("quarlesfamily", "[sender]"),
        ("Imögen's", "[sender]'s"),
        ("For Tobias", "For [colleague]"),
        (f"Fw: from {SENDER}", f"Fw: from {PERSON}"),
        ("ask x.y@example.com", f"ask {VAULT.pseudonym('x.y@example.com')}"),
        ("Quarterly images", "Quarterly images"),
    ],
)
def test_names_are_masked_in_subjects_and_file_names(written, masked):
    (email,) = shown([mail(1, subject=written, attachment_names=[written], cc="tobias.wren@example.com")])
    assert (email["subject"], email["attachment_names"]) == (masked, [masked])


def test_the_senders_name_is_masked_in_recipients_wherever_it_was_learned():
    to = ["ann.lee84@gmail.com", "annl@gmail.com", "xxleexx@gmail.com", "buyer@partner.example"]
    expected = ["[sender].[sender]84@gmail.com", "[sender]@gmail.com", "[sender]@gmail.com", to[3]]
    anonymous = mail(1, sender="u1042@example.com", to=to, subject="Annual report")
    for email in (
        *shown([anonymous | {"sender_name": "Ann Lee"}]),
        *shown([anonymous, anonymous | {"sender_name": "Lee, Ann"}]),
        *shown([anonymous], feed({"u1042@example.com": Employee("Ann Lee")})),
    ):
        assert (email["to"], email["subject"]) == (expected, "Annual report")


@pytest.mark.parametrize(
    ("sender", "name", "written", "masked"),
    [
        ("juergen.mueller", None, "CV Jürgen Müller", "CV [sender] [sender]"),
        ("jm", "Jürgen Müller", "to mueller77@gmx.de", "to [sender]77@gmx.de"),
        ("AB1042", None, "ab1042@gmail.com, AB1042.zip, 10427", "[sender]@gmail.com, [sender].zip, 10427"),
        ("u7", "山田 太郎", "Re: 山田の履歴書", "Re: [sender]"),
    ],
)
def test_other_spellings_of_the_sender_are_masked(sender, name, written, masked):
    assert shown([mail(1, sender=f"{sender}@example.com", sender_name=name, subject=written)])[0]["subject"] == masked


def test_an_erased_recipient_goes_whatever_tag_their_address_had():
    erasures = [Erasure(("ann@partner.example",), RECEIVED)]
    using = email_feed(PROFILE, EmailSettings(internal_domains="example.com"), VAULT, erasures=lambda: erasures)
    assert shown([mail(1, to="ann+news@partner.example")], using)[0]["to"] == ["erased@partner.example"]


def test_nothing_that_leaves_a_stage_holds_a_name_or_a_body():
    private = {"body": "hush", "attachments": [{"content": "hush"}], "sender_name": "Imogen Quarles"}
    records = [
        mail(1, id="<1.quarles@pc.example>", to="quarles@gmail.com", cc="tobias.wren@example.com", **private),
        mail(2, to="tobias.wren@example.com", subject="For Tobias, from Imogen", **private),
        mail(3, sender="quarles@gmail.com", to=SENDER, subject="Dear Imogen", **private),
        mail(4, time="hush", **private),
    ]
    using = feed()
    context, exported = using.new_context(), using.export(messages(records))
    parsed = using.parser.parse(messages(records), RECEIVED)
    derived = context.derive(parsed.events)
    assert (len(derived), len(parsed.dead), len(exported)) == (2, 1, 4)
    contents = [parsed.events.to_bytes(), derived.to_bytes(), context.snapshot(), repr(parsed.dead).encode()]
    assert not re.search(rb"(?i)imogen|quarles|tobias|hush", b"".join([*contents, *(m.pack() for m in exported)]))
    assert not [event for event in parsed.events.items if b"hush" in VAULT.open(event.state)]


def test_exported_messages_give_the_same_emails_and_faults():
    using, records = feed(), [mail(1, id=None, subject="Budget"), {"value": [mail(2), mail(3, size="x")]}]
    direct = using.parser.parse(messages(records), RECEIVED)
    by_topic = using.parser.parse(messages(m.pack() for m in using.export(messages(records))), RECEIVED)
    assert [event.id for event in by_topic.events.items] == [event.id for event in direct.events.items]
    assert [(d.place, d.cause) for d in by_topic.dead] == [("line 2, record 2", "the size is not a number")]


def test_a_forgotten_sender_starts_afresh():
    using = feed()
    context = using.new_context()
    emails(
        [mail(1), mail(2, sender="buyer@partner.example", to=SENDER), mail(3, sender="b@example.com")], using, context
    )
    context.forget(SENDER)
    assert VAULT.token(SENDER) not in context.snapshot()
    table = emails([mail(4, 60), mail(5, 60, sender="b@example.com")], using, context).table
    assert (table.column("earlier_emails"), table.column("new_recipients")) == ([0, 1], [1, 0])


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (b'{"user": {"names": ["ANN"]}}', True),
        (b'{"user": "CORP\\\\ann"}', True),
        (b'{"log": "from \\u003cann@example.com\\u003e"}', True),
        (b'broken: "ann', True),
        (b'{"ann": "joann jo.ann anna ann-marie ann.lee"}', False),
    ],
)
def test_a_name_counts_only_whole_and_only_in_values(content, found):
    assert mentions(content, ("ann",)) is found


def test_an_erasure_covers_the_past_and_what_cannot_be_dated():
    erasure = Erasure(("ann",), until=1_000_000)
    assert [erasure.covers(time, 2_000_000) for time in (999, None, 9999, 1001)] == [True, True, True, False]

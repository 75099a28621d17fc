"""Made-up mail, and the email feed in the test's own process."""

import orjson

from features.email.feed import email_feed
from features.email.vault import Vault
from features.events import Events
from features.settling import settled
from records.base import iso
from records.messages import Message
from records.pages import pages
from records.profile_files import load_profile
from records.settings.email import EmailSettings

PROFILE = load_profile("email")
VAULT = Vault(b"for tests")
NOON = 1_767_700_800  # Tuesday 2026-01-06, 12:00 UTC
DAY = 86_400
RECEIVED = (NOON + 1000 * DAY) * 1000
SENDER = "imogen.quarles@example.com"


def feed(employees=None, **settings):
    return email_feed(
        PROFILE, EmailSettings(internal_domains="example.com", **settings), VAULT, lambda: employees or {}
    )


def mail(key, at=0, **fields):
    """The plain form, `at` seconds after NOON."""
    return {"id": f"m-{key}", "time": iso(NOON + at), "sender": SENDER, "to": "buyer@partner.example"} | fields


def trace(record):
    """A plain email as Microsoft's message trace has it: one record for each recipient."""
    recipients = [address for header in ("to", "cc", "bcc") for address in record.get(header, ())]
    shared = {"MessageTraceId": record["id"], "Received": record["time"], "SenderAddress": record["sender"]}
    known = {"Subject": record.get("subject"), "Size": record.get("size"), "Status": "Delivered"}
    return [shared | known | {"RecipientAddress": address} for address in recipients]


def messages(records):
    bodies = (record if isinstance(record, bytes) else orjson.dumps(record) for record in records)
    return [Message(body, f"line {number}", f"test:{number}") for number, body in enumerate(bodies, 1)]


def emails(records, using=None, context=None, size=2048):
    """The outbound emails, as `enrich` would score them."""
    using = using or feed()
    context = context or using.new_context()
    parsed = [using.parser.parse(batch, RECEIVED) for batch in pages(messages(records), size)]
    assert not [letter.cause for batch in parsed for letter in batch.dead]
    derived = settled(PROFILE, (context.derive(batch.events) for batch in parsed))
    return Events.concatenate([Events.none(PROFILE), *derived])


def features(records, using=None):
    """Those of the last outbound email."""
    table = emails(records, using).table
    return table.rows(table.names)[-1]


def shown(records, using=None):
    return [orjson.loads(event.raw) for event in emails(records, using).items]

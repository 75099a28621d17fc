"""Simulated alerts and mail for the benchmarks that drive the whole product."""

import time

from records.base import iso
from studies.simulated_alerts import simulate_alerts
from studies.simulated_mail import DOMAIN, FREE_MAIL, Company
from tests.support.service import ndjson

MAIL_SETTINGS = {"NEXTLOOK_EMAIL__INTERNAL_DOMAINS": DOMAIN, "NEXTLOOK_EMAIL__FREE_MAIL_DOMAINS": ",".join(FREE_MAIL)}


def alerts(count, lot):
    return list(simulate_alerts(count, seed=lot))


def mail(count, lot):
    """Outbound mail of one company, with ids that no other lot has."""
    emails = Company(senders=100).mail(count, rate=0.05, others=0)
    return [email | {"id": f"sim-{lot}-{number}"} for number, email in enumerate(emails)]


SOURCES = {"demo": alerts, "email": mail}


def arriving(records):
    """As a source sends them now, with no label."""
    now = iso(round(time.time(), 3))
    return [{name: value for name, value in record.items() if name != "label"} | {"time": now} for record in records]


def write_lines(path, records):
    path.write_bytes(ndjson(records))
    return path

"""Simulated alerts for the `demo` profile, in which the context worth opening depends on the rule that fired.

Each rule has one telling group, whose values follow the alert's class. Every other group is drawn for a class
picked at random, so it looks as lively and says nothing. No single order of groups suits all the rules.
"""

import random
from collections.abc import Iterator
from typing import NamedTuple

from records.base import iso

CLASSES = ("true_positive", "benign_positive", "false_positive")
START = 1_767_225_600.0  # 2026-01-01
MISJUDGED = 0.02
"""The share of labels drawn anew, as history is never all right."""
FAVOURED = 0.8
"""How often a categorical feature takes one of its class's own values."""


class Rule(NamedTuple):
    name: str
    title: str
    severity: int
    telling: str | None
    shares: tuple[float, float, float]
    """Of the three classes."""


RULES = (
    Rule("impossible-travel", "Sign-ins from two distant places", 3, "sign_in", (0.25, 0.35, 0.4)),
    Rule("mfa-fatigue", "Repeated MFA prompts, then one accepted", 4, "sign_in", (0.35, 0.25, 0.4)),
    Rule("encoded-powershell", "PowerShell ran an encoded command", 4, "process", (0.3, 0.4, 0.3)),
    Rule("lsass-access", "A process read LSASS memory", 5, "process", (0.3, 0.3, 0.4)),
    Rule("beaconing", "Regular connections to a rare domain", 3, "reputation", (0.25, 0.3, 0.45)),
    Rule("dns-tunnel", "Long DNS queries to one domain", 3, "reputation", (0.2, 0.35, 0.45)),
    Rule("bulk-upload", "Unusually large upload", 3, "transfer", (0.25, 0.4, 0.35)),
    Rule("phishing-click", "A link in a suspicious message was opened", 3, "mail", (0.35, 0.25, 0.4)),
    Rule("new-admin", "An account joined the local administrators", 4, "change", (0.2, 0.45, 0.35)),
    Rule("blocked-scan", "The firewall blocked a port scan", 1, None, (0.0, 0.0, 1.0)),
)

# For each feature, what is typical of the three classes: a few words, or the median of a log-normal count.
TYPICAL: dict[str, dict[str, tuple[str | float, ...]]] = {
    "sign_in": {
        "sign_in_network": ("tor hosting", "hotel mobile", "office company-vpn"),
        "failed_sign_ins": (14, 2, 0.6),
        "device_age_days": (1, 40, 400),
    },
    "process": {
        "parent_process": ("winword.exe mshta.exe", "ccmexec.exe wsmprovhost.exe", "services.exe explorer.exe"),
        "command_length": (1800, 400, 70),
        "hosts_with_binary": (2, 60, 900),
    },
    "reputation": {
        "domain_category": ("uncategorised dynamic-dns", "remote-support security-testing", "cdn software-updates"),
        "domain_age_days": (9, 500, 4000),
        "feeds_listing": (6, 1.5, 0.3),
    },
    "transfer": {
        "destination": ("personal-cloud paste-site", "partner-sftp backup-provider", "company-cloud video-call"),
        "megabytes_out": (900, 6000, 120),
        "sensitive_files": (150, 12, 0.5),
    },
    "mail": {
        "sender_check": ("dmarc-fail lookalike-domain", "awareness-test", "dmarc-pass"),
        "earlier_messages": (0.4, 5, 70),
        "recipients": (12, 300, 2),
    },
    "change": {
        "change_ticket": ("not-filed rejected", "approved emergency", "automated"),
        "hours_from_window": (70, 1, 12),
        "owner_actions": (0.4, 8, 120),
    },
}

TEAMS = ("finance", "sales", "legal", "design", "support", "research", "people", "logistics")


def simulate_alerts(
    count: int, *, seed: int = 0, start: float = START, gap: float = 30.0
) -> Iterator[dict[str, str | int]]:
    """Labelled alerts in order of time, from `start` (seconds since 1970) and `gap` seconds apart on average."""
    draw = random.Random(seed)
    time = start
    for number in range(count):
        time += draw.expovariate(1 / gap)
        rule = draw.choice(RULES)
        truth = draw.choices(range(len(CLASSES)), rule.shares)[0]
        team, seat = draw.choice(TEAMS), draw.randint(1, 25)
        alert: dict[str, str | int] = {
            "id": f"sim-{seed}-{number}",
            "time": iso(round(time, 3)),
            "title": rule.title,
            "rule": rule.name,
            "host": f"{team}-ws{seat:02}.example.com",
            "user": f"{team}{seat:02}@example.com",
            "severity": rule.severity,
            "matches": 1 + int(draw.expovariate(0.3)),
        }
        for group, features in TYPICAL.items():
            like = truth if group == rule.telling else draw.choices(range(len(CLASSES)), (1, 2, 5))[0]
            for name, typical in features.items():
                alert[name] = _value(draw, typical[like], draw.choice(typical))
        alert["label"] = draw.choice(CLASSES) if draw.random() < MISJUDGED else CLASSES[truth]
        yield alert


def _value(draw: random.Random, typical: str | float, stray: str | float) -> str | int:
    if isinstance(typical, str):
        return draw.choice(str(typical if draw.random() < FAVOURED else stray).split())
    return round(typical * draw.lognormvariate(0, 0.9))

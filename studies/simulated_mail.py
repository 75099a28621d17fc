"""Simulated mail of a made-up company, in the plain form, with exfiltration and its innocent look-alikes.

Each trait of an exfiltration also has an innocent kind of mail that shows it far more often: people send things to
their own private address, contracts to partners, files at night. Only combinations tell the classes apart, and a few
emails of each class look just like the other. The figures in the docs were measured on this generator: do not tune it.
"""

import csv
import random
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from records.base import iso
from records.settings.email import EmailSettings
from records.values import parse_time

DOMAIN = "example.com"
FREE_MAIL = ("freemail.example", "postbox.example", "webmail.example")
SETTINGS = EmailSettings(internal_domains=(DOMAIN,), free_mail_domains=FREE_MAIL)
START = 1_767_225_600.0  # 2026-01-01
DAY = 86_400

_SYLLABLES = "ba da fe ka li mo na pe ri sa to vu ze lo mi ra ne ko".split()  # noqa: SIM905
_ROLES = ("sales", "engineering", "finance", "legal", "recruiting", "support")
_LOCATIONS = ("north", "south", "remote")
_TOPICS = (
    "agenda", "meeting notes", "schedule", "invoice", "slides", "delivery dates", "photos", "draft", "travel plans",
    "order status", "minutes", "training", "workshop", "feedback", "receipt", "question", "handout", "site visit",
)  # fmt: skip
_SECRETS = (
    "customer list", "price list", "roadmap", "source code", "payroll", "forecast", "contract", "budget", "pipeline",
    "confidential", "database export", "strategy", "patent", "credentials",
)  # fmt: skip
_TERSE = ("", "", "fyi", "stuff", "notes", "files", "for later")
_DOCUMENTS, _DATA, _ARCHIVES = ("pdf", "docx", "pptx", "jpg"), ("xlsx", "csv"), ("zip", "7z")


class Kind(NamedTuple):
    """A kind of email. The numbers are chances, but for `weight`, `files` and `kilobytes`, which are typical values."""

    name: str
    weight: float
    to: str
    secret: float
    attached: float
    files: float = 1
    kilobytes: float = 200
    packed: float = 0.03
    late: float = 0.0
    terse: float = 0.05
    reply: float = 0.0
    copied: float = 0.0
    from_inside: float = 0.02
    blind: bool = False


INNOCENT = (
    Kind("correspondence", 62, "partner", 0.06, 0.25, reply=0.55, copied=0.3),
    Kind("deal papers", 9, "partner", 0.9, 0.9, 2, 700, packed=0.1, reply=0.3, copied=0.6, from_inside=0.3),
    Kind("introduction", 8, "stranger", 0.12, 0.35, copied=0.25, from_inside=0.1),
    Kind("private customer", 7, "consumer", 0.08, 0.3, reply=0.6, copied=0.1),
    Kind("note to self", 4, "self", 0.02, 0.35, 1, 120, packed=0.01, late=0.15, terse=0.5),
    Kind("family", 4, "relative", 0.01, 0.25, 2, 900, late=0.2, terse=0.3, reply=0.4),
    Kind("large delivery", 3, "partner", 0.2, 1, 4, 2500, packed=0.5, late=0.25, copied=0.5, from_inside=0.3),
    Kind("mailing", 2, "many", 0.1, 0.4, blind=True),
    Kind("night shift", 1, "partner", 0.3, 0.6, 2, 500, late=1, reply=0.4, copied=0.3),
)
EXFILTRATION = (
    Kind("files to self", 30, "self", 0.85, 1, 3, 900, packed=0.15, late=0.4, terse=0.5, from_inside=0.5),
    Kind("leaver's haul", 22, "self", 0.55, 1, 5, 2000, packed=0.5, late=0.5, terse=0.7, from_inside=0.4),
    Kind("throwaway mailbox", 18, "throwaway", 0.4, 1, 2, 3500, packed=0.75, late=0.65, terse=0.8, from_inside=0.3),
    Kind("to a competitor", 14, "rival", 0.9, 1, 3, 900, packed=0.15, late=0.45, terse=0.4, from_inside=0.6),
    Kind("blind copy", 9, "partner and self", 0.85, 1, 2, 700, reply=0.3, copied=0.3, from_inside=0.3, blind=True),
    Kind("trickle", 7, "self", 0.45, 1, 1, 150, late=0.3, terse=0.5, from_inside=0.6),
)
INTERNAL = Kind("internal", 1, "colleague", 0.2, 0.35, 1, 400, reply=0.5, copied=0.3)
INBOUND = Kind("inbound", 1, "sender", 0.08, 0.25, reply=0.5)


@dataclass
class _Person:
    first: str
    last: str
    role: str
    location: str
    hired: float
    leaving: float | None
    activity: float
    night_owl: float
    bulk: float
    """Scales the size of their files."""
    own: str
    relative: str
    weights: list[float]
    """Of the innocent kinds."""
    partners: list[str] = field(default_factory=list)

    @property
    def address(self) -> str:
        return f"{self.first}.{self.last}@{DOMAIN}"


class Company:
    """Its people depend on `seed`, `senders`, `start` and `days` alone."""

    def __init__(self, *, seed: int = 0, senders: int = 300, start: float = START, days: float = 90) -> None:
        self._seed, self._start, self._days = seed, start, days
        self._draw = draw = random.Random(seed)
        self._firms = [f"{self._word()}.example" for _ in range(max(senders // 2, 8))]
        people = {person.address: person for person in (self._person() for _ in range(senders))}
        self._people = list(people.values())
        self._activity = list(accumulate(person.activity for person in self._people))
        self._leavers = [person for person in self._people if person.leaving] or [draw.choice(self._people)]
        self._inside: list[str] = []

    def directory(self) -> list[dict[str, str]]:
        """Rows for the directory file."""
        return [
            {
                "address": person.address,
                "name": f"{person.first} {person.last}".title(),
                "role": person.role,
                "location": person.location,
                "status": "notice" if person.leaving else "active",
                "hire_date": iso(person.hired)[:10],
                "leaving_date": iso(person.leaving)[:10] if person.leaving else "",
            }
            for person in self._people
        ]

    def mail(self, count: int, *, rate: float = 0.005, others: float = 0.5) -> Iterator[dict[str, Any]]:
        """`count` labelled outbound emails in order of time, of which the share `rate` are anomalous.

        Among them come `others` times as many internal and inbound emails, which have no label.
        """
        draw, plans = self._draw, []
        anomalous = round(count * rate)
        for number in range(count + round(count * others)):
            person, day = self._anyone(), draw.uniform(0, self._days)
            if number < anomalous:
                kind = self._kind(EXFILTRATION)
                if kind.name == "leaver's haul" and (leaving := (person := draw.choice(self._leavers)).leaving):
                    day = min(max((leaving - self._start) / DAY - draw.uniform(0, 21), 0), self._days)
            else:
                kind = self._kind(INNOCENT, person.weights) if number < count else draw.choice((INTERNAL, INBOUND))
            plans.append((self._time(day, draw.random() < kind.late + person.night_owl), person, kind))
        plans.sort(key=lambda plan: plan[0])
        for number, (time, person, kind) in enumerate(plans):
            yield self._email(number, time, person, kind)

    def mail_along(
        self, contacts: Iterable[tuple[float, str, str]], *, rate: float = 0.005
    ) -> Iterator[dict[str, Any]]:
        """An outbound email for each (time, employee, outsider), under made-up names.

        Every row keeps its real time and sender, and the real outsider is the partner in it, whatever its class.
        """
        people: dict[str, _Person] = {}
        partners: dict[str, str] = {}
        firms: dict[str, str] = {}
        for number, (time, employee, outsider) in enumerate(contacts):
            person = people.setdefault(employee, self._people[len(people) % len(self._people)])
            firm = firms.setdefault(outsider.rpartition("@")[2], f"{self._word()}.example")
            person.partners = [partners.setdefault(outsider, f"{self._word()}@{firm}")]
            kind = self._kind(EXFILTRATION) if self._draw.random() < rate else self._kind(INNOCENT, person.weights)
            yield self._email(number, time, person, kind)

    def _person(self) -> _Person:
        draw = self._draw
        first, last = self._word(2), self._word(4)
        own = draw.choice((f"{first}.{last}", f"{first[0]}{last}", f"{last}{first}", f"{first}{last[0]}", self._word()))
        firms = draw.sample(self._firms, draw.randint(2, 6))
        return _Person(
            first,
            last,
            draw.choice(_ROLES),
            draw.choice(_LOCATIONS),
            hired=self._start - DAY * draw.uniform(10, 3000),
            leaving=self._start + DAY * draw.uniform(0.3, 1.2) * self._days if draw.random() < 0.1 else None,
            activity=draw.lognormvariate(0, 0.7),
            night_owl=draw.choice((0.02, 0.04, 0.08, 0.4)),
            bulk=draw.lognormvariate(0, 0.5),
            own=f"{own}{draw.choice(('', draw.randint(1, 99)))}@{draw.choice(FREE_MAIL)}",
            relative=f"{self._word(2)}.{draw.choice((last, self._word()))}@{draw.choice(FREE_MAIL)}",
            weights=[kind.weight * draw.lognormvariate(0, 0.8) for kind in INNOCENT],
            partners=[f"{self._word()}@{draw.choice(firms)}" for _ in range(draw.randint(4, 16))],
        )

    def _email(self, number: int, time: float, person: _Person, kind: Kind) -> dict[str, Any]:
        draw = self._draw
        secret = draw.random() < kind.secret
        count = 1 + int(draw.expovariate(1 / (kind.files - 0.6))) if draw.random() < kind.attached else 0
        files = list(dict.fromkeys(self._file(kind, secret) for _ in range(count)))
        if kind is INTERNAL:
            self._inside = [*self._inside[-200:], *files]
        kilobytes = sum(kind.kilobytes * person.bulk * draw.lognormvariate(0, 1) for _ in files)
        subject = draw.choice(_SECRETS if secret and draw.random() < 0.6 else _TOPICS).capitalize()
        if draw.random() < kind.terse:
            subject = draw.choice(_TERSE)
        elif draw.random() < kind.reply:
            subject = f"Re: {subject}"
        elif files and draw.random() < 0.25:
            subject = f"Fw: {subject}"
        to, hidden = self._recipients(person, kind)
        email = {
            "id": f"sim-{self._seed}-{number}",
            "time": iso(round(time)),
            "sender": person.address,
            "sender_name": f"{person.first} {person.last}".title(),
            "to": to,
            "cc": [self._anyone().address] if draw.random() < kind.copied else [],
            "bcc": hidden,
            "subject": subject,
            "size": round(1000 * (kilobytes + 12 * draw.lognormvariate(0, 0.8))),
            "attachment_count": len(files),
            "attachment_names": files,
        }
        if kind is INBOUND:
            author = draw.choice((*person.partners, *person.partners, person.relative, person.own))
            return email | {"sender": author, "sender_name": ""}
        return email if kind is INTERNAL else email | {"label": "anomalous" if kind in EXFILTRATION else "normal"}

    def _recipients(self, person: _Person, kind: Kind) -> tuple[list[str], list[str]]:
        """Those in To, and those in blind copy."""
        draw = self._draw
        partner = person.partners[int(len(person.partners) * draw.random() ** 2)]
        match kind.to:
            case "partner":
                return list(
                    dict.fromkeys([partner, *draw.choices(person.partners, k=draw.choice((0, 0, 0, 1, 2)))])
                ), []
            case "partner and self":
                return [partner], [person.own]
            case "many":
                return [person.address], [f"{self._word()}@{self._domain()}" for _ in range(draw.randint(3, 15))]
            case "stranger" | "rival":
                firm = draw.choice(self._firms) if draw.random() < 0.5 else f"{self._word()}.example"
                return [f"{self._word()}@{firm}"], []
            case "consumer" | "throwaway":
                return [f"{self._word()}{draw.randint(1, 999)}@{draw.choice(FREE_MAIL)}"], []
            case "colleague":
                return [self._anyone().address], []
            case known:
                return [{"self": person.own, "relative": person.relative, "sender": person.address}[known]], []

    def _file(self, kind: Kind, secret: bool) -> str:
        draw = self._draw
        if self._inside and draw.random() < kind.from_inside / 2:
            return draw.choice(self._inside)
        stem = draw.choice(_SECRETS if secret and draw.random() < 0.8 else _TOPICS).replace(" ", draw.choice("_- "))
        endings = _DATA if draw.random() < (0.5 if secret else 0.15) else _DOCUMENTS
        return f"{stem} {draw.randint(1, 9999)}.{draw.choice(_ARCHIVES if draw.random() < kind.packed else endings)}"

    def _time(self, day: float, late: bool) -> float:
        """Within a few days of `day`: in working hours, or else at night or at a weekend."""
        draw = self._draw
        date = int(self._start // DAY + day)
        weekend = (date + 3) % 7 >= 5
        if not late:
            return (date - weekend * draw.randint(2, 5)) * DAY + 3600 * draw.triangular(7, 19)
        return date * DAY + 3600 * (draw.uniform(8, 23) if weekend else draw.triangular(19, 31, 21) % 24)

    def _kind(self, kinds: Sequence[Kind], weights: Sequence[float] | None = None) -> Kind:
        return self._draw.choices(kinds, weights or [kind.weight for kind in kinds])[0]

    def _anyone(self) -> _Person:
        return self._people[bisect(self._activity, self._draw.random() * self._activity[-1])]

    def _domain(self) -> str:
        return self._draw.choice(FREE_MAIL if self._draw.random() < 0.2 else self._firms)

    def _word(self, syllables: int = 4) -> str:
        return "".join(self._draw.choices(_SYLLABLES, k=syllables))


def enron_contacts(path: Path, count: int) -> Iterator[tuple[float, str, str]]:
    """The first contacts with outsiders in the Enron file of Benson and Kleinberg (2019), for `mail_along`."""
    with xopen(path, "rt", threads=0) as text:
        outside = (row for row in csv.DictReader(text) if not row["other_party"].endswith("enron.com"))
        for row in islice(outside, count):
            yield parse_time(row["date"], SETTINGS.timezone), row["mailbox_owner"], row["other_party"]

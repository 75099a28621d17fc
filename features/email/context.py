"""Joins records into emails, and sets each against what the stream has shown of its sender and recipients."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import groupby, repeat
from typing import NamedTuple

import msgspec

from features.email.addresses import Boundary, domain_of
from features.email.case import Case, Contact
from features.email.comparison import against_habits
from features.email.contacts import Ledger
from features.email.erasing import case_without
from features.email.habits import Habits, Sender, count_near, note
from features.email.mail import Mail
from features.email.masking import shown_event
from features.email.measures import DAY, MEASURES, Measurer, Values, habit_measures
from features.email.vault import Vault
from features.events import Event, Events
from features.table import FeatureTable
from records import limits
from records.base import DAY_MS
from records.feedback import Verdict
from records.profile import Profile
from records.settings.email import EmailSettings

_INSIDE, _OUTSIDE = b"i", b"o"
_COMMON_EMAILS = 128
"""The organisation's habits hardly move, so once there are some they are worked out only after this many emails."""


class _State(msgspec.Struct, gc=False):
    senders: dict[bytes, Sender] = {}
    everyone: Sender = msgspec.field(default_factory=Sender)
    emails: int = 0
    common: bytes = b""
    written: Ledger = msgspec.field(default_factory=Ledger)
    """When an employee first wrote to an address or a domain."""
    heard: Ledger = msgspec.field(default_factory=Ledger)
    """When an outside address first wrote to an employee."""
    domains: Ledger = msgspec.field(default_factory=Ledger)
    """How many employees have written to a domain."""
    files: Ledger = msgspec.field(default_factory=Ledger)
    """When a file's name was first seen in internal mail, and in outbound mail."""
    cases: dict[str, bytes] = {}
    began: int = 0
    """Stands in for the receipt of cases that have none."""


class _Step(NamedTuple):
    """An email as it stands after one or more of its records in a row."""

    whole: str
    record: Event
    case: Case
    changed: bool


class EmailContext:
    """Its state holds people as keyed tokens and recent emails encrypted, so a snapshot names nobody."""

    def __init__(self, profile: Profile, settings: EmailSettings, vault: Vault, kept_days: float) -> None:
        self._profile = profile
        self._kept_ms = kept_days * DAY_MS
        self._boundary = Boundary(settings)
        self._vault = vault
        self._measurer = Measurer(settings, self._boundary)
        self._adopt(_State())

    def derive(self, events: Events) -> Events:
        """Each email that these records touch, once, as it stands after the last of them.

        An event that is no record brings back a stored email, which records that add nothing to it leave alone.
        """
        stored = {event.id: event.state for event in events.items if event.whole is None}
        steps = self._join([event for event in events.items if event.whole], stored)
        # Short loops, since one long one would outgrow the processor's caches.
        measured = [self._measurer.measure(step.case) for step in steps]
        for step, values in zip(steps, measured, strict=True):
            if step.changed:
                self._count(step.case, values)
        latest = {step.whole: (step, values) for step, values in zip(steps, measured, strict=True)}
        self._cases.update((whole, step.case.seal(self._vault)) for whole, (step, _) in latest.items())
        changed = {step.whole for step in steps if step.changed}
        emails = self._emails([pair for whole, pair in latest.items() if whole in changed or whole not in stored])
        if events.items:
            self._let_go(events.items[-1].received)
        return emails

    def end_runs(self) -> None:
        self._cases.clear()

    def observe(self, verdicts: Sequence[Verdict]) -> None:
        """No feature comes from verdicts: having been suspected once must not make a person suspect."""

    def forget(self, person: str) -> None:
        token, state = self._vault.token(person), self._state
        self._habits.forget(token)
        state.written.forget(token)
        state.heard.forget(token)
        for whole, sealed in list(self._cases.items()):
            case = Case.open(self._vault, sealed)
            if (kept := case_without(case, (person,))) is None:
                del self._cases[whole]
            elif kept != case:
                self._cases[whole] = kept.seal(self._vault)

    def snapshot(self) -> bytes:
        senders, cases = dict(self._habits.senders), dict(self._cases)  # msgspec would not keep them in order of use
        state = msgspec.structs.replace(self._state, senders=senders, cases=cases)
        return msgspec.msgpack.encode(state)

    def restore(self, snapshot: bytes) -> None:
        self._adopt(msgspec.msgpack.decode(snapshot, type=_State))

    def _adopt(self, state: _State) -> None:
        self._habits = Habits(len(MEASURES), state.senders, state.everyone)
        self._cases = OrderedDict(state.cases)
        self._state = msgspec.structs.replace(state, senders={}, cases={})

    def _let_go(self, now: int) -> None:
        """Drop the emails past the limit or past retention. The store can bring one back for a late record."""
        self._state.began = self._state.began or now
        while len(self._cases) > limits.OPEN_EMAILS:
            self._cases.popitem(last=False)
        while oldest := next(iter(self._cases.values()), None):
            if (Case.open(self._vault, oldest).received or self._state.began) >= now - self._kept_ms:
                return
            self._cases.popitem(last=False)

    def _join(self, records: Sequence[Event], stored: Mapping[str, bytes | None]) -> list[_Step]:
        opened = [(record, Mail.open(self._vault, record.state)) for record in records if record.state]
        cases: dict[str, Case] = {}
        steps = []
        for whole, group in groupby(opened, key=lambda pair: str(pair[0].whole)):
            run = list(group)
            first, mail = run[0]
            if not self._boundary.is_internal(mail.sender):
                for record, mail in run:
                    self._hear(mail, record.moment)
                continue
            known = cases.get(whole)
            if known is None and (sealed := self._cases.get(whole) or stored.get(whole)):
                known = Case.open(self._vault, sealed)
            case = known or Case(mail, first.moment)
            if known or len(run) > 1:
                case = case.joined(mail for _, mail in run)
            if case is not known:
                self._meet_recipients(case)
                self._meet_files(case)
            cases[whole], case.received = case, run[-1][0].received
            self._cases.pop(whole, None)  # it goes back in as the newest
            steps.append(_Step(whole, run[-1][0], case, case is not known))
        return steps

    def _hear(self, mail: Mail, moment: float) -> None:
        author = self._vault.token(mail.sender)
        for address in filter(self._boundary.is_internal, mail.recipients):
            self._state.heard.meet(author + self._vault.token(address), moment)

    def _count(self, case: Case, values: Values) -> None:
        """Add the email to its sender's habits, in place of whatever its earlier records added."""
        state, habits, standing, moment = self._state, self._habits, case.standing, case.moment
        key = self._vault.token(case.mail.sender)
        sender = habits.sender(key)
        if standing.measures:
            habits.remove(key, moment, standing.measures)
        else:
            if state.emails < _COMMON_EMAILS or state.emails % _COMMON_EMAILS == 0:
                state.common = habits.common(moment)
            state.emails += 1
            standing.usual, standing.common = habits.usual(key, moment), state.common
            standing.sent_that_day = count_near(sender.sent, moment, DAY)
            standing.sent_privately_that_week = count_near(sender.sent_privately, moment, 7 * DAY)
        standing.measures = habit_measures(values)
        habits.add(key, moment, standing.measures)
        if case.contacts and not standing.outbound:
            standing.outbound = True
            note(sender.sent, moment)
        if not standing.private and values.get("free_mail_recipients") and values["attachment_count"]:
            standing.private = True
            note(sender.sent_privately, moment)

    def _meet_recipients(self, case: Case) -> None:
        state, moment, sender = self._state, case.moment, self._vault.token(case.mail.sender)
        for address in case.mail.recipients:
            if address in case.contacts or self._boundary.is_internal(address):
                continue
            recipient, domain = self._vault.token(address), self._vault.token(domain_of(address))
            writers, is_writer = state.domains.get(domain) or 0, state.written.get(sender + domain) is not None
            if not is_writer:
                state.domains.set(domain, writers + 1)
            first, heard = state.written.meet(sender + recipient, moment), state.heard.get(recipient + sender)
            case.contacts[address] = Contact(
                days_known=None if first is None else abs(moment - first) // (DAY / 100) / 100,
                has_written=heard is not None and heard <= moment,
                new_domain=state.written.meet(sender + domain, moment) is None,
                domain_senders=max(writers - is_writer, 0),
            )

    def _meet_files(self, case: Case) -> None:
        files, moment = self._state.files, case.moment
        for attachment in case.mail.attachments or ():
            if attachment.name in case.internal_files:
                continue
            name = self._vault.token(attachment.name.lower())
            if case.contacts:
                inside, outside = files.get(_INSIDE + name), files.meet(_OUTSIDE + name, moment)
                case.internal_files[attachment.name] = inside is not None and inside < moment and outside is None
            else:
                files.meet(_INSIDE + name, moment)

    def _emails(self, latest: Sequence[tuple[_Step, Values]]) -> Events:
        """Only outbound mail gets features."""
        table, items = FeatureTable.unknown(self._profile, len(latest)), []
        for step, _ in latest:
            items.append(event := shown_event(step.record, step.case.mail, self._boundary, self._vault))
            event.state, event.revision = self._cases[step.whole], step.case.revision
        outbound = {row: step.case.standing for row, (step, _) in enumerate(latest) if step.case.contacts}
        compared = against_habits(list(outbound.values()))
        rows = [values if step.case.contacts else {} for step, values in latest]
        for column, name in enumerate(table.names):
            if name in compared:
                table.numbers[list(outbound), column] = compared[name]
            else:
                table.fill(name, list(map(dict.get, rows, repeat(name))))
        for row, novelty in zip(outbound, compared["novelty"].tolist(), strict=True):
            items[row].novelty = novelty
        return Events(items, table)

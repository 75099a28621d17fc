"""Joins records into emails, and sets each against what the stream has shown of its sender and recipients."""

from collections import OrderedDict
from collections.abc import Sequence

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


class EmailContext:
    """Its state holds people as keyed tokens and recent emails encrypted, so a snapshot names nobody."""

    def __init__(self, profile: Profile, settings: EmailSettings, boundary: Boundary, vault: Vault) -> None:
        self._profile = profile
        self._boundary = boundary
        self._vault = vault
        self._measurer = Measurer(settings, boundary)
        self._adopt(_State())

    def derive(self, events: Events) -> Events:
        """Each email that these records touch, once, as it stands after the last of them.

        An event that is no record brings back a stored email, which records that add nothing to it leave alone.
        """
        stored = {event.id: event.state for event in events.items if event.whole is None}
        cases: dict[str, Case] = {}
        results: dict[str, tuple[Event, Values]] = {}
        for record in events.items:
            if (whole := record.whole) is None or record.state is None:
                continue
            mail = Mail.open(self._vault, record.state)
            if not self._boundary.is_internal(mail.sender):
                self._hear(mail, record.moment)
                continue
            case = cases.get(whole) or self._reopen(self._cases.get(whole) or stored.get(whole))
            if case is None:
                case = self._begin(mail, record.moment)
                results[whole] = record, self._count(case)
            elif (joined := case.mail.joined(mail)) != case.mail:
                case.mail = joined
                case.revision += 1
                results[whole] = record, self._count(case)
            elif whole not in stored and whole not in results:
                results[whole] = record, self._measurer.measure(case)
            cases[whole] = case
            self._cases[whole] = b""
            self._cases.move_to_end(whole)
        sealed = {whole: case.seal(self._vault) for whole, case in cases.items()}
        self._cases.update(sealed)
        while len(self._cases) > limits.OPEN_EMAILS:
            self._cases.popitem(last=False)
        return self._emails(
            [(record, cases[whole], sealed[whole], values) for whole, (record, values) in results.items()]
        )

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
        state = msgspec.structs.replace(self._state, senders=self._habits.senders, cases=self._cases)
        return msgspec.msgpack.encode(state)

    def restore(self, snapshot: bytes) -> None:
        self._adopt(msgspec.msgpack.decode(snapshot, type=_State))

    def _adopt(self, state: _State) -> None:
        self._habits = Habits(len(MEASURES), state.senders, state.everyone)
        self._cases = OrderedDict(state.cases)
        self._state = msgspec.structs.replace(state, senders={}, cases={})

    def _reopen(self, sealed: bytes | None) -> Case | None:
        return Case.open(self._vault, sealed) if sealed else None

    def _hear(self, mail: Mail, moment: float) -> None:
        author = self._vault.token(mail.sender)
        for address in filter(self._boundary.is_internal, mail.recipients):
            self._state.heard.meet(author + self._vault.token(address), moment)

    def _begin(self, mail: Mail, moment: float) -> Case:
        key = self._vault.token(mail.sender)
        sender = self._habits.sender(key)
        state = self._state
        if state.emails < _COMMON_EMAILS or state.emails % _COMMON_EMAILS == 0:
            state.common = self._habits.common(moment)
        state.emails += 1
        sent, privately = count_near(sender.sent, moment, DAY), count_near(sender.sent_privately, moment, 7 * DAY)
        return Case(mail, moment, self._habits.usual(key, moment), state.common, sent, privately)

    def _count(self, case: Case) -> Values:
        """Bring the state up to date with the case, in place of whatever its earlier records added."""
        mail, moment = case.mail, case.moment
        key = self._vault.token(mail.sender)
        sender, was_outbound = self._habits.sender(key), bool(case.contacts)
        self._meet_recipients(case, key)
        self._meet_files(case)
        values = self._measurer.measure(case)
        if case.contacts and not was_outbound:
            note(sender.sent, moment)
        if not case.private and values.get("free_mail_recipients") and values["attachment_count"]:
            case.private = True
            note(sender.sent_privately, moment)
        if case.measures:
            self._habits.remove(key, moment, case.measures)
        case.measures = habit_measures(values)
        self._habits.add(key, moment, case.measures)
        return values

    def _meet_recipients(self, case: Case, sender: bytes) -> None:
        state, moment = self._state, case.moment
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

    def _emails(self, results: list[tuple[Event, Case, bytes, Values]]) -> Events:
        """Only outbound mail gets features."""
        table, items = FeatureTable.unknown(self._profile, len(results)), []
        for record, case, sealed, _ in results:
            items.append(event := shown_event(record, case.mail, self._boundary, self._vault))
            event.state, event.revision = sealed, case.revision
        outbound = {row: case for row, (_, case, _, _) in enumerate(results) if case.contacts}
        compared = against_habits(list(outbound.values()))
        rows = [values if case.contacts else {} for _, case, _, values in results]
        for column, name in enumerate(table.names):
            if name in compared:
                table.numbers[list(outbound), column] = compared[name]
            else:
                table.fill(name, [values.get(name) for values in rows])
        for row, novelty in zip(outbound, compared["novelty"].tolist(), strict=True):
            items[row].novelty = novelty
        return Events(items, table)

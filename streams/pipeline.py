"""The blocking work of each stage. A method returns only once what it wrote is confirmed by the store."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

from connectors.store import Row, Store
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.triage.placement import place
from connectors.triage.stacks import rescue
from features.email.parsing import sealed_record
from features.events import Event, Events, Parsed
from features.stages import Feed
from policies.model import Model
from records.base import now_ms
from records.errors import NextlookError
from records.messages import DeadLetter, Message
from streams import metrics
from streams.context_stage import ContextStage
from streams.faults import TROUBLE, note_fault
from streams.models import LiveModels
from streams.patience import Patience
from streams.suggestions import ANALYST_COLUMNS, Suggestions, suggest

_KEPT_BY_REVISIONS = {*ANALYST_COLUMNS, "received"}


class Pipeline:
    def __init__(self, feeds: Callable[[str], Feed], store: Store, models: LiveModels) -> None:
        self.patience = Patience()
        self.admit: Callable[[], None] = lambda: None
        """Raises while no more events may come in."""
        self._feeds = feeds
        self._store = store
        self._models = models
        self._stages: dict[str, tuple[Feed, ContextStage]] = {}
        self._newest: Counter[str] = Counter()

    def feed(self, profile: str) -> Feed:
        return self.patience.insist(partial(self._feeds, profile))

    def parse(self, feed: Feed, messages: Sequence[Message]) -> Parsed:
        self.admit()
        parsed = self.patience.insist(partial(feed.parser.parse, messages, now_ms()))
        self.bury(parsed.dead)
        metrics.EVENTS.labels(feed.profile.name, "skipped").inc(parsed.skipped)
        return parsed

    def derive(self, feed: Feed, events: Events) -> list[Events]:
        """The batches to be scored. Call `confirm` once they are safe, and before the profile's next `derive`."""
        return self.patience.insist(partial(self._stage(feed).advance, events))

    def confirm(self, feed: Feed) -> list[DeadLetter]:
        """Returns the letters of the records that the context could not take."""
        stage = self._stage(feed)
        dead = [letter_of(feed, record, cause) for record, cause in stage.untaken.values()]
        self.bury(dead)
        self.patience.insist(stage.confirm)
        return dead

    def score(self, feed: Feed, events: Events) -> tuple[Suggestions, list[DeadLetter]]:
        """Score and store the events. Any that the store will never take become dead letters."""
        return self._keep(feed, events, self.patience.insist(partial(self._models.get, feed.profile.name)))

    def salvage(self, feed: Feed, events: Events) -> tuple[Suggestions, list[DeadLetter]]:
        """Store one event without a model or, if even that fails, as a dead letter."""
        try:
            return self._keep(feed, events, None)
        except TROUBLE:
            raise
        except Exception as error:
            (event,) = events.items
            dead = [letter_of(feed, event, note_fault(feed.profile.name, "storing", f"event {event.id}", error))]
        self.bury(dead)
        return suggest(feed.profile, None, Events.none(feed.profile)), dead

    def _keep(self, feed: Feed, events: Events, model: Model | None) -> tuple[Suggestions, list[DeadLetter]]:
        name = feed.profile.name
        events = self.patience.insist(partial(feed.sift, events))
        suggestions = suggest(feed.profile, model, events)
        rows = suggestions.rows()
        self.patience.insist(partial(place, self._store, rows))
        suggestions.documents[:] = [row["suggestion"] for row in rows]
        added = self.patience.add(self._store, EVENTS, rows)
        self.patience.insist(partial(rescue, self._store, rows))
        for row in rows:
            if row["revision"] and row["id"] in added.existing:
                self.patience.insist(partial(self._store.modify, EVENTS, row["id"], partial(_revise, row)))
        dead = [letter_of(feed, event, added.refused[event.id]) for event in events.items if event.id in added.refused]
        self.bury(dead)
        metrics.EVENTS.labels(name, "stored").inc(len(rows) - len(added.existing) - len(dead))
        metrics.EVENTS.labels(name, "repeated").inc(len(added.existing))
        self._newest[name] = max([self._newest[name], *(row["received" if row["future"] else "time"] for row in rows)])
        metrics.NEWEST_EVENT.labels(name).set(self._newest[name] / 1000)
        return suggestions, dead

    def checkpoint(self) -> None:
        """Spare the next start from repeating the journals."""
        for _, stage in self._stages.values():
            stage.checkpoint()

    def _stage(self, feed: Feed) -> ContextStage:
        name = feed.profile.name
        if name not in self._stages or self._stages[name][0] is not feed:
            first = partial(self._models.starting_context, name)
            self._stages[name] = feed, ContextStage(feed, self._store, first)
        return self._stages[name][1]

    def bury(self, letters: Sequence[DeadLetter]) -> None:
        rows = [asdict(letter) | {"received": now_ms()} for letter in letters]
        added = self.patience.add(self._store, DEAD_LETTERS, rows)
        # A letter that is itself too large for the store is still kept, by its place and cause.
        bare = [row | {"body": None} for row in rows if row["id"] in added.refused]
        for cause in self.patience.add(self._store, DEAD_LETTERS, bare).refused.values():
            raise NextlookError(f"the store refused a dead letter: {cause}")
        for letter in letters:
            metrics.EVENTS.labels(letter.profile, "dead").inc()


def letter_of(feed: Feed, event: Event, cause: str) -> DeadLetter:
    """For what has been parsed. An email's record stays encrypted, and each sending of it has a letter of its own."""
    if event.whole and event.state:
        message = Message(sealed_record(event.state), f"record {event.id}", f"{event.id}@{event.received}")
        return DeadLetter.of(feed.profile.name, message, cause)
    message = Message(event.raw, f"event {event.id}", event.id)
    return DeadLetter.of(feed.profile.name, message, cause, private=feed.profile.kind == "email")


def _revise(new: Row, old: Row | None) -> Row | None:
    if old is None or old["revision"] >= new["revision"]:
        return None
    changes = {name: value for name, value in new.items() if name not in _KEPT_BY_REVISIONS}
    return changes | {"status": new["status"]} if old["status"] == "context" else changes

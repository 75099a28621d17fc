"""From files of history or from stored feedback, through the gate, to a stored bundle."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

import orjson

from connectors.access.audit import audit
from connectors.bundles import (
    describe_bundle,
    frozen_events,
    live_state,
    load_bundle,
    make_live,
    new_version,
    save_bundle,
)
from connectors.leases import lease
from connectors.retraining import LEASE, note_attempt
from features.stages import Feed
from nextlook.learning.models import IMPORTANCE_FILE, usable_model
from nextlook.runtime import Runtime
from nextlook.terminal import say
from nextlook.upkeep.room import Room
from policies.model import Model
from records.access import COMMAND_LINE
from records.base import now_ms
from records.bundles import Attempt, Summary
from records.errors import NextlookError
from records.messages import DeadLetter, Message
from records.profile import Profile
from records.progress import Progress
from records.report import Report
from records.values import quote
from retrain.archive import load_archive, save_archive
from retrain.candidates import importance
from retrain.devices import check_device
from retrain.feedback import Feedback
from retrain.history import History, read_history
from retrain.material import gather
from retrain.reference import Extension, extend
from retrain.rounds import Incumbent, Options, Round
from retrain.rows import Rows
from streams.context_stage import saved_context
from streams.models import CONTEXT_FILE


@dataclass(frozen=True)
class Trained:
    attempt: Attempt
    model: Model | None = None
    summary: Summary | None = None

    @property
    def report(self) -> Report | None:
        return self.model.report if self.model else None

    def put_live(self, profile: Profile) -> bool:
        """Whether the live classifier is now one of this very profile, and not of an earlier form of it."""
        return self.attempt.outcome == "live" and self.model is not None and self.model.profile is profile


def train_bundle(
    runtime: Runtime,
    feed: Feed,
    batches: Iterable[Sequence[Message]],
    on_dead: Callable[[Sequence[DeadLetter]], None],
    options: Options,
    progress: Progress,
) -> Trained:
    """Add these events to the live bundle's history, and train on all of it and on the verdicts."""
    with _Training.begun(runtime, feed, options, "files of history", progress) as training:
        earlier = training.context if training.archive.ends and not options.replacing else None
        history = read_history(feed, batches, on_dead, (training.archive.ends, earlier) if earlier else None)
        return training.finish(history)


def retrain_bundle(runtime: Runtime, feed: Feed, options: Options, reason: str, progress: Progress) -> Trained:
    with _Training.begun(runtime, feed, options, reason, progress) as training:
        return training.finish(None)


class _Training:
    """Nothing that serves is changed before the last step, which is one write."""

    def __init__(self, runtime: Runtime, feed: Feed, options: Options, attempt: Attempt, progress: Progress) -> None:
        self._runtime, self._store, self._feed, self._name = runtime, runtime.store, feed, feed.profile.name
        self._options, self._attempt, self._progress = options, attempt, progress
        self._state = live_state(self._store, self._name)
        self._live = self._incumbent()
        # If no bundle loads, the history and the reference set of the latest are still there to build on.
        parent = self._live.model.version if self._live else next(iter(self._state.versions), None)
        self._parent = describe_bundle(self._store, parent).summary if parent else Summary()
        self._frozen = frozen_events(self._store, parent) if parent else []
        starting_over = options.replacing and options.force
        self.archive = load_archive(self._store, None if starting_over else self._parent.history)
        self.context = load_bundle(self._store, self._live.model.version).get(CONTEXT_FILE) if self._live else None

    @classmethod
    @contextmanager
    def begun(
        cls, runtime: Runtime, feed: Feed, options: Options, reason: str, progress: Progress
    ) -> Iterator["_Training"]:
        check_device(options.device)
        note = partial(note_attempt, runtime.store, feed.profile.name)
        with lease(runtime.store, LEASE, partial(say, "Waiting for another training to finish.")):
            note(attempt := Attempt(reason=reason, started=now_ms()))
            try:
                Room(runtime).need()
                yield cls(runtime, feed, options, attempt, progress)
            except Exception as error:
                with suppress(NextlookError):  # the store may be what failed
                    note(attempt.model_copy(update={"finished": now_ms(), "outcome": "failed", "message": str(error)}))
                raise

    def finish(self, history: History | None) -> Trained:
        profile, settings, archive = self._feed.profile, self._runtime.settings.retraining, self.archive
        if history:
            extension = extend(archive, history, profile, replacing=self._options.replacing)
        else:
            extension = Extension(archive, archive.training, Rows.none(), Rows.none(), archive.reference)
        feedback = Feedback.read(self._store, self._feed, settings.excluded_analysts)
        since, half_life = self._parent.verdicts_until, settings.half_life_days
        material = gather(
            extension, feedback, profile.label, since=since, frozen=self._frozen, half_life_days=half_life
        )
        if history:
            _need_a_benign_class(profile, material.training)
        if not history and not self._live and len(set(material.training.labels.tolist())) < 2:
            return self._end("nothing", f"{self._name} has no model, and a first needs verdicts of two classes.")
        result = Round(profile, material, feedback, self._options, half_life, self._progress).play(self._live)
        summary = self._parent.model_copy(
            update={
                "source": "train" if history else "retrain",
                "classifier": result.classifier,
                "policy": result.policy,
                "forced": self._options.force,
                "parent": self._live.model.version if self._live else None,
                "traces_until": result.traces_until,
            }
        )
        if result.model is None:
            return replace(self._end("nothing", "No candidate was made.", summary), summary=summary)
        frozen, context = self._frozen, self.context or self._running_context()
        if result.new_classifier:
            learned = {"rows": len(material.training), "verdicts": material.verdicts, "verdicts_until": feedback.until}
            summary = summary.model_copy(update=learned | {"reference": len(material.next_reference)})
            frozen = material.frozen
            if history:
                summary = summary.model_copy(
                    update={"history": save_archive(self._store, self._name, extension.archive)}
                )
                context = history.context if history.ends >= extension.archive.ends else context
        model = replace(result.model, version=new_version(self._name))
        files = model.to_files() | {IMPORTANCE_FILE: orjson.dumps(importance(model, material.training))}
        Model.from_files(model.version, files)  # what cannot be loaded must not be stored
        Room(self._runtime).need()
        save_bundle(self._store, self._name, model.version, files | _context(context), summary, frozen)
        return replace(self._release(model.version, summary, result.accepted), model=model, summary=summary)

    def _incumbent(self) -> Incumbent | None:
        """The bundle that serves: the latest live one that loads."""
        for version in self._state.versions:
            if model := usable_model(self._store, version):
                anchor = usable_model(self._store, self._state.anchor or version)
                return Incumbent(model, describe_bundle(self._store, version).summary, anchor)
        return None

    def _running_context(self) -> bytes | None:
        """The service's, less the whole events in it: a bundle hands its context on, far beyond their retention."""
        if not (self._feed.new_context and (snapshot := saved_context(self._store, self._name))):
            return None
        context = self._feed.new_context()
        context.restore(snapshot)
        context.end_runs()
        return context.snapshot()

    def _release(self, version: str, summary: Summary, accepted: bool) -> Trained:
        if not accepted:
            ending = f"{summary.parent} stays live. The candidate is kept as {version}."
            return self._end("kept", ending, summary, version)
        if self._state.paused and not summary.forced:
            advice = f"`nextlook models promote {version}` makes it live"
            return self._end("kept", f"Promotion is paused since a rollback: {advice}.", summary, version)
        by_hand = summary.forced or summary.source == "train"
        audit(self._store, COMMAND_LINE, "model.force" if summary.forced else "model.promote", version)
        make_live(self._store, self._name, version, anchor=by_hand, expected=self._state)
        return self._end("live", f"{version} is live{', by force' if summary.forced else ''}.", summary, version)

    def _end(self, outcome: str, ending: str, summary: Summary | None = None, version: str | None = None) -> Trained:
        lines = summary.findings if summary else []
        update = {"finished": now_ms(), "outcome": outcome, "message": "\n".join([*lines, ending]), "version": version}
        note_attempt(self._store, self._name, attempt := self._attempt.model_copy(update=update))
        return Trained(attempt)


def _need_a_benign_class(profile: Profile, rows: Rows) -> None:
    """Labels that the profile does not know, such as 0 and 1, would give every event a risk of 1."""
    label = profile.label
    if rows.attacks(label).all() and (unknown := [name for name in rows.classes if name not in label.classes][:5]):
        raise NextlookError(
            f"no row is {' or '.join(label.benign)}, and the labels {', '.join(map(quote, unknown))} would all "
            f"count as attacks: relabel the rows, or extend the profile {profile.name} with label.aliases"
        )


def _context(snapshot: bytes | None) -> dict[str, bytes]:
    return {CONTEXT_FILE: snapshot} if snapshot else {}

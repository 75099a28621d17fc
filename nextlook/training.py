"""From files of history to a stored bundle."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from policies.model import Model

from connectors.bundles import make_live, new_version, save_bundle
from features.stages import Feed
from nextlook.runtime import Runtime
from nextlook.terminal import Progress
from records.messages import DeadLetter, Message
from records.report import Method
from retrain.history import read_history
from retrain.training import hard_targets, train_model
from streams.models import CONTEXT_FILE


def train_bundle(
    runtime: Runtime,
    feed: Feed,
    batches: Iterable[Sequence[Message]],
    on_dead: Callable[[Sequence[DeadLetter]], None],
    *,
    method: Method,
    seed: int,
    progress: Progress,
) -> Model:
    profile = feed.profile
    history = read_history(feed, batches, on_dead)
    targets, classes = hard_targets(profile, history.labels)
    model = train_model(profile, history.table, targets, classes, method=method, seed=seed, progress=progress)
    model = replace(model, version=new_version(profile.name))
    files = model.to_files() | ({CONTEXT_FILE: history.context} if history.context else {})
    save_bundle(runtime.store, profile.name, model.version, files)
    make_live(runtime.store, profile.name, model.version)
    return model

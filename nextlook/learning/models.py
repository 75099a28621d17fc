"""What people do with bundles: look at them, promote one, and roll back."""

import orjson

from connectors.access.audit import audit
from connectors.bundles import describe_bundle, end_pause, go_back, list_bundles, live_state, load_bundle, make_live
from connectors.retraining import drift_from, last_attempt
from connectors.store import Store, StoreUnavailableError
from connectors.tables.models import PROFILES
from policies.model import Model
from records.bundles import Card, Models
from records.errors import ConflictError, NextlookError
from records.profile import Profile
from streams.models import load_model

IMPORTANCE_FILE = "importance.json"


def overview(store: Store, profile: str) -> Models:
    live, versions = live_state(store, profile), list_bundles(store, profile)
    kept = {version.version for version in versions}
    drift = drift_from(store, profile, next(iter(live.versions), None))
    return Models(
        profile=profile,
        versions=versions,
        rollback_to=next((version for version in live.versions[1:] if version in kept), None),
        paused=live.paused,
        attempt=last_attempt(store, profile),
        drift=drift.finding if drift else None,
    )


def card(store: Store, version: str) -> Card:
    files = load_bundle(store, version)
    report, importance = orjson.loads(files["report.json"]), orjson.loads(files.get(IMPORTANCE_FILE, b"{}"))
    return Card(**dict(describe_bundle(store, version)), report=report, importance=importance)


def promote(store: Store, actor: str, version: str) -> str:
    """Whatever the gate said of it, but never one that does not load. Returns its profile's name."""
    profile = load_model(store, version).profile
    audit(store, actor, "model.promote", version)
    make_live(store, profile.name, version)
    _follow_with_profile(store, profile)
    return profile.name


def roll_back(store: Store, actor: str, profile: str) -> str:
    """To the latest earlier live version that loads, which it returns."""
    for version in live_state(store, profile).versions[1:]:
        if model := usable_model(store, version):
            audit(store, actor, "model.rollback", version)
            go_back(store, profile, version)
            _follow_with_profile(store, model.profile)
            return version
    raise ConflictError(f"{profile} has no earlier live bundle to go back to: promote another, or train one")


def resume(store: Store, actor: str, profile: str) -> None:
    audit(store, actor, "model.resume", profile)
    end_pause(store, profile)


def usable_model(store: Store, version: str) -> Model | None:
    try:
        return load_model(store, version)
    except StoreUnavailableError:
        raise
    except NextlookError:
        return None


def _follow_with_profile(store: Store, profile: Profile) -> None:
    """A profile that was shared with a bundle goes with it, or the model would miss features that it was given."""
    store.update(PROFILES, [{"id": profile.name, "content": profile.model_dump(mode="json")}])

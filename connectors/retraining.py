"""How each profile's retraining stands: its latest attempt, and any drift that has been noticed."""

from dataclasses import dataclass

from connectors.leases import is_leased
from connectors.store import Store
from connectors.tables.models import RETRAINING
from records.base import now_ms
from records.bundles import Attempt

LEASE = "training"


@dataclass(frozen=True)
class Drift:
    finding: str
    noticed: int


def note_attempt(store: Store, profile: str, attempt: Attempt) -> None:
    store.modify(RETRAINING, profile, lambda _: {"attempt": attempt.model_dump(mode="json")})


def last_attempt(store: Store, profile: str) -> Attempt | None:
    """One that was killed could not say so, and shows as failed."""
    leased = is_leased(store, LEASE)  # first: an attempt's end is recorded before its lease ends
    row = store.get(RETRAINING, [profile], ["attempt"]).get(profile)
    if not row or not row["attempt"]:
        return None
    attempt = Attempt.model_validate(row["attempt"])
    if attempt.outcome == "running" and not leased and not is_leased(store, LEASE):
        return attempt.model_copy(update={"outcome": "failed", "message": "Its process was ended part-way."})
    return attempt


def note_drift(store: Store, profile: str, version: str, finding: str) -> None:
    store.modify(RETRAINING, profile, lambda _: {"drift": finding, "drifted": now_ms(), "drifted_from": version})


def drift_from(store: Store, profile: str, version: str | None) -> Drift | None:
    """The latest drift that was noticed while this version was live."""
    row = store.get(RETRAINING, [profile]).get(profile)
    return Drift(row["drift"], row["drifted"]) if row and version and row["drifted_from"] == version else None

"""Whether a profile is due for retraining, and why."""

from connectors.bundles import describe_bundle, live_state
from connectors.retraining import drift_from, last_attempt
from connectors.store import Between, Store
from connectors.tables.feedback import TRACES, VERDICTS
from nextlook.runtime import Runtime
from records.limits import CLASSES
from records.profile import Profile, fold
from records.settings.cron import last_due

FIRST_VERDICTS = 20
FIRST_OF_EACH_KIND = 5
DRIFT_VERDICTS = 40
"""Drift can be learned only from verdicts, and the gate wants this many."""
GROWTH = 0.25
_MINUTE_MS = 60_000


def profiles_with_feedback(store: Store) -> list[str]:
    return sorted({profile for table in (VERDICTS, TRACES) for profile in store.tally(table, {}, "profile", 10_000)})


def why_due(runtime: Runtime, profile: str, now: int) -> str | None:
    """Feedback counts from the last attempt, so a refused candidate is not made again. A failed attempt is."""
    store, settings = runtime.store, runtime.settings.retraining
    attempt, live = last_attempt(store, profile), live_state(store, profile)
    if attempt and attempt.outcome == "running":
        return None
    bundle = describe_bundle(store, live.versions[0]) if live.versions else None
    failed = attempt is not None and attempt.outcome == "failed"
    resting = attempt is not None and now < (attempt.finished or attempt.started) + settings.rest_minutes * _MINUTE_MS
    tried = attempt.started if attempt and not failed else bundle.created if bundle else 0
    verdicts, traces = (store.count(t, {"profile": profile, "recorded": Between(tried)}) for t in (VERDICTS, TRACES))
    if bundle is None:
        ready = verdicts and not (failed and resting) and _has_both_kinds(store, runtime.feed(profile).profile)
        return "enough verdicts for a first model" if ready else None
    if resting or live.paused:
        return None
    if verdicts >= min(settings.after_verdicts, max(FIRST_VERDICTS, GROWTH * bundle.summary.rows)):
        return f"{verdicts:,} new verdicts"
    if traces >= settings.after_traces:
        return f"{traces:,} new traces"
    if settings.on_drift and verdicts >= DRIFT_VERDICTS and (drift := drift_from(store, profile, bundle.version)):
        return f"drift: {drift.finding}"
    return "its schedule" if last_due(settings.cron, settings.timezone, now) > tried else None


def _has_both_kinds(store: Store, profile: Profile) -> bool:
    counts = store.tally(VERDICTS, {"profile": profile.name, "action": "label"}, "label", CLASSES)
    benign = set(map(fold, profile.label.benign))
    harmless, total = sum(count for label, count in counts.items() if fold(label) in benign), sum(counts.values())
    return total >= FIRST_VERDICTS and min(harmless, total - harmless) >= FIRST_OF_EACH_KIND

"""Batches that are prepared ahead, and pushed to a Kafka topic and a webhook."""

from connectors.access.accounts import caller_named
from connectors.tables.feedback import BATCH_RUNS
from connectors.webhook import notify
from nextlook.labelling.batch_view import batch_items
from nextlook.labelling.batches import WHOEVER_ASKS, lease_batch
from nextlook.runtime import Runtime
from policies.labelling.mixes import parse_mix
from records.base import digest, now_ms
from records.batches import NEXT_ANALYST, Batch
from records.settings.batches import BatchSchedule


def run_if_due(runtime: Runtime, schedule: BatchSchedule) -> None:
    """A time that passed while the service was down is made up once. A run that fails part-way can be repeated."""
    key, due = digest(schedule.model_dump_json().encode()), schedule.last_due(now_ms())
    last = runtime.store.get(BATCH_RUNS, [key]).get(key)
    if last and last["due"] >= due:
        return
    callers = [caller_named(runtime.store, name) for name in schedule.analysts] or [WHOEVER_ASKS]
    if last:
        for caller in filter(None, callers):
            batch = lease_batch(runtime, caller, schedule.profile, schedule.size, schedule.strategy)
            if batch.items:
                _push(runtime, batch, cause=digest(f"{key} {due} {caller.name}".encode()))
    else:  # A new schedule waits for its next time, but a mistake in it is reported now.
        runtime.feed(schedule.profile)
        parse_mix(schedule.strategy or runtime.settings.batches.strategy)
    runtime.store.put(BATCH_RUNS, [{"id": key, "due": due}])


def _push(runtime: Runtime, batch: Batch, cause: str) -> None:
    settings = runtime.settings
    link = f"{settings.server.console_url}/#/batch/{batch.profile}"
    notify(runtime.store, settings.webhook, "batch", cause, link, len(batch.items))
    if settings.kafka.bootstrap_servers:
        from connectors.kafka.publisher import publish_once

        analyst = None if batch.analyst == NEXT_ANALYST else batch.analyst
        items = batch_items(runtime, batch, batch=batch.id, analyst=analyst, batch_size=len(batch.items))
        publish_once(settings.kafka, settings.batches.topic or f"{settings.kafka.topic_prefix}.batches", items)

"""What a deployment needs in Kafka, the search cluster and Kibana: making it, and checking it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from connectors.findings import Finding
from connectors.store import Between
from connectors.tables import all_tables
from connectors.tables.context import CHECKPOINTS
from connectors.tables.events import DEAD_LETTERS, EVENTS
from connectors.tables.gaps import GAPS
from nextlook.runtime import Runtime
from records.base import DAY_MS, now_ms
from records.errors import NextlookError
from records.settings.kafka import Stage


def install(runtime: Runtime, profiles: Sequence[str]) -> Iterator[str]:
    """Yields a line for each part. What exists keeps its data, so it is safe to repeat."""
    settings = runtime.settings
    if settings.elasticsearch.url:
        from connectors.elastic import ElasticStore

        assert isinstance(runtime.store, ElasticStore)
        for table in all_tables():
            runtime.store.indices.ready(table)
            runtime.store.indices.put_template(table)
        yield f"{len(all_tables())} indices and their templates are in place at {settings.elasticsearch.url}."
    if settings.kafka.bootstrap_servers:
        from connectors.kafka.topics import create_topics

        topics = _topics(runtime, [runtime.share_profile(profile).name for profile in profiles])
        created = create_topics(settings.kafka, topics)
        yield f"{len(topics)} topics are in place at {settings.kafka.bootstrap_servers}; {len(created)} are new."
    if settings.elasticsearch.kibana_url:
        from connectors.kibana import import_objects

        count = import_objects(settings.elasticsearch, kibana_objects(runtime))
        yield f"{count} saved objects are in place at {settings.elasticsearch.kibana_url}."


def kibana_objects(runtime: Runtime) -> bytes:
    from connectors.kibana import saved_objects

    emails = [name for name in runtime.profile_names() if runtime.profile(name).kind == "email"]
    return saved_objects(runtime.settings.elasticsearch.index_prefix, runtime.settings.server.console_url, emails)


def examine(runtime: Runtime, profiles: Sequence[str]) -> Iterator[Finding]:
    """One part's failure does not keep the others from being checked."""
    store = list(_guarded(lambda: _store(runtime)))
    yield from store
    store_is_sound = not any(finding.remedy for finding in store)
    if store_is_sound:
        yield from _guarded(lambda: _losses(runtime))
        feeds = (_guarded(partial(_feed, runtime, name)) for name in profiles or runtime.profile_names())
        yield from dict.fromkeys(chain(*feeds)) or [Finding("Profiles: they load, with the files that they need")]
    if runtime.settings.kafka.bootstrap_servers:
        from connectors.kafka.checks import check_kafka

        # Profiles are shared through the store. Without it, only the topics that the settings name are known.
        needed = _topics(runtime, profiles, named_only=not store_is_sound)
        yield from _guarded(lambda: check_kafka(runtime.settings.kafka, needed))
    if runtime.settings.elasticsearch.kibana_url:
        from connectors.kibana import check_kibana

        yield from _guarded(lambda: check_kibana(runtime.settings.elasticsearch))


def _topics(runtime: Runtime, profiles: Sequence[str], *, named_only: bool = False) -> list[str]:
    kafka = runtime.settings.kafka
    topics = {*kafka.named_inputs, *([kafka.suggestions_topic] if kafka.suggestions_topic else [])}
    if not named_only:
        for profile in map(runtime.profile, {*(profiles or runtime.profile_names()), *kafka.topics.values()}):
            has_context = profile.kind == "email" or runtime.feed_of(profile).new_context
            stages: list[Stage] = ["events", "context", "derived"] if has_context else ["events"]
            topics.update(kafka.topic(stage, profile.name) for stage in stages)
    return sorted(topics)


def _store(runtime: Runtime) -> Iterator[Finding]:
    if not runtime.settings.elasticsearch.url:
        yield Finding(f"Store: embedded, in {runtime.home}")
        return
    from connectors.elastic import ElasticStore
    from connectors.elastic.checks import check_cluster

    assert isinstance(runtime.store, ElasticStore)
    yield from check_cluster(runtime.store, runtime.settings.elasticsearch)


def _losses(runtime: Runtime) -> Iterator[Finding]:
    dead = runtime.store.count(DEAD_LETTERS, {})
    yield Finding(f"Store: {dead:,} dead letters" + ("; nextlook export dead-letters gives their causes" * bool(dead)))
    if lost := sum(gap["lost"] for gap in runtime.store.scan(GAPS, {"found": Between(now_ms() - DAY_MS)})):
        remedy = "raise the topics' retention or add workers, and replay that period from its source"
        yield Finding(f"Kafka: {lost:,} messages were deleted unread in the last day", remedy)


def _feed(runtime: Runtime, name: str) -> Iterator[Finding]:
    """Making a feed and reading nothing with it tries the profile, the side files and the email key."""
    store, profile = runtime.store, runtime.profile(name)
    in_use = bool(store.get(CHECKPOINTS, [profile.name], []))
    if profile.kind == "email" and not (in_use or runtime.settings.email.internal_domains):
        return
    runtime.feed_of(profile).parser.parse([], now_ms())
    if profile.kind == "email" and in_use and not store.find(EVENTS, {"profile": profile.name}, [], 1, []):
        remedy = "check NEXTLOOK_EMAIL__INTERNAL_DOMAINS, and send the email again"
        yield Finding(f"Profile {profile.name}: email has come, but none from an internal domain is stored", remedy)


def _guarded(check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except NextlookError as error:
        cause, separator, remedy = str(error).rpartition("; ")
        yield Finding(cause, remedy) if separator else Finding(str(error), "mend this, and run nextlook doctor again")

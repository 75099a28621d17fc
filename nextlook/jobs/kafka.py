"""Reads Kafka, and sends every other source's events through it to the owner of their context."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from nextlook.labelling.feedback_messages import take_feedback
from nextlook.service import Service
from streams import metrics

if TYPE_CHECKING:
    from streams.kafka_routes import KafkaRoutes

IN_WORKERS = True


async def run(service: Service) -> None:
    settings = service.runtime.settings.kafka
    if settings.bootstrap_servers:
        from connectors.kafka.reader import Reader

        async with routed_through_kafka(service) as routes:
            reader = Reader(settings, routes.handle, routes.note_gap, metrics.show_lag)
            service.checks.append(lambda: reader.trouble)
            await reader.run()


@asynccontextmanager
async def routed_through_kafka(service: Service) -> AsyncIterator["KafkaRoutes"]:
    from connectors.kafka.publisher import Publisher
    from streams.kafka_routes import KafkaRoutes

    runtime, agents = service.runtime, service.agents
    async with Publisher(runtime.settings.kafka) as publisher:
        feedback = partial(take_feedback, runtime, agents.pipeline)
        routes = KafkaRoutes(runtime.settings.kafka, agents, runtime.store, publisher, feedback)
        service.forward = routes.to_owner
        agents.listeners.append(routes.publish_suggestions)
        yield routes

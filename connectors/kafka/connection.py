"""What both client libraries need to connect, and their failures in a user's words."""

import logging
import ssl
from typing import Any

from connectors.store import StoreUnavailableError
from records.errors import NextlookError
from records.settings.kafka import KafkaSettings

# While a broker is away they log every attempt, ten times a second. Failures are reported once, from here.
for _library in ("aiokafka", "kafka"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

_REMEDIES = {
    "TopicAuthorization": "grant this user Describe, Read, Write and Create on the topics",
    "GroupAuthorization": "grant this user Read on the group",
    "Authentication": "check username, password and sasl_mechanism",
    "SaslMechanism": "set sasl_mechanism to one that the brokers offer",
    "UnknownTopic": "create the topic with nextlook setup",
    "InvalidSessionTimeout": "set session_timeout_seconds within the brokers' limits",
}
_UNREACHABLE = "check that the brokers run, and bootstrap_servers, security_protocol, ca_file and the credentials"


class BrokerError(StoreUnavailableError):
    """Kafka cannot do this now. Trying again is safe."""

    @classmethod
    def of(cls, settings: KafkaSettings, error: BaseException) -> "BrokerError":
        name = type(error).__name__
        cause = str(error) if name in str(error) else f"{name} {error}".strip()
        remedy = next((remedy for part, remedy in _REMEDIES.items() if part in cause), _UNREACHABLE)
        return cls(f"Kafka at {settings.bootstrap_servers}: {cause[:300]}; {remedy}")


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": (settings.bootstrap_servers or "").split(","),
        "client_id": "nextlook",
        "security_protocol": settings.protocol,
    }
    if settings.protocol.endswith("SSL"):
        options["ssl_context"] = tls_context(settings)
    if settings.password:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    return options


def tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise NextlookError(f"Kafka's ca_file, cert_file or key_file is not a readable PEM file: {error}") from error
    return context

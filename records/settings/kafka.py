"""How to reach Kafka, and what its topics are called."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from records.base import Frozen
from records.spelling import Name

Topic = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,180}$")]
Protocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Stage = Literal["events", "context", "derived"]
"""A profile's topics: as its source sent them; parsed, for the owner of its context; and ready to be scored."""


class KafkaSettings(Frozen):
    bootstrap_servers: str | None = None
    """`host:port`, with commas between several. Without it, Nextlook does not use Kafka."""
    security_protocol: Protocol | None = None
    """By default SASL_SSL if there is a username, SSL if there is a certificate file, and otherwise PLAINTEXT."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    """This client's certificate, where the brokers ask for one. It holds the key too, unless `key_file` does."""
    key_file: Path | None = None

    topic_prefix: Topic = "nextlook"
    group: Topic = "nextlook"
    topics: dict[Topic, Name] = {}
    """Topics to read besides `<prefix>.events.<profile>`, each with its profile."""
    suggestions_topic: Topic | None = None
    feedback_topic: Topic | None = None
    """Verdicts and traces arrive here."""
    partitions: int = Field(default=6, ge=1)
    """For the topics that Nextlook creates. No more workers than this can share one topic."""
    session_timeout_seconds: float = Field(default=10, ge=1)
    """How long a dead worker keeps its partitions."""

    @property
    def protocol(self) -> Protocol:
        implied: Protocol = "SASL_SSL" if self.username else "SSL" if self.ca_file or self.cert_file else "PLAINTEXT"
        return self.security_protocol or implied

    def topic(self, stage: Stage, profile: str) -> str:
        return f"{self.topic_prefix}.{stage}.{profile}"

    def route(self, topic: str) -> tuple[str, str] | None:
        """The stage and the profile of the events on a topic, if it holds any."""
        if topic in self.topics:
            return "events", self.topics[topic]
        found = re.fullmatch(self._own_topics, topic)
        return (found[1], found[2]) if found else None

    @property
    def named_inputs(self) -> list[str]:
        return [*self.topics, *([self.feedback_topic] if self.feedback_topic else [])]

    @property
    def subscription(self) -> str:
        """A pattern for every topic that workers read, so that a new profile needs no restart."""
        return "^(?:" + "|".join([self._own_topics, *map(re.escape, self.named_inputs)]) + ")$"

    @property
    def _own_topics(self) -> str:
        return rf"{re.escape(self.topic_prefix)}\.(events|context|derived)\.([a-z0-9_-]+)"

    @field_validator("bootstrap_servers")
    @classmethod
    def _servers_are_plain(cls, servers: str | None) -> str | None:
        addresses = (servers or "").replace(",", " ").split()
        if not all(re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", address) for address in addresses):
            raise ValueError("write it as host:9092, with commas between several")
        return ",".join(addresses) or None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len({bool(self.username), bool(self.password), self.protocol.startswith("SASL")}) > 1:
            raise ValueError("username, password and a SASL security_protocol go together")
        if (self.ca_file or self.cert_file) and not self.protocol.endswith("SSL"):
            raise ValueError(f"the security_protocol {self.protocol} would ignore the certificate files")
        if self.suggestions_topic and re.match(self.subscription, self.suggestions_topic):
            raise ValueError("suggestions_topic is also read, so every suggestion would come back as an event")
        if self.feedback_topic and self.route(self.feedback_topic):
            raise ValueError("feedback_topic is also a topic of events")
        return self

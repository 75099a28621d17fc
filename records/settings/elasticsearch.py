"""How to reach Elasticsearch or OpenSearch."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from records.base import Frozen


class ClusterSettings(Frozen):
    """A connection to a search cluster. Certificates are always verified."""

    url: str | None = None
    """One node, or several with commas between them."""
    api_key: SecretStr | None = None
    """In the encoded form that Elasticsearch gives when it makes the key."""
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    """The authority that signed the cluster's certificate, unless it is a public one."""
    timeout_seconds: float = Field(default=30, gt=0)

    @property
    def nodes(self) -> list[str]:
        return self.url.split(",") if self.url else []

    @field_validator("url")
    @classmethod
    def _urls_are_plain(cls, url: str | None) -> str | None:
        nodes = (url or "").replace(",", " ").split()
        for parts in map(urlsplit, nodes):
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("write it as https://host:9200")
            if parts.username is not None:
                raise ValueError("it appears in logs, so give the credentials as username and password instead")
        return ",".join(nodes) or None

    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        if self.api_key and self.username:
            raise ValueError("give either api_key, or username and password")
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        return self


class ElasticsearchSettings(ClusterSettings):
    """The store. Without a `url`, Nextlook uses its embedded one."""

    index_prefix: str = Field(default="nextlook", pattern=r"^[a-z0-9][a-z0-9_.-]{0,99}$")
    """Each table is the index `<prefix>-<table>`."""
    shards: int = Field(default=1, ge=1, le=1024)
    """For the index of events, when it is created."""
    kibana_url: str | None = None
    """Where `nextlook setup` installs the dashboards, with the cluster's credentials and `ca_file`."""

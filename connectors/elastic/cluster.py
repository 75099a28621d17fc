"""Requests to a search cluster.

They go over `elastic_transport`, because the client above it refuses OpenSearch and other major versions.
"""

import json
import logging
import os
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import orjson
from elastic_transport import (
    ConnectionTimeout,
    JsonSerializer,
    NdjsonSerializer,
    NodeConfig,
    TlsError,
    Transport,
    TransportError,
    Urllib3HttpNode,
)
from elastic_transport.client_utils import basic_auth_to_header, url_to_node_config
from urllib3 import HTTPSConnectionPool
from urllib3.exceptions import ConnectTimeoutError

from connectors.store import StoreUnavailableError
from records.errors import NextlookError
from records.settings.elasticsearch import ClusterSettings

# It would repeat, with a traceback, every failure that is raised here with its remedy.
logging.getLogger("elastic_transport").setLevel(logging.ERROR)

_REMEDIES = {
    "cluster_block_exception": "free disk space or lift the index's block",
    "index_closed_exception": "open the index",
    "security_exception": "check the API key or password, and its privileges with nextlook doctor",
}


class ClusterError(StoreUnavailableError):
    """A request failed. `status` is None if nothing answered, and `kind` is the cluster's name for the error."""

    def __init__(self, cause: str, status: int | None = None, kind: str | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.kind = kind


def explain(error: Any) -> str:
    """The `error` member of an answer, as a cause and, where one is known, a remedy."""
    if not isinstance(error, dict):
        return " ".join(str(error or "no reason was given").split())[:200]
    error = (error.get("root_cause") or [error])[0]
    cause = f"{error.get('type')}: {str(error.get('reason'))[:500]}"
    return f"{cause}; {remedy}" if (remedy := _REMEDIES.get(error.get("type"))) else cause


def authorization(settings: ClusterSettings) -> dict[str, str]:
    if settings.api_key:
        return {"authorization": f"ApiKey {settings.api_key.get_secret_value()}"}
    if settings.username and settings.password:
        return {"authorization": basic_auth_to_header((settings.username, settings.password.get_secret_value()))}
    return {}


def trust(settings: ClusterSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise NextlookError(f"ca_file {settings.ca_file} is not a readable PEM certificate: {error}") from error


class _QuickJson(JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:  # somebody else's documents can hold half a character
            return json.loads(data.decode(errors="replace"))


class _ReadyLines(NdjsonSerializer):
    def dumps(self, data: bytes) -> bytes:
        return data  # the library would copy megabytes twice to see that they end a line


class _OwnAuthorityNode(Urllib3HttpNode):
    """Trusts `ca_file` alone. The library would add every public authority to it."""

    def __init__(self, config: NodeConfig) -> None:
        super().__init__(config)
        if isinstance(self.pool, HTTPSConnectionPool):
            self.pool.ca_certs = None


class Cluster:
    """Safe to share between threads. It never repeats a request, since only the caller knows whether that is safe."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.url = settings.url
        nodes = [url_to_node_config(url, use_default_ports_for_scheme=True) for url in settings.nodes]
        self._nodes = [node.replace(ssl_context=trust(settings)) if node.scheme == "https" else node for node in nodes]
        self._node_class = _OwnAuthorityNode if settings.ca_file else Urllib3HttpNode
        self._transports: dict[int, Transport] = {}
        self._headers = {"accept": "application/json"} | authorization(settings)
        self._timeout = settings.timeout_seconds

    def request(
        self, method: str, path: str, body: Mapping[str, Any] | bytes | None = None, **parameters: str | int
    ) -> Any:
        """The JSON of a successful answer, or a `ClusterError`. A body of bytes is whole JSON lines."""
        try:
            meta, answer = self._send(method, f"{path}?{urlencode(parameters)}" if parameters else path, body)
        except TlsError as error:
            remedy = "check the scheme and host, and set ca_file to the authority that signed its certificate"
            raise ClusterError(f"TLS with {self.url} failed: {error.message}; {remedy}") from error
        except ConnectionTimeout as error:
            raise ClusterError(f"{self.url} did not answer within {self._timeout:g} s") from error
        except TransportError as error:
            cause = str(error.message).rpartition("): ")[2][:200]
            raise ClusterError(f"{self.url} cannot be reached: {cause}; check that it runs, and the URL") from error
        if meta.status < 300 and isinstance(answer, dict | list):
            return answer
        failure = answer.get("error") if isinstance(answer, dict) else answer
        kind = failure.get("type") if isinstance(failure, dict) else None
        raise ClusterError(f"{self.url} answered {meta.status} to {path}: {explain(failure)}", meta.status, kind)

    def close(self) -> None:
        self._transport.close()

    def _send(self, method: str, target: str, body: Mapping[str, Any] | bytes | None) -> Any:
        """A node that takes no connection has been sent nothing, so the next is tried."""
        form = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        headers, untried = self._headers | {"content-type": form}, len(self._nodes)
        while True:
            try:
                return self._transport.perform_request(
                    method, target, body=body, headers=headers, request_timeout=self._timeout
                )
            except TransportError as error:
                untried -= 1
                if not (untried and isinstance(error.__cause__, ConnectTimeoutError)):  # which covers a refusal
                    raise

    @property
    def _transport(self) -> Transport:
        """This process's own. A forked child that used its parent's sockets would read answers meant for others."""
        if (process := os.getpid()) not in self._transports:
            serializers = {serializer.mimetype: serializer for serializer in (_QuickJson(), _ReadyLines())}
            transport = Transport(self._nodes, self._node_class, max_retries=0, serializers=serializers)
            self._transports.setdefault(process, transport)
        return self._transports[process]

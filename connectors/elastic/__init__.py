"""Elasticsearch 8 and 9, and OpenSearch."""

from connectors.elastic.cluster import Cluster, ClusterError
from connectors.elastic.store import ElasticStore

__all__ = ["Cluster", "ClusterError", "ElasticStore"]

"""Kibana's API for saved objects."""

from collections.abc import Iterator
from typing import Any

import httpx

from connectors.elastic.cluster import authorization, trust
from connectors.findings import Finding
from records.errors import NextlookError
from records.settings.elasticsearch import ElasticsearchSettings

_REMEDY = "check kibana_url, ca_file, and that this user may manage saved objects"


def import_objects(settings: ElasticsearchSettings, objects: bytes) -> int:
    """Objects with the same ids are replaced."""
    upload = {"file": ("nextlook.ndjson", objects, "application/ndjson")}
    answer = _request(settings, "POST", "/api/saved_objects/_import?overwrite=true", files=upload)
    if not answer["success"]:
        causes = ", ".join(f"{error['id']} ({error['error']['type']})" for error in answer["errors"])
        raise NextlookError(f"Kibana at {settings.kibana_url} refused {causes}")
    return int(answer["successCount"])


def check_kibana(settings: ElasticsearchSettings) -> Iterator[Finding]:
    found = _request(settings, "GET", "/api/data_views")["data_view"]
    if any(view["title"] == f"{settings.index_prefix}-events" for view in found):  # a second space gets other ids
        yield Finding(f"Kibana: the views are installed at {settings.kibana_url}")
    else:
        yield Finding(f"Kibana: the views are not installed at {settings.kibana_url}", "run nextlook setup")


def _request(settings: ElasticsearchSettings, method: str, path: str, **content: Any) -> Any:
    url = f"{(settings.kibana_url or '').rstrip('/')}{path}"
    headers = {"kbn-xsrf": "true"} | authorization(settings)
    try:
        answer = httpx.request(method, url, headers=headers, verify=trust(settings), timeout=60, **content)
        if answer.is_success:
            return answer.json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise NextlookError(f"Kibana at {settings.kibana_url} cannot be used: {error}; {_REMEDY}") from error
    raise NextlookError(f"Kibana at {settings.kibana_url} answered {answer.status_code} to {path}; {_REMEDY}")

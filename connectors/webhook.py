"""Signed webhook calls, by the Standard Webhooks scheme.

A call holds a link and a count, never anything of an event. It waits in the store until the receiver takes it, so a
receiver that is down delays no verdict and misses no call.
"""

import base64
import hmac
import logging

import httpx
import orjson

from connectors.store import Between, Row, Store
from connectors.tables.feedback import NOTICES
from records.base import DAY_MS, now_ms
from records.settings.webhook import Occasion, WebhookSettings

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_RETRY_SECONDS = (15, 60, 300, 1800, 7200, 21_600, 57_600)
_KEPT_MS = 7 * DAY_MS


def notify(store: Store, settings: WebhookSettings, occasion: Occasion, cause: str, link: str, count: int) -> None:
    """Queue one call for this `cause`, an id, if the occasion has an address."""
    if settings.url(occasion):
        now, body = now_ms(), orjson.dumps({"link": link, "count": count})
        store.delete(NOTICES, {"created": Between(high=now - _KEPT_MS)})
        store.add(
            NOTICES, [{"id": cause, "occasion": occasion, "created": now, "due": now, "attempts": 0, "body": body}]
        )


def send_next(store: Store, settings: WebhookSettings) -> bool:
    """Try the call that has been due longest. False if none is due."""
    due = store.find(NOTICES, {"due": Between(high=now_ms() + 1)}, ["due"], 1)
    for notice in due:
        if _take(store, notice):
            if (fault := _call(settings, notice)) is None:
                store.update(NOTICES, [{"id": notice["id"], "due": None}])
            else:
                outlook = "it will be tried again" if notice["attempts"] < len(_RETRY_SECONDS) else "giving up"
                log.warning("webhook.%s_url: %s; %s", notice["occasion"], fault, outlook)
    return bool(due)


def signature(key: bytes, notice_id: str, timestamp: int, body: bytes) -> str:
    mac = hmac.digest(key, b"%b.%d.%b" % (notice_id.encode(), timestamp, body), "sha256")
    return f"v1,{base64.b64encode(mac).decode()}"


def _take(store: Store, notice: Row) -> bool:
    """Book the next attempt first, so that no other service makes this one, and a crash loses nothing."""
    attempts, taken = notice["attempts"], False

    def book(row: Row | None) -> Row | None:
        nonlocal taken
        taken = row is not None and (row["attempts"], row["due"]) == (attempts, notice["due"])
        due = now_ms() + 1000 * _RETRY_SECONDS[attempts] if attempts < len(_RETRY_SECONDS) else None
        return {"attempts": attempts + 1, "due": due} if taken else None

    store.modify(NOTICES, notice["id"], book)
    return taken


def _call(settings: WebhookSettings, notice: Row) -> str | None:
    """What went wrong, if anything. It never names the address, whose path is often a secret."""
    if (url := settings.url(notice["occasion"])) is None:
        return "it is no longer set"
    timestamp = now_ms() // 1000
    headers = {
        "content-type": "application/json",
        "webhook-id": notice["id"],
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(settings.key, notice["id"], timestamp, notice["body"]),
    }
    try:
        with httpx.stream(
            "POST", str(url), content=notice["body"], headers=headers, timeout=_TIMEOUT_SECONDS
        ) as answer:
            return None if answer.is_success else f"it answered {answer.status_code}"
    except httpx.HTTPError as error:
        return f"{type(error).__name__}: {error}"

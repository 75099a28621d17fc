"""The installation's key, and the record of erasures that is encrypted with it."""

import math
import secrets
import time
from functools import cached_property

import orjson

from connectors.store import Store
from connectors.tables.privacy import ERASURES, SECRETS
from features.email.vault import Vault
from records.base import now_ms
from records.erasure import Erasure, Names
from records.errors import UnconfiguredError
from records.feedback import fresh_id
from records.settings.email import EmailSettings

CHECK_SECONDS = 1.0
"""How long a running service may take to notice an erasure."""


class Privacy:
    """Every command and worker on one store gets the same key, and with it the same pseudonyms and ids."""

    def __init__(self, store: Store, settings: EmailSettings) -> None:
        self._store = store
        self._given = settings.key
        self._erasures: tuple[Erasure, ...] = ()
        self._checked = -math.inf

    @cached_property
    def vault(self) -> Vault:
        """The first to come settles the key. One from the settings is not stored: only a check on it is."""
        key = self._given.get_secret_value().encode() if self._given else secrets.token_bytes(32)
        proposed = Vault(key).digest(b"check") + (b"" if self._given else key)
        if (row := self._store.get(SECRETS, ["email"]).get("email")) is None:
            self._store.add(SECRETS, [{"id": "email", "content": proposed}])
            row = self._store.get(SECRETS, ["email"])["email"]
        check, stored_key = row["content"][:16], row["content"][16:]
        vault = Vault(key if self._given else stored_key)
        if vault.digest(b"check") != check:
            fix = "unset it, as this store has its own" if stored_key else "set it as it was at first"
            raise UnconfiguredError(f"NEXTLOOK_EMAIL__KEY is not the key that this store's data was made with: {fix}")
        return vault

    def erasures(self) -> tuple[Erasure, ...]:
        if (now := time.monotonic()) - self._checked > CHECK_SECONDS:
            rows = self._store.scan(ERASURES, {}, order=["until"])
            self._erasures = tuple(
                Erasure(tuple(orjson.loads(self.vault.open(row["names"]))), row["until"]) for row in rows
            )
            self._checked = now
        return self._erasures

    def record(self, names: Names, until: int | None = None) -> Erasure:
        until, sealed = until or now_ms(), self.vault.seal(orjson.dumps(names))
        self._store.add(ERASURES, [{"id": fresh_id(), "until": until, "names": sealed}])
        self._checked = -math.inf
        return Erasure(names, until)

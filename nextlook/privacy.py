"""The installation's vault for email, and its record of the people who have been erased."""

import math
import secrets
import time
from functools import cached_property
from pathlib import Path

import orjson

from connectors.store import Row, Store
from connectors.tables.privacy import ERASURES
from features.email.vault import Vault
from nextlook.email_key import EmailKey
from nextlook.settings import Settings
from records.base import now_ms
from records.erasure import Erasure, Names
from records.feedback import fresh_id

CHECK_SECONDS = 1.0
"""How long a running service may take to notice an erasure."""


class Privacy:
    """Every command and worker on one store gets the same key, and with it the same pseudonyms and ids."""

    def __init__(self, store: Store, home: Path, settings: Settings) -> None:
        self._key = EmailKey(store, home, settings)
        self._store = store
        self._key_is_given = settings.email.key is not None
        self._erasures: tuple[Erasure, ...] = ()
        self._checked = -math.inf

    @cached_property
    def vault(self) -> Vault:
        vault = Vault(key := self._key.find())
        if self._key.lies_in_store():  # erasures were encrypted with it too, and must not come to need its file
            rows = [row for row in self._store.scan(ERASURES, {}) if not row["key"]]
            self._store.put(ERASURES, [row | _self_contained(vault.open(row["names"])) for row in rows])
        self._key.settle(key)
        return vault

    def vault_in_use(self) -> Vault | None:
        """None where email has never been read, so that a key is made only for those who need one."""
        return self.vault if self._key.exists() else None

    def pseudonyms(self, names: Names) -> Names:
        return tuple(map(vault.pseudonym, names)) if (vault := self.vault_in_use()) else ()

    def erasures(self) -> tuple[Erasure, ...]:
        if (now := time.monotonic()) - self._checked > CHECK_SECONDS:
            self._erasures = tuple(map(self._read, list(self._store.scan(ERASURES, {}, order=["until"]))))
            self._checked = now
        return self._erasures

    def stop_checking(self) -> None:
        """Go on with the erasures so far, and use the store no more: a forked process may not share its connections."""
        self.erasures()
        self._checked = math.inf

    def record(self, names: Names, until: int | None = None) -> Erasure:
        until, content = until or now_ms(), orjson.dumps(names)
        sealed = {"names": self.vault.seal(content)} if self._key_is_given else _self_contained(content)
        self._store.add(ERASURES, [{"id": fresh_id(), "until": until, **sealed}])
        self._checked = -math.inf
        return Erasure(names, until)

    def _read(self, row: Row) -> Erasure:
        vault = Vault(row["key"]) if row["key"] else self.vault
        return Erasure(tuple(orjson.loads(vault.open(row["names"]))), row["until"])


def _self_contained(names: bytes) -> Row:
    """Out of the reach of searches, but needing nothing beyond the store: no alert gets in unless they can be read."""
    key = secrets.token_bytes(32)
    return {"names": Vault(key).seal(names), "key": key}

"""The live model of each profile, kept up to date."""

import logging
import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache

from connectors.bundles import live_versions, load_bundle
from connectors.store import Store, StoreUnavailableError
from policies.model import Model
from streams import metrics

log = logging.getLogger(__name__)

CONTEXT_FILE = "context.snapshot"
"""The bundle's copy of the stream context as training left it."""

_CHECK_SECONDS = 1.0
_RETRY_SECONDS = 60.0
_EARLIER_MODELS = 4


def load_model(store: Store, version: str) -> Model:
    return Model.from_files(version, load_bundle(store, version))


@dataclass
class _Slot:
    model: Model | None = None
    checked: float = -_CHECK_SECONDS
    lock: threading.Lock = field(default_factory=threading.Lock)


class LiveModels:
    """A caller holds one model for a whole batch, so a swap falls between batches."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots: dict[str, _Slot] = {}
        self._unusable: dict[str, float] = {}
        """When each bundle that failed to load may be tried again."""
        self._earlier = lru_cache(maxsize=_EARLIER_MODELS)(self._load)

    def get(self, profile: str) -> Model | None:
        slot = self._slots.setdefault(profile, _Slot())
        with slot.lock:
            if time.monotonic() - slot.checked >= _CHECK_SECONDS:
                self._update(profile, slot)
                slot.checked = time.monotonic()
            return slot.model

    def version(self, profile: str, version: str | None) -> Model | None:
        """The model that made a stored suggestion. The live one stands in if there was none, or it is gone."""
        live = self.get(profile)
        if version is None or (live and live.version == version):
            return live
        return self._earlier(version) or live

    def starting_context(self, profile: str) -> bytes | None:
        """What the live bundle knows of the stream so far."""
        model = self.get(profile)
        return load_bundle(self._store, model.version).get(CONTEXT_FILE) if model else None

    def _update(self, profile: str, slot: _Slot) -> None:
        """Take the latest live version that loads."""
        serving = slot.model.version if slot.model else None
        for version in live_versions(self._store, profile):
            if version == serving:
                return
            if time.monotonic() >= self._unusable.get(version, 0) and (model := self._load(version)):
                slot.model = model
                if serving:
                    metrics.MODEL.remove(profile, serving)
                metrics.MODEL.labels(profile, version).set(1)
                return

    def _load(self, version: str) -> Model | None:
        try:
            return load_model(self._store, version)
        except StoreUnavailableError:
            raise
        except Exception as error:  # whatever is wrong with a bundle, the one before it goes on serving
            log.error("bundle %s cannot be used: %s", version, error)
            self._unusable[version] = time.monotonic() + _RETRY_SECONDS
            return None

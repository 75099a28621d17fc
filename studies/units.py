"""A study as units of work, each saved when it ends, so that an interrupted study resumes and cores can share it."""

import json
import time
import zipfile
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from records.base import digest
from records.errors import NextlookError
from records.profile import Profile
from records.progress import Progress, quietly

Arrays = dict[str, NDArray[Any]]
Unit = Callable[[], Arrays]
"""Its result may depend on nothing but the study's inputs: not on the order of the units, nor on their process."""

_SECONDS = "cpu_seconds"


def seed_for(seed: int, *place: object) -> int:
    """A seed of its own for each place in a study."""
    return int(digest(repr((seed, *place)).encode()), 16) % 2**31


def fingerprint(profile: Profile, x: NDArray[np.float32], labels: NDArray[np.intp]) -> dict[str, str]:
    """What a study read. A file that is renamed or compressed gives the same."""
    layout = list(profile.features), profile.feature_groups, profile.label.benign, profile.library
    return {"profile": digest(repr(layout).encode()), "data": digest(x.tobytes() + labels.tobytes())}


class Units:
    """The saved units in one study's folder."""

    def __init__(
        self, out: Path, inputs: Mapping[str, object], jobs: int | None = 1, progress: Progress = quietly
    ) -> None:
        """`inputs` is all that the units' results depend on. A folder that was begun with others is refused.

        With None for `jobs`, every core is used.
        """
        self._folder, self._jobs, self._progress = out / "units", jobs or joblib.cpu_count(), progress
        self.cpu_seconds: dict[str, float] = {}
        """What each stage cost, whenever its units ran."""
        self._folder.mkdir(parents=True, exist_ok=True)
        record, inputs = self._folder / "inputs.json", {"version": version("nextlook"), **inputs}
        if not any(self._folder.glob("*.npz")):
            record.write_text(json.dumps(inputs))
        try:
            earlier = dict(json.loads(record.read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            raise NextlookError(f"{record} is missing or damaged: choose another --out, or empty this one") from None
        if changed := [name for name, value in inputs.items() if earlier.get(name) != value]:
            raise NextlookError(
                f"{out} holds a study with other inputs ({', '.join(changed)}): choose another --out, or empty this one"
            )

    def run(self, stage: str, units: Mapping[str, Unit]) -> dict[str, Arrays]:
        """Results by name. Only units that have none yet are run."""
        paths = {name: self._folder / f"{name}.npz" for name in units}
        waiting = [name for name, path in paths.items() if not zipfile.is_zipfile(path)]
        done = len(units) - len(waiting)
        self._progress(stage, done, len(units))
        workers = joblib.Parallel(
            max(1, min(self._jobs, len(waiting))), return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        for _ in workers(joblib.delayed(_work)(units[name], paths[name]) for name in waiting):
            done += 1
            self._progress(stage, done, len(units))
        results = {name: _load(path) for name, path in paths.items()}
        self.cpu_seconds[stage] = sum(float(result.pop(_SECONDS)) for result in results.values())
        return results


def _work(unit: Unit, path: Path) -> None:
    """On one thread, since sums in another order would round differently."""
    started = time.process_time()
    with threadpool_limits(1):
        result: dict[str, Any] = unit()
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        np.savez_compressed(file, **result, cpu_seconds=time.process_time() - started)
    unfinished.replace(path)


def _load(path: Path) -> Arrays:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)

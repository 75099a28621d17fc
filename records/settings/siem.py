"""The asset list, and the alert indices to poll."""

from pathlib import Path

from records.base import Frozen


class SiemSettings(Frozen):
    assets: Path | None = None
    """By default `assets.csv` in the home folder, if it is there."""

"""The last step of writing a file that must appear whole or not at all."""

import os
from pathlib import Path


def put_in_place(source: Path, target: Path) -> None:
    """Both are on one disk. Once it returns, `target` survives a power cut."""
    _flush(source)
    source.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

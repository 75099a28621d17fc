"""Finds profile files and reads them."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from records.errors import NextlookError, NotFoundError, describe
from records.limits import PROFILE_BYTES
from records.profile import Profile

BUILTIN = Path(__file__).parent / "builtin"


def profile_names(folder: Path | None = None) -> list[str]:
    """The built-in profiles and those in `folder`. A file whose name starts with `_` is only there to be extended."""
    paths = [path for place in (BUILTIN, folder) if place for path in place.glob("*.toml")]
    return sorted({path.stem for path in paths if not path.stem.startswith("_")})


def load_profile(reference: str, folder: Path | None = None) -> Profile:
    """The profile with this name, from `folder` or else built in, or the one in the file at this path."""
    path = _locate(reference, folder, Path(), ())
    try:
        return Profile.model_validate({"name": path.stem.lower()} | _read(path, folder, ()))
    except ValidationError as error:
        raise NextlookError(f"{path}: {describe(error)}") from None


def _locate(reference: str, folder: Path | None, beside: Path, extending: tuple[Path, ...]) -> Path:
    """Skips the files that are being extended, so that a user's `unsw.toml` can extend the built-in `unsw`."""
    named = [place / f"{reference.lower()}.toml" for place in (folder, BUILTIN) if place and "/" not in reference]
    for path in (*named, beside / reference):
        if path.is_file() and path.resolve() not in extending:
            return path
    if extending:
        raise NextlookError(f"{extending[-1]}: extends {reference!r}, which does not exist or leads back to this file")
    raise NotFoundError(f"no profile {reference!r}: give a TOML file or one of {', '.join(profile_names(folder))}")


def _read(path: Path, folder: Path | None, extending: tuple[Path, ...]) -> dict[str, Any]:
    if path.stat().st_size > PROFILE_BYTES:
        raise NextlookError(f"{path}: larger than the limit of {PROFILE_BYTES:,} bytes for a profile")
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise NextlookError(f"{path}: not TOML in UTF-8: {error}") from None
    if (parent := content.pop("extends", None)) is None:
        return content
    extending = (*extending, path.resolve())
    inherited = _read(_locate(str(parent), folder, path.parent, extending), folder, extending)
    inherited.pop("name", None)
    return _merge(inherited, content)


def _merge(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. `false` in place of an inherited table or description removes it."""
    merged = dict(inherited)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _merge(merged[key], value)
        elif value is False and isinstance(merged.get(key), dict | str):
            del merged[key]
        else:
            merged[key] = value
    return merged

"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Takes a stage's name, how much of it is done, and its total if that is known."""


def quietly(stage: str, done: int, total: int | None) -> None:
    """Reports nothing."""

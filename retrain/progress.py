"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, how much of it is done, and its total."""


def quietly(stage: str, done: int, total: int) -> None:
    """Reports nothing."""

"""Messages and progress, which go to standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from records.progress import Progress

if TYPE_CHECKING:
    from records.messages import DeadLetter

_QUIET_SECONDS = 5.0


def printable(text: str) -> str:
    """Attackers write alert fields, and a control character could rewrite the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def report_dead(letters: Iterable["DeadLetter"]) -> None:
    for letter in letters:
        say(f"{letter.place}: {letter.cause}")


@contextmanager
def progress(*, bar: bool = True) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere, a line now and then."""
    if not (bar and sys.stderr.isatty()):
        yield _occasional_lines()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()
    console = Console(stderr=True)
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=console, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def advance(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(printable(stage), total=total)
            display.update(tasks[stage], completed=done, total=total)

        yield advance


def _occasional_lines() -> Progress:
    last = time.monotonic()

    def advance(stage: str, done: int, total: int | None) -> None:
        nonlocal last
        if total and time.monotonic() - last >= _QUIET_SECONDS:
            last = time.monotonic()
            say(f"{stage}: {done / total:.0%}")

    return advance

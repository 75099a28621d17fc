"""Tells a fault that one event sets off from trouble that no event is to blame for.

Trouble pauses intake until it is mended. A fault must not, or whoever can write an event could stop its feed.
"""

import logging
import traceback
from pathlib import Path

from records.errors import NextlookError
from streams import metrics

log = logging.getLogger(__name__)

TROUBLE = (NextlookError, OSError, MemoryError)
"""Of the store, the brokers, the settings or the machine. Any other exception is a fault."""


def halves(count: int) -> tuple[range, range]:
    """The rows of a batch in two parts, to be tried apart until the event that fails is alone."""
    return range(count // 2), range(count // 2, count)


def note_fault(profile: str, stage: str, place: str, error: Exception) -> str:
    """Log and count it, and return its cause. The exception's own text is left out, since it may quote an email."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"its {stage} failed with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    log.error("%s, %s: %s; please report this", profile, place, cause)
    metrics.FAULTS.labels(profile, stage).inc()
    return cause

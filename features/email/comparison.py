"""Outbound emails against their senders' habits, a batch at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from features.email.case import Standing
from features.email.measures import MEASURES

_BORROWED_EMAILS = 4
"""The organisation's habits count as this many of the sender's emails, so that a newcomer has something to go by."""
_LEAST_VARIANCE = 0.02
"""Or anything at all would be infinitely far from a habit that has never varied."""
_MIDDLING_SURPRISE = 6.0
_FREE_MAIL = MEASURES.index("free_mail_recipients")


def against_habits(standings: Sequence[Standing]) -> dict[str, NDArray[np.float64]]:
    """Features by name, each (emails,) and NaN where unknown. They are rounded, so that a restart changes no digit."""
    measures = np.array([standing.measures for standing in standings], dtype=np.float64).reshape(-1, len(MEASURES))
    count, own_mean, own_variance = _moments([standing.usual for standing in standings])
    _, common_mean, common_variance = _moments([standing.common for standing in standings])
    share, apart = count / (count + _BORROWED_EMAILS), own_mean - common_mean
    mean = common_mean + share * apart
    variance = share * own_variance + (1 - share) * (common_variance + share * apart**2)
    deviations = (measures - mean) / np.sqrt(variance + _LEAST_VARIANCE)
    surprise = np.log1p(np.fmax(deviations, 0) ** 2).sum(axis=1)  # no one measure can outweigh several together
    known = np.where(count > 0, deviations, np.nan).round(3) + 0.0
    return {f"{name}_vs_usual": column for name, column in zip(MEASURES, known.T, strict=True)} | {
        "sent_that_day": np.array([standing.sent_that_day for standing in standings], dtype=np.float64),
        "sent_privately_that_week": np.array([s.sent_privately_that_week for s in standings], dtype=np.float64),
        "earlier_emails": count.max(axis=1),
        "novelty": (surprise / (surprise + _MIDDLING_SURPRISE)).round(4),
        "usual_free_mail": np.where(count > 0, np.expm1(np.abs(own_mean)), np.nan)[:, _FREE_MAIL].round(3),
    }


def _moments(packed: Sequence[bytes]) -> NDArray[np.float64]:
    """(3, emails, measures): counts, means and variances."""
    return np.frombuffer(b"".join(packed)).reshape(-1, len(MEASURES), 3).transpose(2, 0, 1)

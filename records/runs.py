"""A run: repeats of one alert that follow each other closely. It is one stack until a verdict cuts it."""

import msgspec

QUIET_SECONDS = 3600
LONGEST_SECONDS = 86_400

SHARED = ":"
"""It is in the stack keys that several profiles may give."""


class Run(msgspec.Struct, array_like=True, gc=False):
    id: str
    """The id of its first alert."""
    first: float
    last: float

    def take(self, time: float) -> bool:
        """Stretch the run to an alert at this time, unless over an hour lies between or it would last over a day."""
        first, last = min(self.first, time), max(self.last, time)
        if not self.first - QUIET_SECONDS <= time <= self.last + QUIET_SECONDS or last - first > LONGEST_SECONDS:
            return False
        self.first, self.last = first, last
        return True

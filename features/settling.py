"""For a reader of files, which cannot take back what it has written: each event once, in its final form."""

from collections import deque
from collections.abc import Iterable, Iterator

from features.events import Events
from records import limits
from records.profile import Profile


class Settling:
    """What a context derived, in the order of first records. Of email only the outbound, once it can change no more."""

    def __init__(self, profile: Profile) -> None:
        self._revised_later = profile.kind == "email"
        self._held: deque[Events] = deque()
        self._places: dict[str, tuple[Events, int]] = {}

    def add(self, batch: Events) -> list[Events]:
        """The batches that are final now."""
        if not self._revised_later:
            return [batch]
        places = self._places
        firsts = batch.take([row for row, event in enumerate(batch.items) if event.id not in places])
        for row, event in enumerate(batch.items):
            if event.id in places:
                _revise(*places[event.id], batch, row)
        for event in firsts.items:
            event.state = None  # only the store needs it
        places.update((event.id, (firsts, row)) for row, event in enumerate(firsts.items))
        if len(firsts):
            self._held.append(firsts)
        return list(self.release(keep=limits.OPEN_EMAILS))

    def release(self, keep: int = 0) -> Iterator[Events]:
        """All that is held, but for the latest batches that make up `keep` events."""
        while self._held and len(self._places) - len(self._held[0]) >= keep:
            events = self._held.popleft()
            for event in events.items:
                del self._places[event.id]
            yield events.take([row for row, event in enumerate(events.items) if event.queued])


def settled(profile: Profile, batches: Iterable[Events]) -> Iterator[Events]:
    settling = Settling(profile)
    for batch in batches:
        yield from settling.add(batch)
    yield from settling.release()


def _revise(earlier: Events, place: int, later: Events, row: int) -> None:
    if later.items[row].revision > earlier.items[place].revision:
        earlier.items[place] = later.items[row]
        earlier.table.numbers[place] = later.table.numbers[row]
        for name, words in earlier.table.words.items():
            words[place] = later.table.words[name][row]

"""For a reader of files, which cannot take back what it has written: each event once, in its final form."""

from collections import deque
from collections.abc import Iterable, Iterator

from features.events import Events
from records import limits
from records.profile import Profile


def settled(profile: Profile, batches: Iterable[Events]) -> Iterator[Events]:
    """What a context derived, in the order of first records. Of email only the outbound, once it can change no more."""
    if profile.kind != "email":
        yield from batches
        return
    held: deque[Events] = deque()
    places: dict[str, tuple[Events, int]] = {}

    def release() -> Events:
        events = held.popleft()
        for event in events.items:
            del places[event.id]
        return events.take([row for row, event in enumerate(events.items) if event.queued])

    for batch in batches:
        firsts = batch.take([row for row, event in enumerate(batch.items) if event.id not in places])
        for row, event in enumerate(batch.items):
            if event.id in places:
                _revise(*places[event.id], batch, row)
        for event in firsts.items:
            event.state = None  # only the store needs it
        places.update((event.id, (firsts, row)) for row, event in enumerate(firsts.items))
        if len(firsts):
            held.append(firsts)
        while held and len(places) - len(held[0]) >= limits.OPEN_EMAILS:
            yield release()
    while held:
        yield release()


def _revise(earlier: Events, place: int, later: Events, row: int) -> None:
    if later.items[row].revision > earlier.items[place].revision:
        earlier.items[place] = later.items[row]
        earlier.table.numbers[place] = later.table.numbers[row]
        for name, words in earlier.table.words.items():
            words[place] = later.table.words[name][row]

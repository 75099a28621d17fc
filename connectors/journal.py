"""One profile's context journal and checkpoint in the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import zstandard

from connectors.blobs import DamagedBlobError, delete_blob, read_blob, write_blob
from connectors.store import Between, Row, Store
from connectors.tables.context import CHECKPOINTS, JOURNAL
from records.errors import NextlookError
from records.feedback import Verdict


@dataclass(frozen=True)
class Entry:
    """All the input of one step of the context stage."""

    sequence: int
    unconfirmed_from: int
    """The earliest step whose results were not yet known to be safe when this one was written."""
    verdicts: list[Verdict]
    events: bytes
    forgotten: Sequence[str] = ()
    """The names of a person who is being erased. A checkpoint follows at once, and deletes the entry."""


@dataclass(frozen=True)
class Journal:
    store: Store
    profile: str

    def append(self, entry: Entry) -> bool:
        """False if another owner has taken this step: a sequence number can be written only once."""
        row = {
            "id": self._id(entry.sequence),
            "profile": self.profile,
            "sequence": entry.sequence,
            "unconfirmed_from": entry.unconfirmed_from,
            "verdicts": [verdict.model_dump(mode="json") for verdict in entry.verdicts],
            "forgotten": list(entry.forgotten),
            "events": zstandard.compress(entry.events, level=1),
        }
        added = self.store.add(JOURNAL, [row])
        for cause in added.refused.values():
            raise NextlookError(f"the store refused the context journal of {self.profile}: {cause}")
        # A checkpoint deletes the entries that it covers, and would otherwise free their numbers.
        return not added.existing and self.checkpointed() < entry.sequence

    def interject(self, events: bytes, forgotten: Sequence[str]) -> None:
        """Take the next free step without being the owner, who finds it there and catches up."""
        sequence = self.checkpointed() + 1
        while not self.append(Entry(sequence, 0, [], events, forgotten)):
            sequence = max(sequence, self.checkpointed()) + 1

    def entries_after(self, sequence: int) -> Iterator[Entry]:
        for number in count(sequence + 1):
            if (row := self.store.get(JOURNAL, [self._id(number)]).get(self._id(number))) is None:
                return
            verdicts = [Verdict.model_validate(verdict) for verdict in row["verdicts"]]
            events = zstandard.decompress(row["events"])
            yield Entry(number, row["unconfirmed_from"], verdicts, events, row["forgotten"] or ())

    def checkpointed(self) -> int:
        """The last step that the checkpoint covers, or -1 if there is no checkpoint."""
        row = self._checkpoint_row()
        return int(row["sequence"]) if row else -1

    def read_checkpoint(self) -> tuple[int, bytes] | None:
        while row := self._checkpoint_row():
            try:
                return row["sequence"], read_blob(self.store, row["blob"])
            except DamagedBlobError as error:
                if row == self._checkpoint_row():  # and not just replaced by a later one
                    raise DamagedBlobError(f"the context checkpoint of {self.profile}: {error}") from None
        return None

    def write_checkpoint(self, sequence: int, state: bytes) -> None:
        blob = unused = write_blob(self.store, state)

        def advance(row: Row | None) -> Row | None:
            nonlocal unused
            if row and row["sequence"] >= sequence:
                unused = blob
                return None
            unused = row["blob"] if row else ""
            return {"sequence": sequence, "blob": blob}

        self.store.modify(CHECKPOINTS, self.profile, advance)
        delete_blob(self.store, unused)
        self.store.refresh(JOURNAL)
        self.store.delete(JOURNAL, {"profile": self.profile, "sequence": Between(high=sequence + 1)})

    def discard(self) -> None:
        """The checkpoint's row goes last, since it is how the rest is found."""
        if row := self._checkpoint_row():
            self.store.refresh(JOURNAL)
            self.store.delete(JOURNAL, {"profile": self.profile})
            delete_blob(self.store, row["blob"])
            self.store.delete(CHECKPOINTS, {"id": self.profile})

    def _checkpoint_row(self) -> Row | None:
        return self.store.get(CHECKPOINTS, [self.profile]).get(self.profile)

    def _id(self, sequence: int) -> str:
        return f"{self.profile}-{sequence}"

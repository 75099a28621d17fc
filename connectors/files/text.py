"""A file or a pipe as text, in pieces of bounded size, each as soon as it arrives."""

import codecs
import io
import json
import os
import re
import select
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, cast

from xopen import xopen

from records.errors import NextlookError, NotFoundError
from records.limits import EVENT_BYTES
from records.messages import Message

Progress = Callable[[int, int | None], None]
"""Takes the bytes read so far and the file's size, which a pipe does not have."""

STANDARD_INPUT = Path("-")
CHUNK_BYTES = 1 << 17
TOO_LONG = f"larger than the limit of {EVENT_BYTES:,} bytes for an event"
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_TEXT = {
    rb"PK\x03\x04": "an Excel workbook or a zip archive: save the sheet as CSV, or unpack the archive",
    rb"\xd0\xcf\x11\xe0": "an Office document: save it as CSV",
    rb"PAR1\x15": "a Parquet file: export it as CSV or JSON lines",
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive: unpack it first",
    rb"\x1f\x8b\x08": "compressed twice: unpack it first",
}


class Text:
    """One source of text, plain or compressed. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, on_bytes: Progress | None = None) -> None:
        self.path = path
        self.name = "stdin" if path == STANDARD_INPUT else os.fsencode(path.name).decode(errors="replace")
        self.characters = 0
        """How many it has given out."""
        self._on_bytes = on_bytes
        self._pipe: io.BufferedIOBase | None = None

    @property
    def repeatable(self) -> bool:
        """Whether it can be read a second time."""
        return self._pipe is None

    def idle(self, seconds: float = 0) -> bool:
        """Whether a pipe stays empty for this long, so that whatever is in hand should not wait for more."""
        with suppress(OSError):  # a stream with no descriptor
            return self._pipe is not None and not select.select([self._pipe], [], [], seconds)[0]
        return False

    def chunks(self) -> Iterator[str]:
        """Pieces that may end anywhere, but for the last, which ends a line. Undecodable bytes become surrogates."""
        decoder = None
        ending = "\n"
        for data in self._bytes():
            decoder = decoder or self._decoder(data)
            if chunk := decoder.decode(data, final=not data):
                self.characters += len(chunk)
                if "\ufeff" in chunk:  # files that were joined keep their byte-order marks
                    yield (ending + chunk).replace("\n\ufeff", "\n")[1:]
                else:
                    yield chunk
                ending = chunk[-1]
        if ending != "\n":
            yield "\n"

    def error(self, cause: str, line: int | None = None) -> NextlookError:
        where = self.name if self.path == STANDARD_INPUT else self.path
        return NextlookError(f"{where}:{line}: {cause}" if line else f"{where}: {cause}")

    def fault(self, content: str, line: int, cause: str) -> Message:
        """The message for something that cannot be read."""
        return Message(content.encode(errors="surrogateescape")[:EVENT_BYTES], f"{self.name}:{line}", "", cause)

    def _decoder(self, head: bytes) -> io.IncrementalNewlineDecoder:
        for signature, kind in NOT_TEXT.items():
            if re.match(signature, head):
                raise self.error(f"is not CSV or JSON but {kind}")
        encoding = json.detect_encoding(head)  # UTF-8, -16 or -32, with or without a byte-order mark
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)

    def _bytes(self) -> Iterator[bytes]:
        """The content after decompression, and then nothing, to mark its end."""
        with ExitStack() as stack:
            raw = io.BufferedReader(self._open(stack), CHUNK_BYTES)
            stream = cast(io.BufferedIOBase, stack.enter_context(xopen(raw, "rb", threads=0)))
            data = None
            while data != b"":
                try:
                    data = stream.read1(CHUNK_BYTES)
                except EOFError:
                    raise self.error("the archive ends too early: copy the file again") from None
                except Exception as error:  # each decompressor has an error class of its own
                    raise self.error(f"is damaged and cannot be read to its end: {error}") from None
                yield data

    def _open(self, stack: ExitStack) -> "_Counted":
        if self.path == STANDARD_INPUT:
            self._pipe = cast(io.BufferedIOBase, sys.stdin.buffer)
            return _Counted(self._pipe, None, self._on_bytes)
        try:
            file = stack.enter_context(self.path.open("rb"))
        except FileNotFoundError:
            raise NotFoundError(f"{self.path}: no such file") from None
        except IsADirectoryError:
            raise self.error("is a folder: name a file in it") from None
        except OSError as error:
            raise self.error(f"cannot be opened: {error.strerror}") from None
        status = os.fstat(file.fileno())
        self._pipe = None if stat.S_ISREG(status.st_mode) else file
        return _Counted(file, None if self._pipe else status.st_size, self._on_bytes)


class _Counted(io.RawIOBase):
    """Reports progress. It has no name, so that xopen goes by the content and not by the file's extension."""

    def __init__(self, source: io.BufferedIOBase, total: int | None, on_bytes: Progress | None) -> None:
        self._source, self._total, self._on_bytes = source, total, on_bytes
        self._done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read1(len(buffer))
        buffer[: len(data)] = data
        self._done += len(data)
        if self._on_bytes:
            self._on_bytes(self._done, self._total)
        return len(data)


def split_lines(chunks: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each chunk completes. A line past the limit loses its middle, but stays past the limit."""
    unfinished = ""
    for chunk in chunks:
        lines = chunk.split("\n")
        lines[0] = unfinished if len(unfinished) > EVENT_BYTES else unfinished + lines[0]
        unfinished = lines.pop()
        yield lines


def sound(content: str) -> str:
    """The text of one event, or a ValueError. Bytes that are not UTF-8 may be Excel's default, Windows-1252."""
    if len(content) > EVENT_BYTES // 4 and len(content.encode(errors="surrogateescape")) > EVENT_BYTES:
        raise ValueError(TOO_LONG)
    if not content.isascii() and (byte := UNDECODED.search(content)):
        from charset_normalizer import from_bytes  # slow to import, and seldom needed

        western = from_bytes(content.encode(errors="surrogateescape"), cp_isolation=["cp1252"]).best()
        if western is None:
            raise ValueError(f"the byte {ord(byte[0]) & 0xFF:#x} is not UTF-8: save the file as UTF-8")
        return str(western)
    return content

"""CPU time to read a record, beside the standard library on the same file.

python -m benchmarks.files
"""

import csv
import gzip
import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from connectors.files import read_file
from records.profile_files import load_profile

SOURCE = Path(__file__).parents[2] / "shared" / "data" / "unsw" / "partition-82k.csv.gz"
ROWS = 30_000


def seconds(work: Callable[[], int]) -> float:
    start = time.process_time()
    assert work() == ROWS
    return time.process_time() - start


def compare(path: Path, content: str, peer_name: str, peer: Callable[[TextIO], Iterable[object]]) -> None:
    path.write_text(content)
    profile = load_profile("unsw")

    def ours() -> int:
        return sum(map(len, read_file(path, profile)))

    def theirs() -> int:
        with path.open() as file:
            return sum(1 for _ in peer(file))

    own, other = (
        min(times) / ROWS * 1e6 for times in zip(*((seconds(ours), seconds(theirs)) for _ in range(3)), strict=True)
    )
    print(f"{path.name:20} {own:5.1f} µs   {peer_name:15} {other:5.1f} µs   {own / other:.2f} times its time")


def main() -> None:
    with gzip.open(SOURCE, "rt", encoding="utf-8-sig") as file:
        lines = file.readlines()[: ROWS + 1]
    table, records = "".join(lines), list(csv.DictReader(lines))
    with TemporaryDirectory() as name:
        folder = Path(name)
        compare(folder / "plain.csv", table, "csv.DictReader", csv.DictReader)
        european = table.replace(",", ";").replace(".", ",")
        compare(folder / "decimal-commas.csv", european, "csv.DictReader", partial(csv.DictReader, delimiter=";"))
        compare(folder / "lines.jsonl", "\n".join(map(json.dumps, records)), "file iteration", iter)
        compare(folder / "array.json", json.dumps(records), "json.load", json.load)


if __name__ == "__main__":
    main()

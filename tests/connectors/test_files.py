import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sys
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.files import delimited, read_file, read_lines, read_table, reading, text
from records.errors import NextlookError
from records.limits import EVENT_BYTES
from records.profile import Profile, fold
from records.profile_files import load_profile

COLUMNS = ["host", "seen at", "bytes", "note", "label"]
DESCRIPTION = {
    "name": "tiny",
    "source": {"columns": COLUMNS},
    "event": {"time": "seen_at", "title": "note", "entities": {"host": "host"}},
    "label": {"benign": ["ok"]},
    "initial": {"bytes": "Size"},
}
PROFILE = Profile.model_validate(DESCRIPTION)
HEADER = ",".join(COLUMNS) + "\n"
BODY = "a,2024-01-02 10:00,1234.5,José,ok\nb,2024-01-15 11:00,7,x y,bad\nc,2024-02-03 12:00,1000,,ok\n"
CLEAN = HEADER + BODY
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "alerts"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
        return path

    return write


@pytest.fixture(scope="module")
def read(save):
    return lambda content, profile=PROFILE: [m for batch in read_file(save(content), profile) for m in batch]


@contextmanager
def chunks_of(size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", size)
        yield


def record(message):
    return json.loads(message.text)


def content(messages):
    return [(m.stamp, m.fault, {fold(name): cell for name, cell in record(m).items()}) for m in messages]


def lines(messages, *, faulty):
    return [int(m.place.split(":")[1]) for m in messages if bool(m.fault) == faulty]


SAVED = {
    "no header": BODY,
    "no header, a title": "Alerts of 2024\n\n" + BODY,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "spaces": CLEAN.replace(",", ", "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "capitals": HEADER.upper() + BODY,
    "titles": '#TYPE Alert\n"Weekly" alerts,,,,\nRows,3\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nb", "\n\n  \n,,,,\n-,-,,,\nb") + ",,,,\n",
    "joined exports": "Alerts\n" + CLEAN.replace("\nb", f"\n\ufeffAlerts\n{HEADER.upper()}b"),
    "joined in another order": CLEAN[: CLEAN.index("c,")]
    + "bytes,host,seen at,note,label\n1000,c,2024-02-03 12:00,,ok",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "many blank lines": "\n" * 200 + CLEAN,
    "fenced": f"```csv\n{CLEAN}```\n",
    "decimal commas": SEMICOLONS.replace("1234.5", "1.234,5").replace("1000", "1.000"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1000", '"1,000"'),
    "day first": CLEAN.replace("2024-01-02", "02.01.2024").replace("2024-01-15", "15.01.2024"),
    "month first": CLEAN.replace("2024-01-02", "1/2/24").replace("2024-01-15", "1/15/24"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{library.__name__: library.compress(CLEAN.encode()) for library in (gzip, bz2, lzma, zstandard)},
    "zeek": "#separator \\x09\n#fields\t" + CLEAN.replace(",", "\t").replace("é", "\\xc3\\xa9") + "#close\t2024\n",
    "json lines": "// exported\n" + LINES.replace("\n", "\r\n\n"),
    "json array": json.dumps(ROWS),
    "pretty json array in utf-16": json.dumps(ROWS, indent=2).encode("utf-16"),
    "pretty objects": "\n".join(json.dumps(row, indent=0) for row in ROWS),
    "objects back to back": LINES.replace("\n", ""),
}


@pytest.mark.parametrize("size", [16, 1 << 16])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_records_and_stamps(read, way, size):
    clean = read(CLEAN)
    assert [message.body for message in clean] == ROWS
    with chunks_of(size):
        assert content(read(SAVED[way])) == content(clean)


def test_stamps_outlast_labels_and_appending_but_tell_rows_and_files_apart(read):
    stamps = [message.stamp for message in read(CLEAN)]
    longer = [message.stamp for message in read(CLEAN.replace("ok", "bad") + BODY)]
    assert longer[:3] == stamps
    assert len(set(longer)) == 6
    assert not set(stamps) & {message.stamp for message in read(CLEAN.replace("1234.5", "1234.6"))}


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("position", [0, 1, 3])
@pytest.mark.parametrize(
    "row",
    [
        "d,2024-01-01,5",
        "10.0.0.1,2024-01",
        "d,2024-01-01,5,x,ok,y",
        'd,2024-01-01,5,"x,ok',
        'd,2024-01-01,5,"x"y,ok',
        "d,2024-01-01,5,\udc81,ok",
        "Total,,2241.5,,",
    ],
)
def test_a_damaged_row_is_reported_and_costs_no_other(read, header, position, row):
    rows = BODY.splitlines()
    messages = read(header + "\n".join([*rows[:position], row, *rows[position:]]))
    assert [m.body for m in messages if not m.fault] == ROWS
    assert lines(messages, faulty=True) == [position + 1 + bool(header)]
    assert messages[position].body == row.encode(errors="surrogateescape")


def test_an_unclosed_quote_does_not_swallow_rows_up_to_the_next_quote(read):
    messages = read(HEADER + 'd,,5,"x,ok\n' + BODY + 'e,,5,"two\nlines",ok\nf,,6,,ok')
    assert (lines(messages, faulty=True), lines(messages, faulty=False)) == ([2], [3, 4, 5, 6, 8])


def test_a_data_row_above_the_header_is_no_title(read):
    assert lines(read("d,2024-01-01,5,x,ok\n" + CLEAN, tiny(columns=[])), faulty=True) == [1]


def tiny(**source):
    return Profile.model_validate(DESCRIPTION | {"source": source})


def test_an_ambiguous_date_is_refused_unless_the_profile_has_the_order(read):
    ambiguous = HEADER + "a,1/1/2024,1,,ok\na,1/2/2024,1,,ok\n"
    with pytest.raises(NextlookError, match=r"alerts:3: seen at: '1/2/2024' is ambiguous.*date_order"):
        read(ambiguous)
    with pytest.raises(NextlookError, match="both ways"):
        read(ambiguous + "a,13/2/2024,1,,ok\na,2/13/2024,1,,ok\n")
    assert read(ambiguous, tiny(date_order="dmy"))[1].body["seen at"] == "2024-02-01"


def test_a_doubtful_number_is_settled_by_a_later_row_or_reported(read):
    doubtful = HEADER.replace(",", ";") + "a;;1.234;;ok\n" + "a;;5;;ok\n" * 50
    with chunks_of(64):
        assert read(doubtful + "a;;0,5;;ok")[0].body["bytes"] == "1234"
        assert read(doubtful + "a;;0.5;;ok")[0].body["bytes"] == "1.234"
    assert "bytes: '1.234' is ambiguous" in read(doubtful)[0].fault
    assert read(doubtful.replace(";", ","))[0].body["bytes"] == "1.234"


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("Title\nhost,size\na,1\nb,2\n", "alerts:2: lacks the column bytes"),
        (CLEAN.replace("bytes", "size"), "alerts:1: lacks the column bytes"),
        ("v,w,x,y,z\n" + BODY, "lacks the column bytes"),
        ("#fields\tts\tuid\n1\tC\n", "lacks the column bytes"),
        (LINES.replace("bytes", "size"), "lacks the field bytes"),
        (CLEAN.replace("note", "Bytes"), "more than one column is named bytes"),
        (HEADER + "a,45293.4375,1,,ok", "alerts:2: seen at: '45293.4375' looks like a spreadsheet's count of days"),
        (b"PK\x03\x04" + CLEAN.encode(), "Excel workbook"),
        (bytes(range(256)) * 4, "binary"),
        ("\n\n", "is empty"),
    ],
)
def test_files_that_are_refused(read, file, cause):
    with pytest.raises(NextlookError, match=cause):
        read(file)


def test_thousands_points_leave_codes_but_not_addresses(read):
    def hosts(*cells):
        return [message.body["host"] for message in read("".join(f"{cell};;1;;ok\n" for cell in cells))]

    assert hosts("1.631", "1.697.710", "192.168.131.109") == ["1631", "1697710", "192.168.131.109"]
    assert hosts("1.631", "192.168.131.109") == ["1.631", "192.168.131.109"]
    assert read("1.631;;1;67.453;ok")[0].body["host"] == "1631"


def test_missing_files_and_folders_are_refused(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "gone.csv: no such file"), (tmp_path, "is a folder")):
        with pytest.raises(NextlookError, match=cause):
            list(read_file(path, PROFILE))


def test_required_fields_may_be_nested_and_come_late(read):
    assert len(read('{"flow": 1}\n' * 20 + '{"Alert": [{"rule.id": 1}]}', tiny(required=["alert.rule.id"]))) == 21


@pytest.mark.parametrize("library", [gzip, lzma, zstandard])
def test_a_truncated_archive_gives_its_rows_before_the_error(save, library):
    packed = library.compress((HEADER + "".join(f"h{n},,{n},,ok\n" for n in range(20_000))).encode())
    seen = []
    with pytest.raises(NextlookError, match="ends too early"):
        seen.extend(m.body["bytes"] for batch in read_file(save(packed[:-30]), PROFILE) for m in batch)
    assert len(seen) > 15_000
    assert seen == list(map(str, range(len(seen))))


def test_json_recovers_from_damaged_records(read):
    messages = read(
        '[\n{"bytes": 1},\n42,\n{"bytes": 2, "note": "cut\n{"bytes": 3},\n{"a": [1},\n"b": 2},\n{"bytes": 4}]'
    )
    assert [(m.place[7:], m.body) for m in messages[:4]] == [
        ("2", b'{"bytes": 1}'),
        ("3", b"42"),
        ("4", b'{"bytes": 2, "note": "cut'),
        ("5", b'{"bytes": 3}'),
    ]
    assert messages[-1].body == b'{"bytes": 4}'
    assert [m.body for m in read('{"bytes": [\n' + LINES)] == [b'{"bytes": [', *LINES.encode().splitlines()]
    assert lines(read('es": 1}\n' + LINES), faulty=True) == [1]
    with pytest.raises(NextlookError, match="array never closes"):
        read(json.dumps(ROWS)[:-1])


@pytest.mark.parametrize(
    "form", [CLEAN + "d,,1,%s,ok\n" + BODY, LINES + '{"note": "%s"}\n' + LINES, json.dumps([*ROWS, {"a": "%s"}, *ROWS])]
)
def test_an_endless_record_is_one_fault_and_takes_bounded_memory(save, form):
    path = save(form % ("x" * 16 * EVENT_BYTES))
    tracemalloc.start()
    messages = [message for batch in read_file(path, PROFILE) for message in batch]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ["larger than the limit" in (message.fault or "") for message in messages] == [0, 0, 0, 1, 0, 0, 0]
    assert peak < 12 * EVENT_BYTES


@pytest.mark.timeout(10)
@pytest.mark.parametrize(
    ("first", "second"),
    [(LINES.splitlines()[0], '{"bytes": 2}'), (HEADER + "a,,1,,ok", "b,,2,,ok"), ("a,,1,,ok", 'b,,"2\nc,,3,,ok')],
)
def test_a_lone_line_on_a_pipe_comes_out_while_the_pipe_is_open(monkeypatch, first, second):
    reading, writing = os.pipe()
    with os.fdopen(reading) as source, os.fdopen(writing, "w", buffering=1) as sink:
        monkeypatch.setattr(sys, "stdin", source)
        monkeypatch.setattr(delimited, "PATIENCE_SECONDS", 0.01)
        batches = read_file(Path("-"), PROFILE)
        for ordinal, line in enumerate((first, second), 1):
            print(line, file=sink)
            [message] = next(batches)
            assert message.place.startswith("stdin:")
            assert message.stamp.endswith(f":{ordinal}")


def test_batches_are_full_and_progress_reaches_the_size(save):
    path, progress = save(HEADER + BODY * 100), []
    with chunks_of(500):
        batches = list(read_file(path, PROFILE, size=128, on_bytes=lambda *counts: progress.append(counts)))
    assert list(map(len, batches)) == [128, 128, 44]
    assert progress[-1] == (path.stat().st_size,) * 2


@pytest.mark.parametrize(
    "way", ["semicolons", "titles", "fenced", "cp1252", "json array", "trailing separators below the header"]
)
def test_side_files_need_no_profile(save, way):
    assert [row for _, row in read_table(save(SAVED[way]))] == ROWS


def test_side_files_may_have_one_column_but_no_damage(save):
    assert list(read_table(save("host\nweb 1\n"))) == [("alerts:2", {"host": "web 1"})]
    assert list(read_table(save("# Assets\n#,host\n1,web\n"))) == [("alerts:3", {"#": "1", "host": "web"})]
    with pytest.raises(NextlookError, match="alerts:5: has 2 cells"):
        list(read_table(save(CLEAN + "d,5\n")))


@given(st.lists(st.sampled_from([b"a", b" ", b"\r", b"\n", b"\r\n"])).map(b"".join), st.integers(0, 5))
def test_a_body_is_read_alike_wherever_it_is_cut(body, size):
    with patch.object(reading, "CHUNK_BYTES", size):
        found = [(message.place, message.body) for message in read_lines(body, "key")]
    assert found == [(f"line {n}", line.strip()) for n, line in enumerate(body.splitlines(), 1) if line.strip()]


def test_a_body_is_stamped_by_line():
    assert [(m.body, m.stamp) for m in read_lines(b"\xef\xbb\xbf{}\r\n\n junk", "key")] == [
        (b"{}", "key:1"),
        (b"junk", "key:3"),
    ]


@pytest.mark.parametrize(
    ("name", "profile", "count"),
    [("unsw/raw-head-3000.csv", "unsw", 3000), ("hikari/hikari-head-24.csv", "hikari", 24)],
)
def test_published_files_are_read_whole(data, name, profile, count):
    assert [m.fault for batch in read_file(data / name, load_profile(profile)) for m in batch] == [None] * count


AWKWARD = st.text('ab,;\t"\n{}[]\\:é#', max_size=8)
VALUES = st.recursive(
    AWKWARD | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(AWKWARD, inner), max_leaves=5
)


@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.integers(8, 99))
def test_whatever_the_csv_module_writes_comes_back_with_its_line(read, cells, delimiter, size):
    rows = [[host, "", "1", note, "ok"] for host, note in cells]
    file, starts = io.StringIO(), []
    for row in [COLUMNS, *rows]:
        starts.append(file.getvalue().count("\n") + 1)
        csv.writer(file, delimiter=delimiter).writerow(row)
    with chunks_of(size):
        messages = read(file.getvalue())
    assert [list(message.body.values()) for message in messages] == rows
    assert lines(messages, faulty=False) == starts[1:]


@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([None, 0, 2]), st.integers(8, 99))
def test_whatever_the_json_module_writes_comes_back(read, values, indent, size):
    records = [{"note": value, "bytes": 1} for value in values]
    with chunks_of(size):
        assert list(map(record, read(json.dumps(records, indent=indent)))) == records


@settings(max_examples=250)
@given(
    st.sampled_from(list(SAVED.values())),
    st.integers(0, 300),
    st.integers(0, 9),
    st.binary(max_size=3) | AWKWARD.map(str.encode),
)
def test_any_damage_gives_messages_or_a_plain_error(read, save, file, at, length, noise):
    file = file if isinstance(file, bytes) else file.encode()
    damaged = file[:at] + noise + file[at + length :]
    with suppress(NextlookError):
        list(read_table(save(damaged)))
    with suppress(NextlookError):
        messages = read(damaged)
        assert len({message.stamp for message in messages}) == len(messages)
        assert all(json.loads(message.pack()) for message in messages)

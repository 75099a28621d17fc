import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.events import Events
from features.fields import FieldReader
from features.parsing import AlertParser
from features.stages import Feed
from features.stored import stored_features
from records import limits
from records.erasure import mentions
from records.lines import Header, Line
from records.messages import Message
from records.profile_files import load_profile
from tests.support.flows import flows, messages

UNSW = load_profile("unsw")
NOW = 1_800_000_000_000
(ROW,) = flows(1)
ANONYMOUS = {key: value for key, value in ROW.items() if key != "id"}


def parse(bodies, origin="test", **options):
    return AlertParser(UNSW).parse(messages(bodies, origin), NOW, **options)


def ids(parsed):
    return [event.id for event in parsed.events.items]


def test_a_row_of_text_and_a_json_object_are_the_same_event():
    as_text = {key.upper(): f" {value} " for key, value in ROW.items()}
    parsed = parse([json.dumps(ROW).encode(), as_text])
    assert ids(parsed)[0] == ids(parsed)[1]
    assert parsed.events.table.column("sbytes") == [ROW["sbytes"]] * 2


cells = st.sampled_from(["", " ", "-", "7", " 7.50", "0x10", "1e3", "inf", "TCP", "é", "1421927414", "x y"])


@given(st.lists(st.dictionaries(st.sampled_from([*ROW, "stime", "srcip"]), cells, max_size=4), min_size=1, max_size=4))
def test_the_lines_of_a_table_are_read_stored_and_sent_as_its_rows_would_be(changes):
    rows = [{key: str(value) for key, value in (ROW | {"stime": "", "srcip": ""} | each).items()} for each in changes]
    header = Header(list(rows[0]), ";")
    lines = [Line(header, ";".join(row.values())) for row in rows]
    ours, theirs = parse(lines, labels=True), parse(rows, labels=True)
    assert (ours.events.to_bytes(), ours.dead, ours.labels) == (theirs.events.to_bytes(), theirs.dead, theirs.labels)
    assert parse([*lines, ROW]).events.to_bytes() == parse([*rows, ROW]).events.to_bytes()
    assert [m.pack() for m in messages(lines)] == [m.pack() for m in messages(rows)]
    assert [mentions(line, ("x y",)) for line in lines] == ["x y" in row.values() for row in rows]


def test_placeholders_are_unknown_and_hexadecimal_ports_are_numbers():
    table = parse([ROW | {"dsport": port} for port in ("0xc0a8", "-", " ", None, "inf", 80)]).events.table
    assert table.column("dsport") == [49320, None, None, None, None, 80]


def test_the_label_is_no_part_of_an_event():
    parsed = parse([ROW | {"attack_cat": label} for label in (" backdoors ", "", "Novel")], labels=True)
    assert parsed.labels == ["Backdoor", "Normal", "Novel"]
    assert len(set(ids(parsed))) == 1
    assert parse([{key: value for key, value in ROW.items() if key != "attack_cat"}], labels=True).labels == [None]


def test_identity():
    assert len(set(ids(parse([ANONYMOUS, ANONYMOUS])))) == 2, "equal rows in two places are two events"
    assert ids(parse([ANONYMOUS])) == ids(parse([ANONYMOUS]))
    assert ids(parse([ANONYMOUS])) != ids(parse([ANONYMOUS | {"sbytes": 1}])), "a place was used again"
    assert ids(parse([ROW], "here")) == ids(parse([ROW], "there"))
    assert ids(parse([ROW])) != ids(parse([ROW | {"sbytes": 1}])), "another file counts from 1 too"


def test_a_time_in_the_future_is_flagged_and_moves_no_window():
    past, future = parse([ROW | {"stime": 1421927414}, ROW | {"stime": "2090-01-01T00:00:00Z"}]).events.items
    assert (past.future, past.moment, future.future, future.moment) == (False, 1421927414, True, NOW / 1000)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"sbytes": ', "not JSON"),
        (b"", "empty"),
        (b"[1]", "JSON object"),
        (b'{"sbytes": 1}', "lacks dbytes, spkts"),
        (ROW | {"sttl": "many"}, "sttl"),
        (ROW | {"stime": "soon"}, "stime"),
        (b'{"a":' * 100 + b"1" + b"}" * 100, "nested deeper"),
        (b"[" * 100_000, "not JSON"),
        (json.dumps(dict.fromkeys(map(str, range(limits.EVENT_KEYS + 1)))).encode(), "keys"),
        (json.dumps(ROW | {"pad": "x" * limits.EVENT_BYTES}).encode(), "larger than"),
        (b'{"_nextlook": 1}', "reserved"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_a_dead_letter_and_its_neighbours_go_through(body, cause):
    first, last = flows(2)
    parsed = parse([first, body, last], labels=True)
    assert [event.source_id for event in parsed.events.items] == ["1", "2"]
    assert parsed.labels == [first["attack_cat"], last["attack_cat"]]
    assert [(letter.place, cause in letter.cause) for letter in parsed.dead] == [("test:2", True)]


def test_a_stamp_travels_with_its_message():
    sent = [*messages([ANONYMOUS, json.dumps(ANONYMOUS).encode(), b"\xff{"]), Message(b"a,b", "f:9", "s", "too short")]
    direct = AlertParser(UNSW).parse(sent, NOW)
    carried = parse([message.pack() for message in sent], "a later hop")
    assert (ids(carried), carried.dead) == (ids(direct), direct.dead)


json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(st.dictionaries(st.sampled_from([*ROW, "stime", "srcip", "_nextlook"]), json_values), max_size=5))
def test_whatever_the_fields_hold_each_message_is_an_event_or_a_dead_letter(changes):
    parsed = parse([json.dumps(ROW | change).encode() for change in changes], labels=True)
    assert len(parsed.events) + len(parsed.dead) == len(changes)
    assert not np.isinf(parsed.events.table.numbers).any()
    assert Events.from_bytes(parsed.events.to_bytes(), UNSW).items == parsed.events.items


def test_fields_are_found_in_any_mix_of_dots_and_nesting():
    records = [
        {"a": {"b": {"c": 1}}},
        {"a.b": {"C": 2}},
        {"A": {"b.c": [3]}},
        {"a": [{"b": 0}, {"b": {"c": 4}}]},
        {"a": 5},
    ]
    assert FieldReader(["a.b.c"], []).read(records).texts(["a.b.c"]) == ["1", "2", "3", "4", None]


def test_a_stored_event_that_a_changed_profile_cannot_read_has_unknown_features():
    rows = [{"raw": json.dumps(raw).encode(), "derived": None} for raw in ({"other": 1}, [], ROW | {"sload": "x"}, ROW)]
    table = stored_features(Feed(UNSW, AlertParser(UNSW)), rows)
    assert table.column("sbytes") == [None, None, ROW["sbytes"], ROW["sbytes"]]
    assert table.column("sload") == [None, None, None, ROW["sload"]]

"""What every store must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from connectors.store import Between, Kind, Mentions, Not, OneOf, Table

THINGS = Table(
    "things",
    {
        "colour": Kind.KEYWORD,
        "tags": Kind.KEYWORDS,
        "plain_tags": Kind.KEYWORDS,
        "title": Kind.TEXT,
        "time": Kind.TIME,
        "size": Kind.INTEGER,
        "score": Kind.REAL,
        "open": Kind.FLAG,
        "extra": Kind.JSON,
        "text": Kind.DOCUMENT,
        "content": Kind.BYTES,
    },
    indexes=[("colour", "score"), ("tags", "time")],
    ecs={"time": "@timestamp", "title": "message", "text": "event.original"},
)
EMPTY = dict.fromkeys(THINGS.columns) | {"tags": [], "plain_tags": []}
ROWS = [
    {"id": "a", "colour": "red", "tags": ["x", "y"], "title": "Port Scan seen", "time": 1000, "score": 0.5},
    {"id": "b", "colour": "red", "tags": ["y"], "title": "ÉCHEC de scan", "time": 2500, "score": 0.25, "open": True},
    {"id": "c", "colour": "blue", "plain_tags": ["x"], "time": 2999, "score": 0.75, "open": False},
    {"id": "d", "time": 7000},
]


def ids(rows):
    return "".join(row["id"] for row in rows)


@pytest.fixture
def filled(store):
    store.add(THINGS, ROWS)
    return store


def test_every_kind_of_value_comes_back_as_it_went_in(store):
    row = {
        "id": "strange/ id?#'\"%",
        "colour": "'; DROP TABLE things; --",
        "tags": ["ü", 'a"b'],
        "plain_tags": ["one"],
        "title": "<b>line\nbreak</b>",
        "time": 1_421_927_414_123,
        "size": 2**53 + 1,
        "score": 0.1 + 0.2,
        "open": False,
        "extra": {"a": [1, {"b": None}], "": "empty key", "a.b": 2},
        "text": '{"a": 1, "a": "twice", "é": "%s"}'.encode() % (b"x" * 100_000),
        "content": bytes(range(256)),
    }
    store.add(THINGS, [row, {"id": "bare"}])
    assert store.get(THINGS, [row["id"], "bare", "absent"]) == {row["id"]: row, "bare": EMPTY | {"id": "bare"}}
    assert store.find(THINGS, {"colour": row["colour"]}, [], 5) == [row]
    assert store.modify(THINGS, row["id"], lambda _: {"size": 1}) == row | {"size": 1}


def test_an_unused_table_is_empty(store):
    assert (store.get(THINGS, ["a"]), store.count(THINGS, {}), list(store.scan(THINGS, {}))) == ({}, 0, [])
    assert (store.get(THINGS, []), store.add(THINGS, []).existing, store.delete(THINGS, {})) == ({}, frozenset(), 0)


def test_add_leaves_existing_rows_alone(filled):
    added = filled.add(THINGS, [{"id": "a", "colour": "green"}, {"id": "e", "size": 1}, {"id": "e", "size": 2}])
    assert "a" in added.existing
    assert not added.refused
    assert filled.get(THINGS, ["a", "e"], ["colour", "size"]) == {
        "a": {"id": "a", "colour": "red", "size": None},
        "e": {"id": "e", "colour": None, "size": 1},
    }


def test_put_replaces_and_update_merges(filled):
    filled.put(THINGS, [{"id": "a", "size": 1, "time": 1}])
    filled.update(THINGS, [{"id": "b", "colour": None, "tags": ["z"], "extra": {"k": 1}}, {"id": "nobody", "size": 1}])
    filled.update(THINGS, [{"id": "b", "extra": {"l": 2}}])
    rows = filled.get(THINGS, ["a", "b", "nobody"])
    assert rows == {
        "a": EMPTY | {"id": "a", "size": 1, "time": 1},
        "b": EMPTY | ROWS[1] | {"colour": None, "tags": ["z"], "extra": {"l": 2}},
    }
    assert [ids(filled.scan(THINGS, {"tags": tag})) for tag in "xyz"] == ["", "", "b"]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcd"),
        ({"colour": "red"}, "ab"),
        ({"colour": "Red"}, ""),
        ({"colour": None}, "d"),
        ({"colour": Not(None)}, "abc"),
        ({"colour": Not("red")}, "cd"),
        ({"colour": OneOf(["blue", "red"]), "score": Between(0.5)}, "ac"),
        ({"colour": OneOf([])}, ""),
        ({"id": OneOf(["a", "d"])}, "ad"),
        ({"time": Between(1000, 2999)}, "ab"),
        ({"score": Not(Between(high=0.5))}, "acd"),
        ({"open": True}, "b"),
        ({"open": False}, "c"),
        ({"tags": "y"}, "ab"),
        ({"tags": "y", "time": Between(2000)}, "b"),
        ({"tags": OneOf(["x", "y"])}, "ab"),
        ({"tags": Not("x")}, "bcd"),
        ({"tags": None}, "cd"),
        ({"plain_tags": "x"}, "c"),
        ({"title": Mentions("SCAN port")}, "a"),
        ({"title": Mentions("échec")}, "b"),
        ({"title": Mentions("scan OR title:* %")}, ""),
    ],
    ids=repr,
)
def test_conditions(filled, where, expected):
    assert ids(filled.find(THINGS, where, ["time"], 10)) == expected
    assert filled.count(THINGS, where) == len(expected)


def test_rows_without_a_value_come_last(filled):
    assert ids(filled.find(THINGS, {}, ["score"], 10)) == "bacd"
    assert ids(filled.find(THINGS, {}, ["-score"], 10)) == "cabd"
    assert ids(filled.find(THINGS, {}, ["colour", "-time"], 2)) == "cb"
    assert ids(filled.find(THINGS, {"tags": "y"}, ["-time"], 1)) == "b"
    assert ids(filled.find(THINGS, {}, ["-id"], 10)) == "dcba"


def test_find_each_answers_in_the_order_of_asking(filled):
    searches = [({"colour": "red"}, ["-time"]), ({"colour": "green"}, []), ({}, ["time"])]
    assert list(map(ids, filled.find_each(THINGS, searches, 3, []))) == ["ba", "", "abc"]
    assert filled.find_each(THINGS, [], 3) == []


def test_tally_and_histogram(filled):
    assert list(filled.tally(THINGS, {}, "colour", 5).items()) == [("red", 2), ("blue", 1)]
    assert filled.tally(THINGS, {"score": Between(0.6)}, "colour", 1) == {"blue": 1}
    assert filled.histogram(THINGS, {}, "time", 1000) == {1000: 1, 2000: 2, 7000: 1}


def test_scan_and_delete_go_past_one_page(store):
    store.add(THINGS, [{"id": f"{n}", "size": n % 7, "time": n} for n in range(10_500)])
    seen = []
    for row in store.scan(THINGS, {}, ["size"], ["size"]):
        seen.append(row)
        if len(seen) == 1:
            store.update(THINGS, [{"id": "3", "colour": "written meanwhile"}])
    assert len({row["id"] for row in seen}) == len(seen) == 10_500
    assert [row["size"] for row in seen] == sorted(n % 7 for n in range(10_500))
    assert store.delete(THINGS, {"time": Between(100)}) == 10_400
    assert store.count(THINGS, {}) == 100


def test_modify_is_atomic(store):
    def increment(_):
        return store.modify(THINGS, "n", lambda row: {"size": (row["size"] if row else 0) + 1})["size"]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(increment, range(20))) == list(range(1, 21))


def test_modify_can_decline(filled):
    def refuse(row):
        raise LookupError(row["colour"])

    with pytest.raises(LookupError, match="red"):
        filled.modify(THINGS, "a", refuse)
    assert filled.modify(THINGS, "a", lambda _: None) == EMPTY | ROWS[0]
    assert filled.modify(THINGS, "nobody", lambda _: None) is None


def test_a_table_gains_the_columns_of_a_later_declaration(filled):
    wider = Table(THINGS.name, {**THINGS.columns, "shape": Kind.KEYWORD}, [*THINGS.indexes, ("shape",)], THINGS.ecs)
    filled.update(wider, [{"id": "a", "shape": "round"}])
    assert filled.find(wider, {"shape": "round"}, [], 5, ["colour"]) == [{"id": "a", "colour": "red"}]


def test_bulk_rows_can_be_got_at_once_and_found_after_a_refresh(store):
    table = Table("many", {"size": Kind.INTEGER}, bulk=True)
    store.add(table, [{"id": "a", "size": 1}])
    assert store.get(table, ["a"], []) == {"a": {"id": "a"}}
    store.refresh(table)
    assert store.count(table, {"size": 1}) == 1

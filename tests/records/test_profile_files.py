import pytest
from hypothesis import given
from hypothesis import strategies as st

from records.errors import NextlookError
from records.profile import Profile, fold
from records.profile_files import BUILTIN, load_profile, profile_names

SMALL = '[label]\nbenign = ["ok"]\n[initial]\nsize = "Bytes"\n'


@pytest.mark.parametrize("name", profile_names())
def test_built_in_profiles_describe_every_feature_and_survive_a_bundle(name):
    profile = load_profile(name)
    assert all(feature.description for feature in profile.features.values())
    assert Profile.model_validate_json(profile.model_dump_json()).model_dump() == profile.model_dump()


@pytest.mark.parametrize("name", ["unsw", "hikari", "rt-iot2022"])
def test_the_papers_profiles_have_nine_groups_and_no_leaks(name):
    profile = load_profile(name)
    leaks = ["id", "", "Unnamed: 0", "uid", "srcip", "dstip", "sport", "stime", "ltime", "label"]
    leaks += ["originh", "responh", "originp", "id.orig_p"]
    assert len(profile.groups) == 9
    assert not {fold(field) for fields in profile.read.values() for field in fields} & set(map(fold, leaks))


def test_a_profile_extends_a_built_in_one_even_under_its_name(tmp_path):
    (tmp_path / "unsw.toml").write_text(
        'extends = "unsw"\n[groups]\nwindow = false\n[groups.timing.features]\nsttl = false\nhops = "Hops"\n'
    )
    profile = load_profile("unsw", tmp_path)
    assert "window" not in profile.groups
    assert [name in profile.groups["timing"].features for name in ("sttl", "dttl", "hops")] == [False, True, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[label\n", "line 1"),
        (SMALL + "[source]\ntimezon = 'UTC'\n", "source.timezon"),
        (SMALL + "[source]\ntimezone = 'Mars/Olympus'\n", "source.timezone"),
        (SMALL + "[groups.more.features]\nsize = 'Again'\n", "size is listed twice"),
        (SMALL + "cheat = { from = 'Label' }\n", "cheat reads the label"),
        ("extends = 'mine.toml'\n", "leads back"),
        ("extends = 'nothing'\n", "does not exist"),
        ("a = " + "[" * 5000, "not TOML"),
        ("#" * (2 << 20), "limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_faulty_profile_is_refused_with_its_file_and_cause(tmp_path, content, cause):
    (path := tmp_path / "mine.toml").write_text(content)
    with pytest.raises(NextlookError, match=f"mine.toml.*{cause}"):
        load_profile(str(path))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(NextlookError, match="unsw"):
        load_profile("unws")


@given(data=st.data())
def test_no_damage_to_a_profile_crashes_the_loader(tmp_path, data):
    lines = (BUILTIN / f"{data.draw(st.sampled_from(profile_names()))}.toml").read_text().splitlines()
    for row in data.draw(st.lists(st.integers(0, len(lines) - 1), max_size=3)):
        value = data.draw(st.sampled_from(["1", "[]", "{}", "false", "''", "[[1]]", "nan", "'\\0'", "2020-01-01"]))
        lines[row] = f"{lines[row].partition('=')[0]}= {value}" if "=" in lines[row] else ""
    (path := tmp_path / "damaged.toml").write_text("\n".join(lines))
    try:
        outcome = load_profile(str(path)).name
    except NextlookError as error:
        outcome = str(error)
    assert "damaged" in outcome

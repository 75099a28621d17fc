"""The manual's commands parse, its settings and profiles load, and its links lead somewhere."""

import re
import shlex
import tomllib
from functools import cache
from itertools import takewhile

import pytest
import tomli_w
import typer

from nextlook.cli import build_app
from nextlook.settings import Settings
from records.errors import NextlookError
from records.profile import EventFields
from records.profile_files import load_profile
from tests.support.manual import FENCED, PAGES, ROOT, blocks

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

PLACEHOLDERS = {"N": "1", "ROLE": "analyst"}
SECRET = "c2VjcmV0" * 6


@cache
def command_line():
    return typer.main.get_command(build_app())


def prose(page):
    return FENCED.sub("", page.read_text())


def parse(text, *, whole):
    """Raises where `nextlook` would. In a sentence, a command may be named without what it requires."""
    lexer = shlex.shlex(re.sub(r"[][]|--home(?: \S+)?", "", text), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = [PLACEHOLDERS.get(word, word) for word in takewhile(lambda word: word[0] not in "|&<>);", lexer)]
    command = command_line()
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    if not {"--help", "--version"} & set(words) and (whole or words):
        try:
            command.make_context("nextlook", words)
        except Exception as error:
            if whole or type(error).__name__ != "MissingParameter":
                raise


@each_page
def test_commands_parse(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    for text in re.findall(r"(?:^|[(|&] ?|bin/)nextlook (.*)", script, re.MULTILINE):
        parse(text, whole=True)
    for text in re.findall(r"`nextlook\s([^`]*)`", prose(page)):
        parse(text, whole=False)


@pytest.mark.parametrize("text", ["enrol x", "models lists", "serve --prot 1", "export everything", "enrich x"])
def test_a_wrong_command_is_noticed(text):
    with pytest.raises(Exception, match=r"enrol|lists|prot|everything|profile"):
        parse(text, whole=True)


def load(block, earlier, folder):
    """A block may be a fragment: settings are read on top of the page's earlier ones, and a profile on top of one."""
    content = tomllib.loads(block.replace("…", SECRET))
    if content.keys() <= Settings.model_fields.keys():
        Settings(**merged(earlier, content))
        return merged(earlier, content)
    if content.keys() <= EventFields.model_fields.keys():
        content = {"event": content}
    (path := folder / "example.toml").write_text(tomli_w.dumps({"extends": "demo"} | content))
    load_profile(str(path))
    return earlier


def merged(old, new):
    return old | {k: merged(old[k], v) if isinstance(old.get(k), dict) else v for k, v in new.items()}


@each_page
def test_settings_and_profiles_load(page, tmp_path, monkeypatch):
    settings = {}
    for block in blocks(page, "toml"):
        for secret in re.findall(r"# and (NEXTLOOK_\w+)", block):
            monkeypatch.setenv(secret, SECRET)
        settings = load(block, settings, tmp_path)


@pytest.mark.parametrize("block", ["[server]\nprot = 1", "[source]\ndate_ordre = 'dmy'", "[sever]\nport = 1"])
def test_a_wrong_block_is_noticed(block, tmp_path):
    with pytest.raises((ValueError, NextlookError), match=r"prot|ordre|sever"):
        load(block, {}, tmp_path)


@each_page
def test_variables_are_settings(page):
    for section, name in re.findall(r"NEXTLOOK_([A-Z]+)__([A-Z]+(?:_[A-Z]+)*)", page.read_text()):
        assert name.lower() in Settings.model_fields[section.lower()].annotation.model_fields


def test_the_benchmarks_that_are_named_exist_and_all_are_indexed():
    def named(page):
        return set(re.findall(r"python\s-m\sbenchmarks\.(\w+)", page.read_text()))

    runnable = {path.stem for path in ROOT.glob("benchmarks/*.py") if "__main__" in path.read_text()}
    assert set().union(*map(named, PAGES)) == named(ROOT / "docs" / "benchmarks.md") == runnable


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

import shutil

import pytest

from tests.support.console import World
from tests.support.identity_provider import IdentityProvider
from tests.support.needs import lacking
from tests.support.service import Home

SETTINGS = {
    "NEXTLOOK_EMAIL__INTERNAL_DOMAINS": "example.com",
    "NEXTLOOK_CONSOLE__UNASSISTED_SHARE": "0.25",
    "NEXTLOOK_RETRAINING__AUTOMATIC": "false",
    "NEXTLOOK_CONSOLE__NOTICE": "Simulated events",
}
SIEM_PROFILE = 'extends = "wazuh"\n[display]\nlink = "https://siem.example.com/alerts?id={id}"\n'


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    (folder / "profiles").mkdir()
    (folder / "profiles" / "siem.toml").write_text(SIEM_PROFILE)
    with IdentityProvider() as provider, (folder / "service.log").open("w") as log:
        home = Home(folder, SETTINGS | provider.variables)
        with home.runtime() as runtime, home.serve(stderr=log) as service:
            world = World(service, runtime, provider)
            world.new_model()
            world.alerts(60)
            yield world
    assert "Traceback" not in (folder / "service.log").read_text()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    if not shutil.which("chromium"):
        lacking("these tests need Debian's chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(chromium):
    """A fresh browser profile. A script error, or anything that the security policy blocks, fails the test."""
    errors = []
    with chromium.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
    assert not errors


@pytest.fixture
def visit(world, page):
    """Signs the page in as a new person, opens a place in the console, and returns their name."""

    def visit(place, role="analyst"):
        name = world.account(role)
        page.goto(world.link(name))
        page.get_by_role("button", name=name).wait_for()  # an earlier person's page may still be showing
        page.goto(f"{world.url}/#/{place}")
        return name

    return visit

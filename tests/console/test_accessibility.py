"""axe-core on every page, in both themes."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from records.base import now_ms

pytestmark = pytest.mark.browser


def findings(page, place):
    """The serious ones. The dark theme changes only colours, so only contrast is checked again."""
    expect(page.locator(".skeleton")).to_have_count(0)
    found = []
    for theme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=theme)
        violations = Axe().run(page, options={"resultTypes": ["violations"], **options}).response["violations"]
        serious = (violation for violation in violations if violation["impact"] in ("serious", "critical"))
        found += [(place, theme, violation["id"], violation["nodes"][0]["html"][:200]) for violation in serious]
    return found


def test_no_page_has_a_serious_finding(world, page, visit):
    judged, event, word = world.alerts(6), world.alert(), world.unique("axe")
    for role in ("analyst", "investigator"):
        said = {"label": "true_positive", "confidence": 7, "note": "Why", "mode": "one_time", "opened": now_ms() - 9000}
        world.api(role).post("verdicts", json=[{"id": each} | said for each in judged]).raise_for_status()
    world.api("analyst").post("verdicts", json=[{"id": event, "action": "escalate", "note": "Odd"}])
    world.api("ingest").post("events/demo", content=b"{broken")
    world.alerts(3, title=word)
    stack, _ = world.logged(2, title=word, log="A long log line. " * 40)

    page.goto(world.url)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    found = findings(page, "sign-in")
    visit("queue?search=nothing-like-this", "admin")
    places = [
        ("queue?search=nothing-like-this", [], "Nothing matches"),
        (f"queue?search={word}", ["j", "x"], "1 row selected"),
        (None, ["v"], "This covers"),
        (f"event/{event}", ["b", "m", "a", "5"], "Verdicts so far"),
        (None, ["?"], "Use single-key shortcuts"),
        (f"event/{stack}", ["q"], "Stack of 2"),
        ("batch", [], "Start a batch"),
        ("batch/demo", [], "is under way"),
        ("escalations", [], "oldest first"),
        ("overview?profile=demo", [], "Noisiest rules"),
        ("scores/demo", [], "Calibration"),
        ("models/demo", [], "Confusion"),
        ("pipeline", [], "Resend"),
        ("access", [], "Create a token"),
    ]
    for place, keys, text in places:
        if place:
            page.keyboard.press("Escape") if page.get_by_role("dialog").count() else None
            page.goto(f"{world.url}/#/{place}")
            page.wait_for_function("() => new Promise(requestAnimationFrame)")
        expect(page.locator(".skeleton")).to_have_count(0)
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_text(text).first).to_be_visible()
        found += findings(page, place or text)
    assert found == []

"""An analyst's and an investigator's day, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from connectors.bundles import live_versions
from connectors.tables.access import SESSIONS
from tests.support.console import MARKUP, PASSWORD
from tests.support.models import demo_model
from tests.support.service import eventually

pytestmark = pytest.mark.browser


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, text="Saved"):
    expect(page.get_by_role("status").filter(has_text=text)).to_be_visible()


def steps(world, event):
    (trace,) = world.traces(event=event)
    assert [step.after_ms for step in trace.steps] == sorted(step.after_ms for step in trace.steps)
    return trace.mode, [(step.action, step.group, step.by) for step in trace.steps]


def plan_of(world, event):
    return world.api("analyst").get(f"investigations/{event}").json()["assistance"]["plan"]


def open_groups(page):
    return [
        button.get_attribute("id").removeprefix("group-") for button in page.locator(".group[aria-expanded=true]").all()
    ]


def test_an_invited_person_chooses_a_password_and_signs_in_with_it(world, page):
    name = world.account("analyst")
    page.goto(link := world.link(name, sets_password=True))
    page.get_by_label("New password").fill(PASSWORD)
    press(page, "Enter")
    expect(page.get_by_role("heading", name="Queue")).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Queue", "Batch review", "Scores"])
    assert "welcome" not in page.url
    page.get_by_role("button", name=name).click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("Simulated events")).to_be_visible()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    page.goto(link)
    expect(page.get_by_text("This link has been used")).to_be_visible()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill("not the password")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_have_text("The name or password is wrong.")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")
    expect(page.locator(".queue")).to_be_visible()


def test_single_sign_on_comes_back_to_the_page_that_was_asked_for(world, page):
    (event,) = world.logged(title="Linked from elsewhere")
    world.provider.claims = {"sub": "browser", "email": "browser@example.com", "groups": "soc"}
    page.goto(f"{world.url}/#/event/{event}")
    page.get_by_role("link", name="Sign in with single sign-on").click()
    expect(page.get_by_role("heading", name="Linked from elsewhere")).to_be_visible()


def test_one_time_mode_by_mouse_stores_what_was_clicked(world, page, visit):
    event = world.alert(title=(title := world.unique("Clicked")), rule="blocked-scan", severity=1)
    plan = plan_of(world, event)
    name = visit(f"queue?search={world.row(event)['entities'][0]}")
    page.get_by_role("link", name=title).click()
    expect(
        page.get_by_text(re.compile(r"Of \d+ past alerts? scored like this, \d+ (were|was) true positive"))
    ).to_be_visible()
    assert open_groups(page) == [step["group"] for step in plan]
    expect(page.locator(".verdict :checked")).to_have_count(0)
    features = page.locator(".matrix tbody .feature").count()
    expect(page.locator(".chart.history")).to_have_count(features)
    expect(page.locator(".evidence")).to_have_count(3 * features)
    eventually(lambda: world.row(event)["claimed_by"] == name)

    clicked = []
    for group in ("change", "mail", "change"):
        clicked.append(("dismiss" if group in open_groups(page) else "open", group, "analyst"))
        page.locator(f"#group-{group}").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".verdict .problem")).to_have_text("Choose a verdict first.")
    page.get_by_role("radio", name="Benign positive").check()
    page.get_by_role("radio", name="0", exact=True).check()
    page.get_by_role("checkbox", name="Evidence").check()
    page.get_by_label("Note").fill("A planned change")
    page.get_by_role("button", name="Save").click()
    saved(page)

    (verdict,) = world.verdicts(event=event)
    said = (verdict.analyst, verdict.label, verdict.confidence, verdict.note, verdict.relied_on, verdict.mode)
    assert said == (name, "benign_positive", 0, "A planned change", ("evidence",), "one_time")
    assert steps(world, event) == ("one_time", [("open", step["group"], step["by"]) for step in plan] + clicked)


def test_iterative_mode_suggests_and_recomputes(world, page, visit):
    visit(f"event/{world.alert()}")
    page.get_by_role("button", name="Iterative").click()
    event = next(event for event in (world.alert() for _ in range(30)) if 1 < len(plan_of(world, event)) < 6)
    plan = plan_of(world, event)
    page.goto(f"{world.url}/#/event/{event}")
    expect(page.get_by_text(world.row(event)["source_id"])).to_be_visible()
    for _ in plan:
        page.locator("#accept").click()
    expect(page.get_by_text("Nothing more is suggested")).to_be_visible()
    extra = page.locator(".group[aria-expanded=false]").first.get_attribute("id").removeprefix("group-")
    page.locator(f"#group-{extra}").click()
    opened = [*(step["group"] for step in plan), extra]
    shown = world.api("analyst").get(f"investigations/{event}/evidence", params={"open": opened}).json()["shown"]
    expect(page.locator(".evidence")).to_have_count(3 * len(shown["features"]))
    drawn = [float(text.replace("\u2212", "-")) for text in page.locator(".c0 .evidence").all_text_contents()]
    assert drawn == pytest.approx(shown["evidence"]["true_positive"], abs=0.006)
    press(page, "a", "1", "0", "Enter")
    saved(page)
    assert world.verdicts(event=event)[0].confidence == 10
    assert steps(world, event) == (
        "iterative",
        [*(("open", s["group"], s["by"]) for s in plan), ("open", extra, "analyst")],
    )


def test_an_unassisted_alert_shows_nothing_from_the_model(world, page, visit):
    event = world.alert(assisted=False)
    visit(f"event/{event}")
    expect(page.get_by_text("opens unassisted")).to_be_visible()
    assert open_groups(page) == []
    press(page, "e", "q")
    expect(page.locator(".evidence, .frequency, .segments")).to_have_count(0)
    press(page, "d", "6", "Enter")
    saved(page)
    assert steps(world, event) == ("unassisted", [("open", "reputation", "analyst"), ("open", "sign_in", "analyst")])


def test_the_queue_by_keyboard_goes_on_to_the_next_and_undoes(world, page, visit):
    word = world.unique("keys")
    world.alerts(3, title=word)
    first, second, third = (item["id"] for item in world.api("analyst").get(f"queue?search={word}").json()["items"])
    world.api("analyst", "colleague").put(f"claims/{second}")
    name = visit("queue")
    expect(page.locator(".queue")).to_be_visible()
    press(page, "/")
    page.keyboard.type(word)
    expect(page.locator(".queue .title")).to_have_text([word] * 3)
    press(page, "ArrowDown", "j", "k", "Enter")
    expect(page.locator(".verdict")).to_be_visible()
    press(page, "s", "7", "Enter")
    expect(page).to_have_url(re.compile(third))
    assert world.row(first)["status"] == "judged"
    press(page, "z")
    expect(page).to_have_url(re.compile(first))
    assert world.row(first)["status"] == "open"
    eventually(lambda: page.wait_for_timeout(10) or world.row(third)["claimed_by"] is None)

    page.goto(f"{world.url}/#/event/{second}")
    expect(page.get_by_text("held by colleague")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    page.get_by_role("button", name="Take over").click()
    expect(page.get_by_role("button", name="Save")).to_be_enabled()
    assert world.row(second)["claimed_by"] == name
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Open or close Process tree")


def test_a_bulk_verdict_gives_way_to_one_that_came_since_the_list_was_read(world, page, visit):
    (event,) = world.logged(host=(host := world.unique("server")))
    visit(f"queue?search={host}")
    expect(page.locator(".queue tbody tr")).to_have_count(1)
    press(page, "j", "x", "v")
    expect(page.get_by_text("This covers 1 event")).to_be_visible()
    world.api("analyst", "colleague").post("verdicts", json=[{"id": event, "label": "true_positive"}])
    press(page, "d", "9", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("colleague has dealt with the event meanwhile")
    assert world.row(event)["verdict"] == "true_positive"


def test_keys_act_on_the_rows_shown_when_an_earlier_search_answers_late(world, page, visit):
    (stale,), (shown,) = (world.alerts(1, title=world.unique("late")) for _ in range(2))
    late, titles = [], [world.row(event)["title"] for event in (stale, shown)]
    page.route(f"**/api/v1/queue?*search={titles[0]}*", lambda route: late.append(route))
    visit("queue")
    page.get_by_label("Search").fill(titles[0])
    eventually(lambda: page.wait_for_timeout(10) or late)
    page.get_by_label("Search").fill(titles[1])
    expect(page.locator(".queue .title")).to_have_text(titles[1:])
    with page.expect_request_finished(lambda request: titles[0] in request.url):
        late[0].continue_()
    page.wait_for_timeout(100)
    press(page, "Escape", "Enter")
    expect(page).to_have_url(re.compile(shown))


def test_a_bulk_verdict_covers_stacks_and_can_be_undone(world, page, visit):
    host = world.unique("server")
    events = [*world.logged(3, host=host), *world.logged(host=host)]
    visit(f"queue?search={host}")
    expect(page.locator(".queue tbody tr")).to_have_count(2)
    press(page, "j", "x", "j", "x", "v")
    expect(page.get_by_text("This covers 4 events")).to_be_visible()
    press(page, "d", "9", "Enter")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert [world.row(event)["verdict"] for event in events] == ["false_positive"] * 4
    press(page, "z")
    expect(page.locator(".queue tbody tr")).to_have_count(2)
    assert [world.row(event)["status"] for event in events] == ["open"] * 4


@pytest.mark.parametrize(
    ("profile", "keys", "labels"),
    [("demo", "asd", ("true_positive", "benign_positive", "false_positive")), ("email", "as", ("anomalous", "normal"))],
)
def test_a_batch_is_labelled_by_keyboard_alone(world, page, visit, profile, keys, labels):
    for _ in range(5 * (profile == "email")):
        world.email()
    name = visit("queue")
    press(page, "Shift+B")
    feeds = page.locator(".feed h2")
    expect(feeds.first).to_be_visible()
    press(page, "Tab", "Home", "Escape", str(feeds.all_text_contents().index(profile) + 1))
    given = []
    for number in range(5):
        expect(page.locator(".case-head").get_by_text(f"{number} of 5")).to_be_visible()
        if number == 3:
            page.reload()
            expect(page.locator(".case-head").get_by_text("3 of 5")).to_be_visible()
        given.append((page.url.rpartition("=")[2], labels[number % len(labels)], number + 3))
        press(page, "q", keys[number % len(keys)], str(number + 3), "Enter")
    expect(page.get_by_text("Batch complete")).to_be_visible()
    verdicts = world.verdicts(analyst=name)
    assert [(verdict.event, verdict.label, verdict.confidence) for verdict in verdicts] == given
    assert all(verdict.batch and verdict.slot for verdict in verdicts)
    assert len(world.traces(analyst=name)) == 5


def test_an_email_is_escalated_revealed_and_settled_with_its_markup_as_text(world, page, visit):
    event = world.email(sender="robin.example@example.com", subject=MARKUP, attachment_names=[f"{MARKUP}.zip"])
    visit(f"event/{event}")
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.get_by_role("button", name="Reveal")).to_have_count(0)
    press(page, "c")
    page.keyboard.insert_text(MARKUP)
    press(page, "Escape", "x")
    saved(page, "Escalated")

    investigator = visit("escalations?profile=email", "investigator")
    page.locator(f"a[href$='{event}']").click()
    expect(page.locator(".said").first).to_have_text(MARKUP)
    expect(page.get_by_role("main")).not_to_contain_text("robin")
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".revealed")).to_contain_text("robin.example@example.com")
    expect(page.locator(".revealed").get_by_text(MARKUP, exact=True)).to_be_visible()
    expect(page.locator("#injected, main img")).to_have_count(0)
    press(page, "a", "9", "Enter")
    saved(page)
    assert (world.row(event)["status"], world.verdicts(event=event)[-1].ground_truth) == ("judged", True)
    (entry,) = world.api("admin").get("audit", params={"actor": investigator, "action": "email.reveal"}).json()
    assert entry["subject"] == event


def test_an_alert_without_a_model_shows_itself_with_its_markup_as_text(world, page, visit):
    (event,) = world.logged(title=MARKUP, host=MARKUP, log=f"{MARKUP} in a log line")
    world.logged(title=MARKUP, host=MARKUP)
    visit("queue?search=injected")
    expect(page.locator(".queue .title a")).to_have_text([MARKUP] * 2)
    page.locator(f"a[href$='{event}']").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_text(f"{MARKUP} in a log line")).to_be_visible()
    expect(page.locator(".timeline a")).to_have_text(MARKUP)
    expect(page.get_by_role("link", name="T1110.001")).to_have_attribute(
        "href", "https://attack.mitre.org/techniques/T1110/001/"
    )
    address = f"https://siem.example.com/alerts?id={world.row(event)['source_id']}"
    expect(page.get_by_role("link", name="Open in the SIEM")).to_have_attribute("href", address)
    press(page, "Shift+R")
    expect(page.get_by_role("dialog")).to_contain_text("<img src=x")
    expect(page.locator("#injected, main img, dialog img")).to_have_count(0)
    assert "TrustedHTML" in page.evaluate(
        "() => { try { document.body.innerHTML = 'x' } catch (error) { return error.message } }"
    )


def test_a_failed_save_is_loud_and_loses_nothing(world, page, visit):
    (event,) = world.alerts(1)
    visit(f"event/{event}")
    page.get_by_label("Note").fill("Kept")
    page.route("**/verdicts?*", lambda route: route.abort(), times=1)
    page.route("**/traces", lambda route: route.fulfill(status=503, json={"detail": "the store is down"}), times=1)
    press(page, "Escape", "a", "5", "Enter")
    expect(page.locator(".verdict .problem")).to_contain_text("Not saved. Nextlook did not answer.")
    assert world.verdicts(event=event) == []
    press(page, "Enter")
    expect(page.locator(".verdict .problem")).to_contain_text("but not the groups that you opened. The store is down.")
    press(page, "Enter")
    saved(page)
    assert ([verdict.note for verdict in world.verdicts(event=event)], len(world.traces(event=event))) == (["Kept"], 1)


def test_a_verdict_outlives_the_session(world, page):
    name, (event,) = world.account("analyst"), world.alerts(1)
    world.signed_in(name, PASSWORD)
    page.goto(f"{world.url}/#/event/{event}")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")
    expect(page.get_by_text("No other alert")).to_be_visible()
    page.wait_for_load_state("networkidle")
    world.store.delete(SESSIONS, {"user": name})
    press(page, "a", "5", "Enter")
    page.get_by_label(f"Password for {name}").fill(PASSWORD)
    press(page, "Enter")
    saved(page)
    assert world.row(event)["verdict"] == "true_positive"


def test_a_page_that_cannot_load_says_why_and_a_lagging_feed_is_named(world, page, visit):
    rule = {"id": world.unique("z"), "ts": 1_600_000_000, "note": "Scan::Port_Scan", "uid": "C1", "src": "192.0.2.1"}
    world.send("zeek", [rule])
    visit("event/unknown")
    expect(page.get_by_role("alert")).to_contain_text("No event has the id")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    expect(page.locator(".banner")).to_contain_text("The feed zeek is lagging")
    page.goto(f"{world.url}/#/access")
    expect(page.get_by_text("This page needs the role admin")).to_be_visible()


def test_an_admin_invites_a_person_and_revokes_a_token(world, page, visit):
    name = world.unique("invited")
    visit("access", "admin")
    page.get_by_role("button", name="Add an account").click()
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    press(page, "Enter")
    secret = page.locator(".secret").text_content().rpartition("/")[2]
    assert world.anonymous().post("session/link", json={"secret": secret}).json()["name"] == name
    press(page, "Escape")

    page.get_by_role("button", name="Create a token").click()
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    press(page, "Enter")
    shipper = world.anonymous()
    shipper.headers["Authorization"] = f"Bearer {page.locator('.secret').filter(has_text='nl_').text_content()}"
    assert shipper.post("events/demo", content=b"").is_success
    press(page, "Escape")
    page.get_by_role("row").filter(has_text=name).get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("group", name="Audit log").get_by_role("row").nth(1)).to_contain_text("token.revoke")
    assert shipper.post("events/demo", content=b"").status_code == 401


def test_an_admin_rolls_a_model_back_and_promotes_it_again(world, page, visit):
    before, latest = live_versions(world.store, "demo")[0], world.new_model()
    visit("models/demo", "admin")
    page.get_by_role("button", name="Roll back").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("Paused since a rollback")).to_be_visible()
    assert live_versions(world.store, "demo")[0] == before
    page.get_by_role("row").filter(has_text=latest).get_by_role("button", name="Make live").click()
    press(page, "Enter")
    saved(page, f"{latest} is live")
    assert live_versions(world.store, "demo")[0] == latest
    counts = [f"{count:,}" for row in demo_model().report.evaluation.confusion for count in row]
    expect(page.locator(".confusion td")).to_have_text(counts)


def test_a_model_of_two_classes_shows_evidence_for_both(world, page, visit):
    event = world.alert()
    found = world.api("analyst").get(f"investigations/{event}").json()
    shown, classes = found["assistance"]["shown"], ["true_positive", "false_positive"]
    shown["evidence"] = {name: [0.75 * number] * len(shown["features"]) for number, name in enumerate(classes)}
    page.route(f"**/investigations/{event}", lambda route: route.fulfill(json=found | {"model_classes": classes}))
    visit(f"event/{event}")
    expect(page.locator(".matrix tbody tr").first.locator(".evidence")).to_have_text(["\u22120.75", "+0.75"])


def test_the_queue_offers_the_feeds_that_the_banner_found_and_keeps_the_chosen_one(world, page, visit):
    visit("scores")
    page.get_by_label("Feed", exact=True).wait_for()
    page.route("**/api/v1/feeds", lambda route: route.abort())
    page.goto(f"{world.url}/#/queue?profile=hikari")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(chooser := page.get_by_label("Feed", exact=True)).to_have_value("hikari")
    chooser.select_option("demo")
    expect(page.locator(".queue")).to_be_visible()

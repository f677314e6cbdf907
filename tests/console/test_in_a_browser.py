"""A real Chromium, whose camera plays drawn faces, against the console and a real daemon."""

import re
from contextlib import closing

import pytest

from enroll_tool.admin import takes_recorder
from enroll_tool.console.state import Console
from enroll_tool.drawn_faces import PEOPLE
from tests.console.browser import TIMEOUT_MS, FakeCamera, chromium, find_chromium, serving, visits
from tests.hil.rig import Rig
from tests.usb.clips import OTHER_PHRASES, PASSWORD, clip
from tests.usb.support import PASSPHRASE, free_port, snapshot, wait_for
from tests.usb.wire import Wire

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not on PATH")

NAME = "Ада <b>&</b>"


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    return FakeCamera(tmp_path_factory.mktemp("camera"))


@pytest.fixture(scope="module")
def browser(camera):
    with chromium(camera) as browser:
        yield browser


@pytest.fixture
def server(laptop, models, monkeypatch):
    monkeypatch.setattr(takes_recorder, "COUNTDOWN_SECONDS", 0.3)  # a film waits for no cue
    with serving(Console(laptop.folder)) as server:
        yield server


@pytest.fixture
def page(browser, server):
    """It fails the test on any script error, breach of the content policy or outside request."""
    context = browser.new_context(viewport={"width": 900, "height": 600}, reduced_motion="reduce")
    context.set_default_timeout(TIMEOUT_MS)
    own, troubles = f"http://127.0.0.1:{server.guard.port}/", []
    page = context.new_page()
    page.on("pageerror", troubles.append)
    page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
    page.on("request", lambda r: r.url.startswith((own, "data:")) or troubles.append(r.url))
    yield page
    context.close()
    assert not troubles


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def confirm(page, name):
    press(page, name)
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def notice(page, text):
    expect(page.locator("main > .notice", has_text=text)).to_be_visible()


def film(page, camera, *phrases, first_take=0):
    """The camera opens its file when it starts, so the page is loaded again."""
    address = page.url
    page.goto("about:blank")
    camera.play(visits(PEOPLE[0], phrases, first_take))
    page.goto(address)


def give_takes(page, camera):
    """Training may ask for some again, as it would of a person."""
    panel = page.locator(".panel")
    while True:
        expect(panel).to_have_attribute("data-stage", re.compile("paused|review|failed"))
        if panel.get_attribute("data-stage") != "paused":
            return
        start = panel.locator("[data-command=start]")
        of_password = "takes" in start.inner_text()
        film(page, camera, *([PASSWORD] * 6 if of_password else OTHER_PHRASES))
        start.click()
        expect(panel).to_have_attribute("data-stage", "recording")


def test_from_an_empty_site_to_a_relay_that_fires_and_on_to_a_removal(
    page, server, camera, laptop, models, tmp_path
):
    page.context.grant_permissions(["camera"])
    page.goto(server.guard.address)
    page.get_by_label("New passphrase").fill(PASSPHRASE)
    page.get_by_label("The same again").fill(PASSPHRASE)
    press(page, "Create the site")
    notice(page, "Your site is ready")

    press(page, "Enrol someone", "link")
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("They have agreed to it").check()
    press(page, "Open the camera")
    give_takes(page, camera)
    expect(page.locator(".panel h2")).to_have_text("Ready to save")
    assert not laptop.site.users
    press(page, "Save, and try it")
    expect(page.locator(".panel")).to_have_attribute("data-stage", "trial")
    film(page, camera, *[PASSWORD] * 3, first_take=10)
    expect(page.locator(".practice-door")).to_have_attribute("data-relay", "true")
    expect(page.locator(".practice-door")).to_have_attribute("data-light", "true")
    press(page, "Finish")
    expect(page.locator("h1")).to_have_text(NAME)

    network = {"address": "127.0.0.1", "port": free_port()}
    with Rig(tmp_path / "door", models, network=network) as rig, closing(Wire(tmp_path)) as wire:
        rig.configure(usb={"cable": wire.door})
        server.console.serial_port = str(wire.laptop)
        rig.switch("jumper", True)
        rig.start()
        press(page, "Doors", "link")
        press(page, "Pair a door", "link")
        page.get_by_label("Name").fill("front")
        press(page, "Pair")
        notice(page, "Paired front")
        rig.switch("jumper", False)
        page.get_by_label("Network address").fill(f"127.0.0.1:{network['port']}")
        press(page, "Save settings")
        notice(page, "Saved")
        press(page, "Home", "link")
        expect(page.locator("#attention")).to_contain_text("front is behind")
        press(page, "Push")
        notice(page, "Pushed to front")
        assert rig.levels() == [0]

        attempt = clip(tmp_path, take=9)
        rig.show(attempt)
        rig.wait(lambda: rig.levels() == [0, 1, 0])
        press(page, "Log", "link")
        press(page, "Fetch from doors")
        expect(page.locator("tr", has_text="Admitted")).to_contain_text(NAME)

        press(page, "Doors", "link")
        confirm(page, "Unlock")
        notice(page, "Unlocked front")
        rig.wait(lambda: rig.levels() == [0, 1, 0, 1, 0])

        press(page, "Manage", "link")
        press(page, "Aim the camera", "link")
        expect(page.locator(".picture img")).to_be_visible()
        rig.expect("record began")
        press(page, "People", "link")
        rig.expect("record ended")

        press(page, NAME, "link")
        press(page, "Remove…")
        press(page, "Remove for good")
        notice(page, "Told at once: front")
        rig.show(attempt)
        rig.expect("deny")
        assert (rig.levels(), rig.count("grant")) == ([0, 1, 0, 1, 0], 1)
    assert not laptop.site.users


def test_a_refused_camera_and_a_closed_tab_leave_the_site_as_it_was(page, server, laptop):
    laptop.add("Bo")
    before = snapshot(laptop.folder)
    page.goto(server.guard.address)
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    press(page, "Enrol someone", "link")
    press(page, "Suggest one")
    expect(page.locator(".verdict")).to_contain_text("That should show well")
    page.get_by_label("Test a phrase").fill("he can get in")
    expect(page.locator(".verdict")).to_contain_text("Little of that shows on the lips")
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("They have agreed to it").check()
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, "Open the camera")
    assert "get+in" not in sent.value.post_data
    expect(page.locator(".veil")).to_contain_text("not allowed to use the camera")

    page.goto("about:blank")
    console, clock = server.console, server.console.clock
    wait_for(lambda: clock() - console.sitting.heard > 0.5)
    console.clock = lambda: clock() + 200
    wait_for(lambda: console.sitting is None)
    page.goto(server.guard.address)
    notice(page, "The enrolment of Ada was not finished. Nothing was saved.")
    assert snapshot(laptop.folder) == before

    console.clock = lambda: clock() + 2000
    expect(page.locator("h1")).to_have_text("The console is locked")


def test_hours_are_painted_by_mouse_and_keyboard_in_a_narrow_window(page, server, laptop):
    laptop.add("Bo")
    server.console.unlock(laptop.site)
    page.set_viewport_size({"width": 360, "height": 900})
    page.goto(server.guard.address)
    press(page, "Groups", "link")
    press(page, "New group", "link")
    page.get_by_label("Name").fill("Staff")
    page.get_by_label("Only at these hours").check()
    page.get_by_label("Mon 9:00").drag_to(page.get_by_label("Fri 16:00"))
    expect(page.locator("[name=schedule]")).to_have_value("mon-fri 09:00-17:00")
    page.get_by_label("Mon 0:00").focus()
    for key in "ArrowDown", "ArrowRight", "Space":
        page.keyboard.press(key)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "Save group")
    notice(page, "Saved Staff")
    hours = laptop.site.group("Staff").window.schedule
    assert str(hours) == "mon,wed-fri 09:00-17:00; tue 01:00-02:00,09:00-17:00"

"""The practice door and live enrolment, fed with pictures and glimpses as a page would."""

import base64
import itertools
from dataclasses import replace
from datetime import date
from functools import cache

import cv2
import numpy as np
import pytest

from device.access.events import Event, Kind
from device.link.door import FaceView, Glimpse
from device.vision.phase import Phase, Problem
from enroll_tool.admin import coaching, door_camera, takes_recorder
from enroll_tool.admin.enrolling import Draft, Request
from enroll_tool.admin.takes_recorder import TakesRecorder
from enroll_tool.drawn_faces import PEOPLE, perform
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record
from tests.console.browser import FPS, visits
from tests.usb.clips import OTHER_PHRASES, PASSWORD
from tests.usb.support import snapshot, wait_for

OWNER, STRANGER = PEOPLE[:2]
READY, SPEAKING = Glimpse(Phase.READY), Glimpse(Phase.SPEAKING)


@cache
def utterance(phrase=PASSWORD, take=0, person=OWNER):
    return record(perform(person, phrase, take), ensure_models()).take


def said(take):
    return Glimpse(Phase.SETTLING, take=take.to_bytes())


def jpeg(image):
    return base64.b64encode(cv2.imencode(".jpg", image)[1]).decode()


class Studio:
    """What the page's script does."""

    def __init__(self, client, page):
        self.client, self.page, self.stream, self.time = client, page, 1, 5000.0
        self.scenes = []
        self.until("paused")

    def post(self, **report):
        return self.client.post(f"{self.page.url}/step", json={"stream": self.stream} | report)

    def step(self, **report):
        answer = self.post(**report)
        assert answer.status_code == 200, answer.text
        self.scenes.append(answer.json)
        return answer.json

    @property
    def panel(self):
        return self.step()["panel"]

    def until(self, stage):
        wait_for(lambda: self.step()["stage"] in (stage, "failed"))
        assert self.step()["stage"] == stage, self.panel

    def film(self, images, every=1):
        pictures = [
            {"time": self.time + number / FPS, "jpeg": jpeg(image)}
            for number, image in enumerate(images)
        ]
        self.time += len(pictures) / FPS
        self.scenes.clear()
        for start in range(0, len(pictures), 6):
            self.step(pictures=pictures[start : start + 6 : every])

    def mouth(self, phrase, take, person=OWNER, every=1):
        self.film(visits(person, [phrase, ""], take), every)


@pytest.fixture
def no_countdown(monkeypatch):
    monkeypatch.setattr(takes_recorder, "COUNTDOWN_SECONDS", 0)


@pytest.fixture
def practice(locked, models):
    return Studio(locked, locked.page("try").press("Open the camera"))


def test_the_practice_door_needs_no_site_explains_refusals_and_keeps_nothing(
    practice, no_countdown, tmp_path
):
    """Pictures arrive far faster than they were taken, so only their timestamps can tell time."""
    for phrases in [PASSWORD] * 5, OTHER_PHRASES:
        practice.step(command="start")
        for take, phrase in enumerate(phrases):
            practice.mouth(phrase, take)
    practice.until("trial")

    practice.mouth(OTHER_PHRASES[0], 7)
    assert "the face was recognised but the password was not" in practice.panel
    assert practice.client.web.get(f"{practice.page.url}/why.png").data.startswith(b"\x89PNG")
    assert not any(scene["door"]["unlocked"] for scene in practice.scenes)

    practice.stream, practice.time = 2, 0.0  # the page is loaded again
    practice.mouth(PASSWORD, 8, STRANGER)
    assert "the face was not recognised" in practice.panel
    assert not any(scene["door"]["unlocked"] for scene in practice.scenes)

    practice.time += 3  # the machine stalls, and then sends every second picture
    practice.mouth(PASSWORD, 9, every=2)
    assert practice.step()["door"]["unlocked"] and "The door opened" in practice.panel
    pins = {pin for scene in practice.scenes for _, pin, on in scene["door"]["signals"] if on}
    assert pins == {"light", "buzzer"}
    practice.time += 6
    practice.film(itertools.islice(visits(OWNER, [""]), 3))
    assert not practice.step()["door"]["unlocked"]

    practice.film(list(visits(OWNER, [""])) * 9, every=2)
    assert "Move your lips" in practice.step()["cue"]

    assert "Nothing was saved" in practice.page.press("Close the camera").text
    assert practice.post().status_code == 410
    assert not list(tmp_path.iterdir())


def test_the_picture_says_what_is_wrong_with_the_framing_light_or_rate(practice):
    still = list(itertools.islice(visits(OWNER, [""]), 24))
    practice.film(still)
    assert {gauge["word"] for gauge in practice.step()["gauges"].values()} == {"Good"}
    assert practice.step()["face"]["x"] == pytest.approx(0.5, abs=0.1)
    practice.film(still * 2, every=6)
    assert "too few frames" in practice.step()["cue"]
    practice.film(np.zeros_like(each) for each in still)
    assert practice.step()["gauges"]["framing"]["word"] == "No face"
    dark = Glimpse(Phase.UNFIT, Problem.TOO_DARK, face=FaceView(0.1, 0.5, 0.07, 45, 20))
    assert [each.word for each in coaching.gauges(dark).values()] == [
        "Off centre",
        "Too dark",
        "Rather far",
    ]


def test_bad_pictures_are_refused_with_a_reason(practice):
    good = {"time": 1.0, "jpeg": jpeg(np.zeros((120, 160, 3), np.uint8))}
    practice.step(pictures=[good])
    for report, words in [
        ({"pictures": [good | {"jpeg": "AAAA"}]}, "JPEG"),
        ({"pictures": [good | {"jpeg": jpeg(np.zeros((64, 4000, 3), np.uint8))}]}, "1,280 pixels"),
        ({"pictures": [good | {"time": 1e300}]}, "impossible time"),
        ({"pictures": [good] * 31}, "at most 30"),
        ({"pictures": [good], "stream": 0}, "Another tab"),
        ({"command": "unlock"}, "cannot be read"),
    ]:
        answer = practice.post(**report)
        assert answer.status_code == 400 and words in answer.json["error"]
    assert practice.step(command="keep")["stage"] == "paused"


def test_each_take_is_counted_down_and_then_accepted_or_explained(laptop):
    draft, clock = Draft(laptop.site, Request("Ada")), itertools.count(step=1.0)
    recorder, take = TakesRecorder(draft), utterance()

    def after(*glimpses):
        for glimpse in glimpses:
            recorder.see(next(clock), glimpse, draft.next_prompt())
        return recorder.remark and recorder.remark.text

    assert after(READY, said(take)) is None and recorder.countdown == 2
    assert "before the cue" in after(SPEAKING, SPEAKING, said(take))
    cue = [READY] * 4
    assert "face was lost" in after(*cue, SPEAKING, Glimpse(Phase.EMPTY))
    assert "too short" in after(*cue, said(replace(take, end=take.start + 0.3)))
    assert not draft.takes
    assert "Take 2 is accepted" in after(*cue, said(take), *cue, SPEAKING, said(take))
    assert "the others about" in after(*cue, said(replace(take, end=take.start + 9)))
    recorder.undo()
    assert list(draft.takes) == ["take 1"]


def test_nobody_is_enrolled_without_consent(client):
    assert "who has agreed" in client.page("enrol").press("Open the camera", name="Ada").text
    assert client.console.sitting is None


@pytest.fixture
def door(client, laptop, new_door, models):
    door = new_door()
    door.pair(laptop, "front")
    client.console.serial_port = str(door.wire.laptop)
    return door


def at_door(client, **query):
    typed = {"name": "Ada", "consent": "yes", "consented": "2020-02-03", "camera": "front"}
    limit = {} if query else {"valid_until": "2099-01-01"}
    return Studio(client, client.page("enrol", **query).press("Open the camera", **typed, **limit))


def give_takes(studio, door, person=OWNER):
    for phrases in [PASSWORD] * 5, OTHER_PHRASES:
        studio.step(command="start")
        for take, phrase in enumerate(phrases):
            door.glimpses.extend([READY, READY, said(utterance(phrase, take, person))])
            wait_for(lambda: studio.step() and not door.glimpses)
    studio.until("review")


def test_enrolment_through_a_door_ends_with_a_push_and_a_real_try(
    client, laptop, door, no_countdown
):
    studio = at_door(client)
    assert base64.b64decode(studio.step()["picture"]) == b"jpeg" and door.recording
    give_takes(studio, door)
    wait_for(lambda: not door.recording)
    assert not laptop.site.users
    laptop("users", "add", "Ada")
    studio.step(command="keep")
    wait_for(lambda: "Not saved: there is already a user named Ada" in studio.panel)
    laptop("users", "remove", "Ada")
    studio.step(command="keep")
    studio.until("trial")
    ada = laptop.site.user("Ada")
    assert ada.consented == date(2020, 2, 3)
    assert [str(member.rules.valid_until) for member in door.roster.members] == ["2099-01-01"]
    door.note(Event(Kind.GRANT, ada.id))
    assert "The door opened" in studio.panel

    impostor = at_door(client, person=ada.id, how="replace")
    give_takes(impostor, door, STRANGER)
    impostor.step(command="keep-anyway")  # which cannot forestall the question
    wait_for(lambda: "do not look like" in impostor.panel)
    assert laptop.site.user("Ada").training == ada.training


def test_a_closed_tab_or_a_lock_gives_the_door_back_and_saves_nothing(
    client, laptop, door, monkeypatch
):
    before, studio = snapshot(laptop.folder), at_door(client)
    assert studio.step(command="start")["countdown"] == 3 and door.recording
    monkeypatch.setattr(door_camera, "UNWATCHED_SECONDS", 0)
    client.console.tidy()
    wait_for(lambda: not door.recording)
    studio.step()
    assert door.recording
    client.page().press("Lock console")
    wait_for(lambda: not door.recording)
    assert studio.post().status_code == 410
    assert snapshot(laptop.folder) == before

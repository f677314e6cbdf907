"""The real frame loop and controller on stream time, where whole histories are exact."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from device.access.calendar import Moment
from device.access.roster import DoorRules
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.config import Config
from device.hardware.camera import current
from device.hardware.settings import PinSettings
from device.link.keys import PrivateKey
from device.matching.verdict import Verdict
from device.runtime.virtual_door import VirtualDoor
from device.sim.clips import read_clip
from device.vision.frame import Frame
from enroll_tool.cli.main import main
from enroll_tool.drawn_faces import perform, write_clip
from enroll_tool.recording import record
from enroll_tool.simulation import Simulation
from tests.hil.conftest import OTHER_WORDS, OWNER, PASSWORD
from tests.hil.visits import simulate

NO_LAMP = Config(pins=PinSettings(lamp=None))


def kinds(run):
    return [happening.event.kind for happening in run.events]


def test_each_unlock_is_a_grant_and_is_followed_by_a_lock(roster, clips, models):
    order = "right", "wrong", "silent", "stranger", "right"
    run = simulate(roster, [(n, read_clip(getattr(clips, n))) for n in order], models, seed=1)
    admitted = [("right", kind) for kind in ("grant", "unlock", "lock")]
    story = [(happening.clip, happening.event.kind) for happening in run.events]
    assert story == [*admitted, ("wrong", "deny"), ("stranger", "deny"), *admitted]
    first, second = (happening.t for happening in run.events if happening.event.kind == "grant")
    times, levels = zip(*run.pins["relay"], strict=True)
    assert levels == (0, 1, 0, 1, 0)
    assert times == pytest.approx((0, first, first + 5, second, second + 5), abs=0.021)


def test_nobody_is_looked_at_while_the_door_is_unlocked(roster, models):
    door, seen = Simulation(roster, models), []
    for frame in door.camera.visitor(perform(OWNER, PASSWORD, 9)):
        unlocked = door.controller.unlocked
        door.show(frame)
        seen.append((unlocked, door.loop.reading.sighting is not None))
    assert set(seen) == {(False, True), (True, False)}


def test_an_owner_who_is_still_there_after_the_relock_is_not_logged_again(roster, models):
    events, frames = [], list(perform(OWNER, PASSWORD, 9))
    door = VirtualDoor(roster, models, events.append, Config(pins=PinSettings(lamp=False)))
    images = [frames[0].image] * 15 + [each.image for each in frames] + [frames[-1].image] * 250
    for number, image in enumerate([*images, *[images[0] * 0] * 5]):
        door.show(Frame(number / 25, image))
    assert [event.kind for event in events] == ["grant", "unlock", "lock"]


def test_a_screen_is_denied_unless_the_door_has_no_lamp(roster, clips, models):
    def relay(config):
        film = [("film", read_clip(clips.right))]
        run = simulate(roster, film, models, screen=True, config=config, seed=1)
        return [level for _, level in run.pins["relay"]]

    assert (relay(Config()), relay(NO_LAMP)) == ([0], [0, 1, 0])


def test_the_sixth_visitor_waits_thirty_seconds(roster, clips, models):
    wrong = list(read_clip(clips.wrong))
    visits = [*[("wrong", wrong)] * 5, ("right", read_clip(clips.right))]
    run = simulate(roster, visits, models, config=NO_LAMP)
    assert kinds(run) == ["deny"] * 5 + ["lockout", "grant", "unlock", "lock"]
    assert run.events[6].t - run.events[5].t > 30


def test_a_right_password_against_the_rules_is_answered_as_late_as_a_wrong_one(
    roster, clips, models
):
    def pins(member):
        visit = [("right", read_clip(clips.right))]
        return simulate(replace(roster, members=member), visit, models, config=NO_LAMP).pins

    suspended = replace(roster.members[0], rules=Rules(suspended=True))
    assert pins((suspended,)) == pins(())
    assert pins(())["relay"] == [(0, 0)]


def test_a_right_password_with_a_pause_in_it_is_not_logged_as_wrong_outside_its_hours(
    roster, models
):
    expired = replace(roster.members[0], rules=Rules(valid_until=Moment.parse("2020-01-01")))
    door = Simulation(replace(roster, members=(expired,)), models, NO_LAMP)
    answers = [Verdict("wrong password", -1, face_of="owner"), Verdict("match", 1, "owner")]
    door.controller.matcher.judge = lambda utterance: answers.pop(0)
    take = [frame.image for frame in perform(OWNER, PASSWORD, take=9)]
    words = record(perform(OWNER, PASSWORD, take=9), models)
    start, end = (round((at - words.offset) / 0.04) for at in (words.take.start, words.take.end))
    images = take[:end] + [take[end]] * 16 + take[start:]
    door.visit("paused", [Frame(n * 0.04, image) for n, image in enumerate(images)])
    assert (answers, [str(each.event) for each in door.events]) == ([], ["deny owner expired"])


def test_someone_who_chats_without_pausing_makes_no_attempt(roster, models):
    door = Simulation(roster, models, NO_LAMP)
    talk = list(perform(OWNER, f"{OTHER_WORDS} {PASSWORD}"))
    moving = talk[len(talk) // 3 : 2 * len(talk) // 3]
    for frame in moving:
        door.show(frame)
    door.show(Frame(moving[-1].time + 0.04, 0 * moving[-1].image))
    assert door.events == []


def test_a_board_too_slow_for_the_camera_stays_current_and_still_admits(roster, models):
    """Each frame costs 80 ms of the door's clock, and one arrives every 40 ms."""
    door, cost = Simulation(roster, models, NO_LAMP), 0.08
    take = list(perform(OWNER, PASSWORD, take=9))
    images = [take[0].image] * 100 + [frame.image for frame in take] + [take[-1].image] * 25
    board, ages = SimpleNamespace(now=0.0), []

    def camera():
        for index, image in enumerate(images):
            board.now = max(board.now, index * 0.04)
            yield Frame(index * 0.04, image)

    for frame in current(camera(), lambda: board.now):
        ages.append(board.now - frame.time)
        door.show(frame)
        board.now += cost
    assert max(ages) <= 0.1 and len(ages) == pytest.approx(len(images) / 2, abs=3)
    assert kinds(door) == ["grant", "unlock"]


def test_simulate_gives_the_verdicts_of_verify(clips, tmp_path):
    takes = tmp_path / "takes"
    takes.mkdir()
    for take in range(4):
        write_clip(takes / f"{take}.mp4", perform(OWNER, PASSWORD, take))
    runner = CliRunner(env={"LIPGATE_PASSPHRASE": "test", "LIPGATE_SITE": str(tmp_path / "site")})

    def lipgate(*arguments):
        result = runner.invoke(main, list(map(str, arguments)))
        return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]

    assert runner.invoke(main, ["enroll", "Zoë", "--takes", str(takes)]).exit_code == 0
    broken = tmp_path / "broken.mp4"
    broken.write_text("not a video")
    stories = {
        clips.right: (0, ["grant", "unlock", "lock"]),
        clips.wrong: (0, ["deny"]),
        clips.stranger: (0, ["deny"]),
        clips.silent: (0, ["no-attempt"]),
        broken: (2, ["error"]),
    }
    _, verdicts = lipgate("verify", "--json", *stories)
    for (clip, story), verdict in zip(stories.items(), verdicts, strict=True):
        status, events = lipgate("simulate", "--json", clip)
        assert (status, [event["event"] for event in events]) == story
        assert all(list(event) == ["t", "event", "user", "clip", "reason"] for event in events)
        assert (events[0]["user"], events[0]["clip"]) == (verdict["user"], verdict["clip"])
    assert [verdict["user"] for verdict in verdicts] == ["Zoë", None, None, None, None]


def test_simulate_takes_a_doors_own_rules_and_presents_cards(clips, tmp_path):
    takes = tmp_path / "takes"
    takes.mkdir()
    for take in range(3):
        write_clip(takes / f"{take}.mp4", perform(OWNER, PASSWORD, take))
    site = {"LIPGATE_PASSPHRASE": "test", "LIPGATE_SITE": str(tmp_path / "site")}

    def lipgate(*arguments, code="4821"):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=site | {"LIPGATE_CODE": code}
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def first(*arguments, at="2031-06-02 12:00", **options):
        lines = lipgate("simulate", "--json", "--at", at, *arguments, **options).splitlines()
        return " ".join(filter(None, map(json.loads(lines[0]).get, ("event", "user", "reason"))))

    lipgate("enroll", "Zoë", "--takes", takes, "--schedule", "mon-fri 08:00-18:00")
    lipgate("cards", "add", "Zoë", "1:11")
    lipgate("users", "add", "Bo", "--entry", "card-and-code", "--code")
    lipgate("cards", "add", "Bo", "1:22")
    lipgate("holidays", "add", "2031-06-03")
    for door in "front", "lab":
        lipgate("doors", "pair", door, "--key", PrivateKey().public.to_text("door"))
    lipgate("doors", "set", "lab", "--mode", "card-and-lips")
    lipgate("users", "set", "Bo", "--door", "front")

    assert first("--door", "front", clips.right) == "grant Zoë"
    assert first("--door", "front", clips.right, at="2031-06-03 12:00") == "deny holiday"
    assert first("--door", "lab", clips.right) == "no-attempt no card"
    assert first("--door", "lab", "--card", "1:11", clips.right) == "grant Zoë"
    assert first("--door", "lab", "--card", "1:11") == "no-attempt a card, but no password"
    assert first("--door", "front", "--card", "1:22", "--code") == "grant Bo"
    assert first("--door", "front", "--card", "1:22", "--code", code="1111") == "deny wrong code"
    assert first("--door", "lab", "--card", "1:22", "--code") == "deny unknown card"


def test_in_open_hours_the_simulation_does_not_wait_for_them_to_end(roster, clips, models):
    always_open = replace(roster, door=DoorRules(open_hours=Schedule.parse("mon-sun 0:00-24:00")))
    door = Simulation(always_open, models, NO_LAMP)
    door.visit("first", read_clip(clips.right))
    assert door.visit("second", read_clip(clips.wrong)) == "the door is open to all"
    assert kinds(door) == ["grant", "unlock", "hold"]

"""The real daemon, configured as each link's page says, with only addresses and paths changed."""

import re
import time
import tomllib
from dataclasses import replace

import pytest
from osdp import BuzzerControlCode, LEDColor, commands

from device.access.events import Kind
from device.access.roster import Member
from device.config import load_config
from device.matching.profile import Profile
from enroll_tool.drawn_faces import perform
from enroll_tool.recording import record
from enroll_tool.training.enrolment import enrol
from tests.hil.conftest import OTHER_WORDS, OWNER
from tests.hil.rig import CHECKOUT, Rig
from tests.integrations.broker import HOST, Observer
from tests.integrations.certificates import Authority
from tests.integrations.panel import GREEN, KEY, Panel
from tests.integrations.support import eventually, secret
from tests.usb.provision import provision

NAME = 'Zoë "#/+" {{ 1 }}'


def documented(page, language):
    text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.fixture
def door(tmp_path, models, roster):
    with Rig(tmp_path, models, pins={"lamp": False}) as rig:
        owner = replace(roster.members[0], name=NAME, card=1234)
        provision(rig.state / "link", replace(roster, members=(owner,)))
        yield rig


@pytest.fixture
def reporting_door(door, broker, tmp_path):
    authority = Authority(tmp_path / "ca.crt")
    rules = secret(tmp_path / "acl", "user door\n" + documented("home-assistant.md", "text"))
    broker.start(*authority.broker_options(), broker.accounts("door", "pw"), f"acl_file {rules}")
    door.configure(**tomllib.loads(documented("home-assistant.md", "toml")))
    credentials = secret(tmp_path / "credentials", "door:pw\n")
    files = {"ca_file": authority.path, "credentials_file": credentials}
    door.configure(mqtt={"host": HOST, "port": broker.port} | files)
    return door


@pytest.fixture
def reader_door(door, bus, tmp_path):
    door.configure(**tomllib.loads(documented("osdp.md", "toml")))
    door.configure(osdp={"port": bus.path, "key_file": secret(tmp_path / "key", KEY.hex())})
    return door


@pytest.mark.parametrize(("page", "link"), [("home-assistant.md", "mqtt"), ("osdp.md", "osdp")])
def test_each_page_holds_a_valid_configuration(tmp_path, page, link):
    path = tmp_path / "lipgate.toml"
    path.write_text(documented(page, "toml"))
    config = load_config(path)
    assert [name for name in ("mqtt", "osdp") if getattr(config, name)] == [link]


def test_without_a_section_no_library_is_loaded(door):
    report = "print('loaded', *{'paho', 'osdp'} & set(sys.modules), file=sys.stderr)"
    door.start(prelude=f"import atexit, sys; atexit.register(lambda: {report})")
    assert door.stop() == 0
    assert "loaded" in door.output()


def test_home_assistant_follows_a_visit(reporting_door, broker, clips):
    door = reporting_door
    door.configure(door={"unlock_seconds": 30})
    assert door.run("--check").returncode == 0

    def shows(**sensors):
        door.wait(lambda: sensors.items() <= observer.objects("state")[-1].items())

    with Observer(broker) as observer:
        door.start()
        observer.await_availability("online")
        shows(lock="OFF", door="OFF", tamper="OFF", fault="OFF")
        door.show(clips.right)
        shows(lock="ON")
        door.switch("door_contact", True)
        shows(door="ON")
        door.switch("door_contact", False)
        door.switch("tamper", True)
        shows(lock="OFF", door="OFF", tamper="ON")
        assert door.stop() == 0
        observer.await_availability("offline")
    assert [(e["event_type"], e["user"]) for e in observer.objects("access")] == [("grant", NAME)]
    assert door.levels() == [0, 1, 0]


def test_the_door_opens_and_relocks_with_the_broker_stalled_or_gone(reporting_door, broker, clips):
    door = reporting_door.start()
    door.wait(lambda: "lipgate/front/availability" in broker.log())
    with broker.stalled():
        door.show(clips.right)
        door.wait(lambda: door.levels() == [0, 1, 0])
    broker.kill()
    door.press_exit()
    door.wait(lambda: door.levels() == [0, 1, 0, 1, 0])
    assert door.stop() == 0


def test_a_missing_credentials_file_fails_the_check_but_not_the_door(reporting_door, tmp_path):
    door = reporting_door
    (tmp_path / "credentials").unlink()
    check = door.run("--check")
    assert (check.returncode, "credentials: No such file" in check.stderr) == (2, True)
    door.start().press_exit()
    door.wait(lambda: door.levels() == [0, 1, 0])


def test_in_reader_mode_the_panel_has_the_card_the_light_and_the_buzzer(reader_door, bus, clips):
    door = reader_door
    assert door.run("--check").returncode == 0
    door.start().wait(lambda: any("no panel is polling" in line for line in door.output()))

    def settles(light, buzzer):
        """No signal of the door's own holds both for as long."""
        now = time.monotonic()
        (lit_at, lit), (sounded_at, sounds) = door.history("light")[-1], door.history("buzzer")[-1]
        return (lit, sounds) == (light, buzzer) and now - max(lit_at, sounded_at) > 2

    with Panel(bus) as panel:
        door.expect("fault-cleared")
        door.show(clips.stranger)
        door.expect("deny")
        door.show(clips.right)
        assert eventually(panel.numbers) == [(42, 1234)]

        assert panel.command(GREEN)
        assert panel.command(commands.Buzzer(on_count=1, rep_count=0))
        door.wait(lambda: settles(light=1, buzzer=1))
        red = commands.PermanentLEDParams(on_color=LEDColor.Red, on_count=1)
        assert panel.command(commands.LED(permanent=red))
        assert panel.command(commands.Buzzer(control_code=BuzzerControlCode.Off))
        door.wait(lambda: settles(light=0, buzzer=0))

        door.switch("tamper", True)
        eventually(lambda: panel.reports[-1] == (1, 0))
    assert door.stop() == 0
    assert panel.numbers() == [(42, 1234)]
    assert door.levels() == [0]
    assert [e.kind for e in door.log() if e.user == "owner"] == [Kind.GRANT]


def test_duress_reaches_the_log_the_broker_and_the_panel(
    reader_door, reporting_door, roster, models, broker, bus, clips
):
    takes = {str(n): record(perform(OWNER, OTHER_WORDS, n), models).take for n in range(4)}
    second = enrol(takes, {}).profile.password
    profile = replace(Profile.from_bytes(roster.members[0].profile), duress=second)
    owner = Member("owner", NAME, profile.to_bytes(), card=1234, duress_card=4321)
    door = reader_door
    provision(door.state / "link", replace(roster, members=(owner,)))
    with Observer(broker) as observer:
        door.start().wait(lambda: any("no panel is polling" in line for line in door.output()))
        observer.await_availability("online")
        with Panel(bus) as panel:
            door.expect("fault-cleared panel")
            door.show(clips.wrong)
            assert eventually(panel.numbers) == [(42, 4321)]
        eventually(lambda: len(observer.objects("access")) == 2)
        assert door.stop() == 0
    events = [(e["event_type"], e["user"] or e["face"]) for e in observer.objects("access")]
    assert events == [("grant", NAME), ("duress", NAME)]
    assert [e.kind for e in door.log() if e.user == "owner"] == [Kind.GRANT, Kind.DURESS]


def test_a_grant_with_no_panel_opens_nothing_then_or_later(reader_door, bus, clips):
    door = reader_door.start()
    door.show(clips.right)
    door.expect("deny")
    with Panel(bus) as panel:
        assert panel.command(GREEN)
        eventually(lambda: panel.reports)
    assert door.stop() == 0
    assert (panel.cards, door.levels()) == ([], [0])
    assert [(e.kind, e.reason) for e in door.log() if e.user == "owner"] == [
        (Kind.GRANT, None),
        (Kind.DENY, "the panel is not connected"),
    ]

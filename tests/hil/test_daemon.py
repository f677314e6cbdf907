"""The daemon as a process, through what can go wrong. Every test compares the relay's whole life.

Waits are on what the daemon says, never on the wall clock, so a loaded machine only slows them.
"""

import os
import signal
import time
from dataclasses import replace
from datetime import date

import pytest

from device.access.calendar import Moment
from device.access.events import Kind
from device.access.rules import Rules
from device.runtime.guarded_relay import ANSWER_TIMEOUT, PING_SECONDS
from tests.device.storage.test_volatile import OVERLAY
from tests.hil.rig import CHECKOUT, until
from tests.usb.provision import provision

NEVER, ONCE, TWICE = [0], [0, 1, 0], [0, 1, 0, 1, 0]
FAKES = CHECKOUT / "tests/device/hardware/fakes"
QUICK_STALL = "import device.runtime.appliance as a; a.FRAME_TIMEOUT = 1"
# As when someone's long unlock outlasts the exit button's, which then moves no deadline.
ONE_DEADLINE = """
import time
from device.runtime.guarded_relay import GuardedRelay
hold, deadline = GuardedRelay.hold, time.monotonic() + 60
GuardedRelay.hold = lambda relay, now, until: hold(relay, now, until and deadline)
"""
AT_ONCE = 1.0  # seconds, on a loaded machine; an idle one takes a few hundredths


def leave(rig):
    """Press the exit button, and wait for the relock."""
    locks = rig.count("lock")
    rig.press_exit()
    rig.expect("lock", locks + 1)


def unlock_for_good(rig, prelude=""):
    rig.configure(door={"unlock_seconds": 60})
    rig.start(prelude).press_exit()
    rig.wait(lambda: rig.levels() == [0, 1])


def test_it_opens_for_the_right_lips_only_and_logs_it_all(rig, clips):
    rig.configure(pins={"lamp": 18})
    rig.start(
        "import functools, device.recognition.reader as r\n"
        "r.Reader = functools.partial(r.Reader, seed=1)"
    )
    rig.show(clips.right)
    rig.expect("lock")
    rig.show(clips.wrong)
    rig.expect("deny")
    rig.show(clips.stranger)
    rig.expect("deny", 2)
    assert rig.stop() == 0
    assert rig.levels() == ONCE
    assert [(event.kind, event.user) for event in rig.log()] == [
        ("start", None),
        ("grant", "owner"),
        ("unlock", "owner"),
        ("lock", None),
        ("deny", "owner"),
        ("deny", None),
        ("stop", None),
    ]
    assert "WATCHDOG=1" in rig.notices()
    assert [rig.levels(name)[-1] for name in ("light", "buzzer", "lamp")] == [0, 0, 0]
    assert max(rig.levels("lamp")) > 0
    assert {path.stat().st_mode & 0o077 for path in rig.state.rglob("*")} == {0}


def test_no_start_stop_or_kill_pulses_the_relay_even_with_the_button_down(empty_rig):
    rig = empty_rig
    rig.switch("exit_button", True)
    for number in signal.SIGTERM, signal.SIGKILL, signal.SIGINT:
        rig.start().stop(number)
    assert rig.run("lock").returncode == 0
    assert rig.levels() == NEVER


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGABRT])
def test_ending_the_daemon_while_unlocked_locks_at_once(empty_rig, number):
    unlock_for_good(empty_rig)
    signalled = time.monotonic()
    empty_rig.stop(number)
    until(lambda: empty_rig.levels() == ONCE)
    assert empty_rig.history()[-1][0] - signalled < AT_ONCE


def test_a_frozen_daemon_still_relocks(empty_rig):
    rig = empty_rig
    rig.configure(door={"unlock_seconds": 2})
    rig.start().press_exit()
    rig.wait(lambda: 1 in rig.levels())
    rig.process.send_signal(signal.SIGSTOP)
    until(lambda: rig.levels() == ONCE)
    rig.process.send_signal(signal.SIGCONT)
    rig.expect("lock")
    assert (rig.stop(), rig.levels()) == (0, ONCE)


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_guard_that_fails_while_unlocked_is_replaced_and_the_door_locks(empty_rig, number):
    rig = empty_rig
    unlock_for_good(rig, ONE_DEADLINE)
    failed, signalled = rig.guard(), time.monotonic()
    os.kill(failed, number)
    rig.expect("fault relay: its guard")
    rig.expect("fault-cleared relay")
    assert rig.levels() == ONCE and rig.guard() != failed
    assert rig.history()[-1][0] - signalled < PING_SECONDS + ANSWER_TIMEOUT + AT_ONCE
    rig.press_exit()
    rig.wait(lambda: rig.levels() == [*ONCE, 1])
    assert (rig.stop(), rig.levels()) == (0, TWICE)


def test_an_exit_that_a_stopped_guard_missed_is_made_by_the_next(empty_rig):
    rig = empty_rig
    rig.configure(door={"unlock_seconds": 60})
    rig.start()
    os.kill(rig.guard(), signal.SIGSTOP)
    rig.press_exit()
    rig.wait(lambda: rig.levels() == [0, 1])
    os.kill(rig.guard(), signal.SIGSTOP)
    assert (rig.stop(), rig.levels()) == (0, ONCE)


def test_if_both_are_killed_the_stop_hook_locks(empty_rig):
    unlock_for_good(empty_rig)
    empty_rig.process.send_signal(signal.SIGSTOP)
    os.kill(empty_rig.guard(), signal.SIGSTOP)
    os.killpg(empty_rig.process.pid, signal.SIGKILL)
    empty_rig.process.wait()
    assert empty_rig.levels() == [0, 1]
    assert (empty_rig.run("lock").returncode, empty_rig.levels()) == (0, ONCE)


@pytest.mark.parametrize("condition", ["absent", "silent", "unplugged"])
def test_the_exit_button_outlives_the_camera(empty_rig, tmp_path, monkeypatch, condition):
    rig, camera = empty_rig, tmp_path / "camera"
    monkeypatch.setenv("FAKE_CAMERA", str(camera))
    rig.configure(camera={"kind": "picamera2"})
    if condition != "unplugged":
        camera.write_text(condition)
    rig.start(f"import sys; sys.path.insert(0, {str(FAKES)!r})")
    if condition == "unplugged":
        leave(rig)
        camera.write_text("silent")
    rig.expect("fault camera:")
    beeps = len(rig.levels("buzzer"))
    rig.wait(lambda: len(rig.levels("buzzer")) > beeps)
    leave(rig)
    camera.unlink()
    rig.expect("fault-cleared camera")
    assert (rig.stop(), rig.levels()) == (0, TWICE if condition == "unplugged" else ONCE)


def test_a_matcher_that_raises_is_a_fault_and_no_grant(rig, clips):
    rig.start("from device.matching.matcher import Matcher; Matcher.judge = lambda *_: 1 / 0")
    rig.show(clips.right)
    rig.expect("fault reader: ZeroDivisionError:")
    leave(rig)
    assert (rig.stop(), rig.levels(), rig.count("grant")) == (0, ONCE, 0)


def test_a_matcher_that_hangs_starves_the_watchdog_but_not_the_door(rig, clips):
    hang = "Matcher.judge = lambda *_: (print('hung', file=sys.stderr), time.sleep(1000))"
    rig.start(f"{QUICK_STALL}; import sys, time; from device.matching.matcher import *; {hang}")
    rig.show(clips.right, wait=False)
    rig.expect("hung")
    rig.wait(lambda: rig.count("fault matcher:") > rig.count("fault-cleared matcher"))
    fed = len(rig.notices())
    leave(rig)
    assert len(rig.notices()) == fed
    assert (rig.stop(), rig.levels()) == (0, ONCE)


@pytest.mark.parametrize(
    ("defect", "fault"),
    [
        ("import device.vision.model_files as m; m.SHA256[m.DETECTOR] = ''", "start-up"),
        ("from device.recognition.reader import Reader; Reader.step = None", "reader"),
    ],
)
def test_a_broken_install_is_never_ready_yet_lets_people_out(empty_rig, defect, fault):
    empty_rig.start(defect, wait=False).expect(f"fault {fault}:")
    leave(empty_rig)
    assert (empty_rig.stop(), empty_rig.levels()) == (0, ONCE)
    assert "READY=1" not in empty_rig.notices()


def test_missing_models_take_away_neither_the_link_nor_the_daemon(rig, models, tmp_path):
    rig.configure(paths={"models": tmp_path / "models"})
    rig.start("import device.runtime.appliance as a; a.START_TIMEOUT = 0")
    rig.expect("fault start-up:")
    rig.expect("serving 1 users")
    assert rig.run("stick-done", "success").returncode == 0
    assert "STATUS=serving" not in rig.notices()
    (tmp_path / "models").symlink_to(models)
    rig.wait(lambda: "STATUS=serving" in rig.notices())
    assert (rig.stop(), rig.levels()) == (0, NEVER)


def test_under_the_overlay_a_roster_from_before_the_boot_admits_nobody(rig, tmp_path):
    mounts = tmp_path / "mountinfo"
    mounts.write_text(OVERLAY)
    overlay = f"import device.storage.volatile as v; v.MOUNTS = v.Path({str(mounts)!r})"
    rig.start(overlay).expect("fault volatile storage:")
    rig.expect("fault roster: a reboot may have undone removals;")
    rig.expect("serving 0 users")
    rig.stop()
    (rig.runtime / "roster-delivered").touch()
    rig.start(overlay).expect("serving 1 users")
    assert (rig.stop(), rig.levels()) == (0, NEVER)


def test_a_flood_on_the_card_readers_wires_opens_nothing_and_the_exit_still_works(empty_rig):
    rig = empty_rig
    rig.configure(pins={"wiegand_d0": 5, "wiegand_d1": 6})
    rig.start().send("01" * 5000)
    rig.expect("fault card reader:")
    leave(rig)
    assert (rig.stop(), rig.levels()) == (0, ONCE)


def test_a_journal_that_raises_is_a_fault_and_loses_no_event(empty_rig, tmp_path):
    rig, broken = empty_rig, tmp_path / "broken"
    rig.start(f"""
import os
from device.storage.audit import AuditLog
append = AuditLog.append
AuditLog.append = lambda *given: 1 / 0 if os.path.exists({str(broken)!r}) else append(*given)
""")
    broken.touch()
    rig.switch("exit_button", True)
    rig.expect("fault storage: ZeroDivisionError:")
    broken.unlink()
    rig.expect("fault-cleared storage")
    rig.expect("lock")
    assert (rig.stop(), rig.levels()) == (0, ONCE)
    assert {Kind.EXIT, Kind.UNLOCK, Kind.FAULT} <= {event.kind for event in rig.log()}


def test_a_speaker_that_cannot_play_is_a_fault_and_no_more(empty_rig):
    empty_rig.configure(speaker={"device": "no-such-card"})
    leave(empty_rig.start())
    empty_rig.expect("fault speaker:")
    assert (empty_rig.stop(), empty_rig.levels()) == (0, ONCE)


def test_a_clock_that_jumps_neither_admits_nor_holds_the_door(empty_rig, roster, clips, tmp_path):
    rig, jump = empty_rig, tmp_path / "jump"
    guest = replace(roster.members[0], rules=Rules(valid_until=Moment(date(2020, 1, 1))))
    provision(rig.state / "link", replace(roster, members=(guest,)))
    rig.start(f"""
import os, time, device.hardware.clock as clock
real, jumped = time.time, lambda: os.path.exists({str(jump)!r})
time.time = lambda: real() - 20 * 365 * 86400 * jumped()
clock.ntp_synchronised, clock.REFRESH_SECONDS = lambda: not jumped(), 0
""")
    rig.press_exit()
    jump.touch()
    rig.expect("lock time up")
    rig.show(clips.right)
    rig.expect("deny owner expired")
    assert (rig.stop(), rig.levels()) == (0, ONCE)


def test_a_stuck_exit_button_gives_one_pulse_and_a_fault(empty_rig):
    empty_rig.start("import device.access.door as door; door.STUCK_SECONDS = 2.5")
    empty_rig.switch("exit_button", True)
    empty_rig.expect("fault exit button: stuck down")
    assert (empty_rig.stop(), empty_rig.levels()) == (0, ONCE)


def test_the_contact_relocks_and_the_alarms_are_logged(empty_rig):
    rig = empty_rig
    rig.configure(door={"held_seconds": 1})
    unlock_for_good(rig)
    for switch, active, answer in [
        ("door_contact", True, "held"),
        ("door_contact", False, "lock door closed"),
        ("tamper", True, "tamper"),
    ]:
        rig.switch(switch, active)
        rig.expect(answer)
    assert (rig.stop(), rig.levels()) == (0, ONCE)
    kinds = " ".join(event.kind for event in rig.log() if event.kind is not Kind.CLOCK)
    assert kinds == "start exit unlock open held close lock tamper stop"


def test_a_damaged_roster_admits_nobody(rig, clips):
    for path in (rig.state / "link").glob("roster-*"):
        path.write_bytes(path.read_bytes()[:-1])
    rig.start().expect("fault roster:")
    rig.show(clips.right)
    rig.expect("deny")
    leave(rig)
    assert (rig.stop(), rig.levels(), rig.count("grant")) == (0, ONCE, 0)


def test_a_damaged_log_is_set_aside_and_users_still_get_in(rig, clips):
    (rig.state / "audit.sqlite").write_bytes(b"not a database" * 100)
    rig.start().show(clips.right)
    rig.expect("lock")
    assert (rig.stop(), rig.levels()) == (0, ONCE)
    assert [event.kind for event in rig.log()][:2] == [Kind.FAULT, Kind.START]
    assert Kind.GRANT in [event.kind for event in rig.log()]


def test_a_full_disk_starts_with_a_wait_then_admits_its_users(rig, clips):
    rig.start("""
import resource, device.access.lockout as lockout
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
lockout.FIRST_WAIT = 0.01
""")
    rig.expect("fault storage:")
    rig.expect("lockout")
    rig.show(clips.wrong)
    rig.expect("lockout", 2)  # the sixth failure, counted in memory
    rig.show(clips.right)
    rig.expect("lock")
    assert (rig.stop(), rig.levels(), rig.count("fault-cleared")) == (0, ONCE, 0)


def test_a_power_cut_does_not_end_the_wait_which_does_not_stop_leaving(rig, clips):
    counts = rig.state / "lockout.json"
    counts.write_text('{"version": 1, "failures": 4, "wrong": {"owner": 4}, "pardons": {}}')
    long_wait = "import device.access.lockout as l; l.FIRST_WAIT = l.LONGEST_WAIT = 3000"
    rig.start(long_wait).show(clips.wrong)
    rig.expect("lockout")
    until(lambda: '"in_a_row": 5' in counts.read_text())
    rig.stop(signal.SIGKILL)
    rig.start(long_wait).show(clips.right)
    leave(rig)
    assert (rig.stop(), rig.levels(), rig.count("lockout"), rig.count("grant")) == (0, ONCE, 2, 0)


def test_help_needs_no_configuration(empty_rig):
    empty_rig.configure(pins={"buzzer": 17})
    assert "SITE_KEY" in empty_rig.run("pair", "--help").stdout
    assert "GPIO 17 is used twice" in empty_rig.run("lock").stderr


def test_check_exits_with_0_or_2_and_touches_no_pin(empty_rig):
    assert empty_rig.run("--check").returncode == 0
    empty_rig.configure(pins={"buzzer": 17})
    for arguments in ["--check"], []:
        result = empty_rig.run(*arguments)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert "GPIO 17 is used twice" in result.stderr
    assert empty_rig.levels() == []


def test_the_daemon_imports_no_laptop_library(rig):
    rig.start("import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))")
    rig.stop()
    packages = {name.partition(".")[0] for name in rig.output()[-1].split()}
    assert "numpy" in packages
    assert not packages & {"enroll_tool", "scipy", "matplotlib", "rich", "av"}

import json
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from device.hardware import clock as module
from device.hardware.clock import DRIFT, SET_ERROR, Clock, ClockError

JUNE, DAY = 1_780_000_000, 86_400


class World:
    """A Pi. `ntp` and `rtc` are how far each is from the truth, or None if it is not there."""

    def __init__(self, folder, monkeypatch):
        self.note, self.record = folder / "laptop-time", folder / "clock.json"
        self.reset()
        time = SimpleNamespace(monotonic=lambda: self.uptime, time=self._system_time)
        monkeypatch.setattr(module, "time", time)
        monkeypatch.setattr(module, "ntp_synchronised", lambda: self.ntp is not None)
        monkeypatch.setattr(module, "RTC", SimpleNamespace(read_text=self._read_rtc))

    def reset(self):
        self.truth, self.uptime, self.ntp, self.rtc = JUNE, 100.0, None, None
        self.record.unlink(missing_ok=True)

    def restart(self):
        self.clock = Clock(self.note, self.record)
        return self.clock.refresh()

    def boot(self):
        self.note.unlink(missing_ok=True)
        self.uptime = 20.0
        return self.restart()

    def run(self, seconds):
        self.truth, self.uptime = self.truth + seconds, self.uptime + seconds
        if self.ntp is not None and self.rtc is not None:
            self.rtc = self.ntp  # as the kernel does, every eleven minutes
        return self.clock.refresh()

    @property
    def error(self):
        return round(self.clock.unix() - self.truth)

    def _system_time(self):
        return 1e9 if self.ntp is None else self.truth + self.ntp

    def _read_rtc(self):
        return "" if self.rtc is None else f"{int(self.truth + self.rtc)}\n"


@pytest.fixture
def world(tmp_path, monkeypatch):
    return World(tmp_path, monkeypatch)


@pytest.mark.parametrize("rtc", [None, 5 - JUNE, 946_684_800 - JUNE])
def test_no_hardware_clock_or_one_with_a_flat_battery_is_not_trusted(world, rtc):
    world.rtc = rtc
    assert (world.boot(), world.clock.source) == (None, None)


def test_time_from_ntp_runs_on_when_the_network_goes(world):
    world.ntp = 0
    assert world.boot() == "set by NTP, +0 s"
    world.ntp = None
    assert (world.run(1000), world.error, world.clock.source) == (None, 0, "NTP")


@pytest.mark.parametrize("lie", [-30 * DAY, -3600, 3600, 30 * DAY])
def test_a_false_server_moves_nothing_even_through_the_hardware_clock_and_a_reboot(world, lie):
    world.rtc, world.ntp = 0, lie
    world.boot()
    assert (world.run(660), world.error, world.clock.source) == (None, 0, "the hardware clock")
    assert f"NTP is {abs(lie):,} s" in world.clock.fault
    world.truth += DAY
    world.boot()
    assert (world.rtc, world.error) == (lie, 0)
    world.ntp = 0
    world.run(660)
    world.boot()
    assert (world.error, world.clock.fault) == (0, None)


def test_without_a_hardware_clock_a_date_from_the_past_is_not_trusted(world):
    world.ntp = 0
    world.boot()
    world.run(30 * DAY)
    world.ntp = -DAY
    assert (world.boot(), world.clock.source) == (None, None)
    assert "behind the door's date" in world.clock.fault
    world.ntp = 0
    assert (world.run(10), world.clock.fault) == ("set by NTP, +0 s", None)


def test_with_no_network_it_keeps_the_pace_of_the_hardware_clock(world):
    world.rtc = 0
    world.boot()
    for _ in range(100):
        world.uptime += 0.5  # the processor's crystal runs fast
        world.run(10)
    assert abs(world.error) <= 2


def test_drift_is_corrected_by_standing_still(world):
    world.rtc = 40
    world.boot()
    world.ntp = 0
    assert (world.run(10), world.error) == ("set by NTP, -40 s", 40)
    assert (world.run(30), world.error) == (None, 10)
    assert (world.run(30), world.error) == (None, 0)


def test_the_laptop_outranks_all_even_backwards_and_outlasts_a_restart(world):
    world.rtc = world.ntp = 400 * DAY
    world.boot()
    assert world.clock.set_from_laptop(world.truth) == f"set by the laptop, -{400 * DAY} s"
    world.run(50)
    world.restart()
    assert (world.error, world.clock.source) == (0, "the laptop")
    world.boot()
    assert world.error == 0


@pytest.mark.parametrize("time", [0, 1e18, float("nan")])
def test_an_absurd_time_is_refused(world, time):
    world.boot()
    with pytest.raises(ClockError):
        world.clock.set_from_laptop(time)


@pytest.mark.parametrize(("record", "kept"), [('{"version": 9}', True), ('{"vers', False)])
def test_without_its_record_ntp_alone_is_not_believed(world, record, kept):
    world.record.write_text(record)
    world.ntp = 0
    assert (world.boot(), world.clock.source) == (None, None)
    assert "lipgate doors clock" in world.clock.fault
    world.clock.set_from_laptop(world.truth)
    assert json.loads(world.record.read_text())["version"] == (9 if kept else 1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.lists(st.tuples(st.integers(-150, 150) | st.integers(-DAY, DAY), st.booleans()), max_size=12)
)
def test_no_run_of_lies_and_reboots_takes_the_date_back_or_far(world, steps):
    world.reset()
    world.rtc = world.ntp = 0
    world.boot()
    for creep, reboot in steps:
        before = world.clock.unix()
        world.ntp += creep
        world.run(660)
        if reboot:
            world.boot()
        assert world.clock.unix() >= before
        assert abs(world.error) <= SET_ERROR + DRIFT * (world.truth - JUNE) + 2 * len(steps)

from types import SimpleNamespace

import pytest

from device.hardware import clock as module
from device.hardware.clock import Clock, ClockError

JUNE = 1_780_000_000


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = SimpleNamespace(uptime=100.0, system=1e9, ntp=False, rtc=tmp_path / "rtc")
    time = SimpleNamespace(monotonic=lambda: world.uptime, time=lambda: world.system)
    monkeypatch.setattr(module, "time", time)
    monkeypatch.setattr(module, "ntp_synchronised", lambda: world.ntp)
    monkeypatch.setattr(module, "RTC", world.rtc)
    world.boot = lambda: Clock(tmp_path / "laptop-time")
    return world


@pytest.mark.parametrize("rtc", [None, "", "5", "946684800"])
def test_no_hardware_clock_or_one_with_a_flat_battery_is_not_trusted(world, rtc):
    if rtc is not None:
        world.rtc.write_text(rtc)
    clock = world.boot()
    assert (clock.refresh(), clock.source) == (None, None)


def test_setting_the_system_clock_moves_nothing(world):
    world.rtc.write_text(f"{JUNE}\n")
    clock = world.boot()
    clock.refresh()
    world.uptime, world.system = 160.4, 2e9
    world.rtc.write_text(f"{JUNE + 60}\n")
    assert clock.refresh() is None
    assert (clock.unix(), clock.source) == (JUNE + 60.4, "the hardware clock")


def test_time_from_ntp_runs_on_when_the_network_goes(world):
    world.ntp, world.system = True, JUNE
    clock = world.boot()
    assert clock.refresh() == "set by NTP, +0 s"
    world.ntp, world.uptime, world.system = False, 1100, 0
    assert (clock.refresh(), clock.unix(), clock.source) == (None, JUNE + 1000, "NTP")


def test_the_laptop_outranks_the_hardware_clock_and_outlasts_a_restart(world):
    world.rtc.write_text(str(JUNE))
    clock = world.boot()
    clock.refresh()
    assert clock.set_from_laptop(JUNE + 3600) == "set by the laptop, +3600 s"
    world.uptime += 50
    restarted = world.boot()
    restarted.refresh()
    assert (restarted.unix(), restarted.source) == (JUNE + 3650, "the laptop")


@pytest.mark.parametrize("time", [0, 1e18, float("nan")])
def test_an_absurd_time_is_refused(world, time):
    with pytest.raises(ClockError):
        world.boot().set_from_laptop(time)

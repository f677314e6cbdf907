"""gpiozero's real lgpio backend, over a fake of the library."""

from contextlib import closing

import pytest
from gpiozero.pins.local import LocalPiFactory

from device.access.door import Inputs
from device.hardware import pin_factory as module
from device.hardware.pin_factory import PinError
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.hardware.settings import INPUTS, PinSettings
from device.runtime.backends import pin_factory

WIRING = PinSettings()


@pytest.fixture
def lgpio(fake, tmp_path, monkeypatch):
    """A Pi 5 on a kernel that numbers its chips from 11."""
    library = fake("lgpio")
    library.labels.update({11: "gpio-brcmstb@107d508500", 15: "pinctrl-rp1"})
    for chip in 0, *library.labels:
        (tmp_path / f"gpiochip{chip}").touch()
    monkeypatch.setattr(module, "DEVICES", tmp_path)
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda self: 0xD04170)
    monkeypatch.setenv("LG_WD", "")
    return library


def test_the_relay_is_on_the_headers_chip_and_never_high_unasked(lgpio):
    with pin_factory(WIRING) as factory:
        relay = TimedRelay(WIRING.relay, factory)
        relay.hold(0, None)
        relay.close()
    assert set(lgpio.driven) == {(15, 17, 0)}


@pytest.mark.parametrize(("until", "off_at"), [(5, 5), (1e9, 60), (float("nan"), 0), (-1, 0)])
def test_the_relay_has_a_longest_time_of_its_own(lgpio, until, off_at):
    with pin_factory(WIRING) as factory, closing(TimedRelay(WIRING.relay, factory)) as relay:
        levels = []
        for second in range(100):
            relay.hold(second, until)
            levels.append(lgpio.levels[17])
    assert levels == [1] * off_at + [0] * (100 - off_at)


def test_cut_wires_raise_alarms_and_unlock_nothing(lgpio):
    assert Inputs._fields == INPUTS
    with pin_factory(WIRING) as factory, closing(Pins(WIRING, factory)) as pins:
        assert pins.inputs(0) == Inputs(False, True, False, True, False)
        lgpio.levels.update({27: 0, 22: 0, 16: 0, 23: 0, 26: 0})
        assert pins.inputs(1) == Inputs(False, True, False, True, False)
        assert pins.inputs(1.02) == Inputs(True, False, True, False, True)


def test_the_lamp_is_written_only_when_it_changes_and_ends_dark(lgpio):
    with pin_factory(WIRING) as factory, closing(Pins(WIRING, factory)) as pins:
        lgpio.duties.clear()
        for duty in 0.5, 0.5, 1.0:
            pins.set_lamp(duty)
    assert lgpio.duties == [50, 100, 0, 0]


def test_a_busy_pin_is_named(lgpio):
    lgpio.busy.add(24)
    with pin_factory(WIRING) as factory, pytest.raises(PinError, match=r"24 \(light\): GPIO busy"):
        Pins(WIRING, factory)


def test_there_is_no_fallback(lgpio):
    del lgpio.labels[15]
    with pytest.raises(PinError, match="no Raspberry Pi GPIO chip"), pin_factory(WIRING):
        pass

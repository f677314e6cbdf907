"""On mock pins and a copy of sysfs's layout. tests/pi runs the real lgpio."""

import struct
from contextlib import closing

import pytest

from device.access.door import Inputs
from device.hardware import pins as pins_module
from device.hardware import pwm
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.hardware.settings import INPUTS, PinSettings
from device.sim.mock_pins import MockPins

WIRING = PinSettings()


@pytest.fixture
def board():
    return MockPins(WIRING, lambda: 0.0)


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    """The boot settings give GPIO 18 to PWM, whose driver has not loaded yet."""
    monkeypatch.setattr(pwm, "SYS", tmp_path)
    node = tmp_path / "firmware/devicetree/base/soc/gpio@7e200000/pwm_pins"
    node.mkdir(parents=True)
    (node / "brcm,pins").write_bytes(struct.pack(">I", 18))
    return tmp_path


def add_chip(sysfs, number, node):
    chip = sysfs / f"class/pwm/pwmchip{number}"
    (chip / "device").mkdir(parents=True)
    (chip / "device/of_node").symlink_to(sysfs / "firmware/devicetree/base/soc" / node)
    return chip


@pytest.mark.parametrize(("until", "off_at"), [(5, 5), (1e9, 60), (float("nan"), 0), (-1, 0)])
def test_the_relay_has_a_longest_time_of_its_own(board, until, off_at):
    with closing(TimedRelay(WIRING.relay, board)) as relay:
        levels = []
        for second in range(100):
            relay.hold(second, until)
            levels.append(board.level("relay"))
    assert levels == [1] * off_at + [0] * (100 - off_at)


def test_a_switch_counts_once_it_has_stopped_bouncing(board):
    assert Inputs._fields == INPUTS
    pins, at_rest = Pins(WIRING, board), Inputs(*[False] * 5)
    board.active = {"exit_button", "tamper"}
    assert pins.inputs(1) == at_rest
    board.active = {"tamper"}
    assert pins.inputs(1.02) == at_rest._replace(tamper=True)


@pytest.mark.parametrize(("node", "channel"), [("pwm@7e20c000", 0), ("pwm@98000", 2)])
def test_hardware_pwm_is_awaited_and_its_pin_is_never_claimed(
    board, sysfs, monkeypatch, node, channel
):
    monkeypatch.setattr(pins_module, "PWM_TIMEOUT", 0)
    fan = add_chip(sysfs, 0, "pwm@9c000")
    pins = Pins(WIRING, board)
    pins.set_lamp(0.25)
    assert "has not loaded" in pins.lamp_fault
    chip = add_chip(sysfs, 2, node)
    pins.set_lamp(0.25)
    assert (chip / "export").read_text() == str(channel)
    files = chip / f"pwm{channel}"
    files.mkdir()
    (files / "period").write_text("0\n")
    pins.set_lamp(0.25)
    written = {path.name: path.read_text() for path in files.iterdir()}
    assert written == {"period": "500000", "duty_cycle": "125000", "enable": "1"}
    assert (pins.lamp, pins.lamp_fault) == (0.25, None)
    pins.close()
    pins.set_lamp(1.0)  # from a frame loop that was slow to stop
    assert (files / "duty_cycle").read_text() == "0"
    assert "lamp" not in board.histories and not (fan / "export").exists()


def test_a_lamp_on_any_other_pin_still_works_and_ends_dark(sysfs):
    wiring = PinSettings(lamp=21)
    board = MockPins(wiring, lambda: 0.0)
    with closing(Pins(wiring, board)) as pins:
        pins.set_lamp(0.5)
        assert not pins.has_hardware_pwm
    assert [level for _, level in board.histories["lamp"]] == [0, 0.5, 0]

import pytest
from osdp import LEDColor

from device.integrations.panel_signals import Blink, PanelOutput, PanelSignals


def played(signals, tenths):
    return [signals.at(100 + (tenth + 0.5) / 10) for tenth in range(tenths)]


def test_a_temporary_light_covers_the_permanent_one_even_in_its_dark_phase():
    signals = PanelSignals(
        permanent=Blink(100, on=1, off=0, on_value=LEDColor.Green),
        temporary=Blink(100, on=2, off=1, lasts=5, on_value=LEDColor.Green),
    )
    assert "".join("#" if s.green else "." for s in played(signals, 10)) == "##.#######"


def test_beeps_stop_after_their_count():
    signals = PanelSignals(buzzer=Blink(100, on=1, off=2, lasts=6))
    assert "".join("#" if s.buzzer else "." for s in played(signals, 9)) == "#..#....."


@pytest.mark.parametrize("colour", [*LEDColor, LEDColor(200)])
def test_only_green_is_shown_as_green(colour):
    signals = PanelSignals(permanent=Blink(0, on=0, off=1, off_value=colour))
    assert signals.at(1) == PanelOutput(green=colour is LEDColor.Green)

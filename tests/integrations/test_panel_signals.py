import pytest
from osdp import LEDColor

from device.integrations.panel_signals import Blink, PanelSignals, Signal


def played(signals, tenths):
    return [signals.at(100 + (tenth + 0.5) / 10) for tenth in range(tenths)]


def test_a_temporary_light_covers_the_permanent_one_even_in_its_dark_phase():
    signals = PanelSignals(
        permanent=Blink(100, on=1, off=0, on_value=LEDColor.Red),
        temporary=Blink(100, on=2, off=1, lasts=5, on_value=LEDColor.Green),
    )
    shown = ["G" if s.green else "R" if s.red else "." for s in played(signals, 8)]
    assert "".join(shown) == "GG.GGRRR"


def test_beeps_stop_after_their_count():
    signals = PanelSignals(buzzer=Blink(100, on=1, off=2, lasts=6))
    assert "".join("#" if s.buzzer else "." for s in played(signals, 9)) == "#..#....."


@pytest.mark.parametrize(
    ("colour", "signal"),
    [
        (LEDColor.Black, Signal()),
        (LEDColor.Red, Signal(red=True)),
        (LEDColor.Green, Signal(green=True)),
        (LEDColor.Amber, Signal(red=True, green=True)),
        (LEDColor.Blue, Signal(blue=True)),
        (LEDColor.Magenta, Signal(red=True, blue=True)),
        (LEDColor.Cyan, Signal(green=True, blue=True)),
        (LEDColor.White, Signal(red=True, green=True, blue=True)),
        (LEDColor(200), Signal()),
    ],
)
def test_colours_are_the_librarys(colour, signal):
    assert PanelSignals(permanent=Blink(0, on=0, off=1, off_value=colour)).at(1) == signal

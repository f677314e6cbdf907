from itertools import pairwise

import pytest

from device.access.signals import BEAT, Signal

LIGHT, BUZZER = 0, 1


def beats(signal, output):
    return "".join(".#"[signal.levels((beat + 0.5) * BEAT)[output]] for beat in range(90))


@pytest.mark.parametrize("output", [LIGHT, BUZZER])
def test_each_signal_can_be_told_by_one_output_alone(output):
    first_phrases = {beats(signal, output).lstrip(".")[:12] for signal in Signal}
    assert len(first_phrases) == len(Signal.__members__)


@pytest.mark.parametrize("signal", Signal)
def test_nothing_flashes_more_than_three_times_a_second(signal):
    light = [signal.levels(step / 100)[LIGHT] for step in range(1000)]
    flashes = [step for step, pair in enumerate(pairwise(light)) if pair == (False, True)]
    assert all(later - first >= 99 for first, later in zip(flashes, flashes[3:], strict=False))

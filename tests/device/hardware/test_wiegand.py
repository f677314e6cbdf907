import math
import random
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.credentials import Card
from device.hardware.card_reader import FAULT_SECONDS, MAX_FRAMES, REST_SECONDS, CardReader
from device.hardware.wiegand import KEYS, NUMBER_BITS, Framer, Pulse, Unreadable, decode
from device.sim.mock_wiegand import card_frame, key_frame, pulses_of

CARD = Card(123, 45678)
FRAME = card_frame(CARD)
PACES = st.floats(200e-6, 20e-3)


@st.composite
def cards(draw):
    length = draw(st.sampled_from(list(NUMBER_BITS)))
    data = draw(st.integers(1, 2 ** (length - 2) - 1))
    return Card(*divmod(data, 2 ** NUMBER_BITS[length])), length


class Doorstep:
    """A reader's lines, the task that listens to them and the clock, on simulated time."""

    def __init__(self, pulses, until, shorted=(), stall=None):
        self.now, self.heard, self.deaf_seconds = 0.0, [], 0.0
        self._coming, self._until = deque(sorted(pulses)), until
        self._shorted, self._stall = list(shorted), stall
        self.reader = CardReader(self._open, self.heard.append, self.heard.append, lambda: self.now)
        self.reader.listen(Task(self))

    def _open(self):
        self.read()  # the kernel queues nothing while the lines are released
        return self

    def wait(self, seconds):
        coming = self._coming[0].time if self._coming else math.inf
        self.now = max(self.now, min(self.now + seconds, coming)) + 1e-4
        if self._stall and self.now >= self._stall[0]:
            self.now, self._stall = self._stall[1], None

    def read(self):
        pulses = []
        while self._coming and self._coming[0].time <= self.now:
            pulses.append(self._coming.popleft())
        return pulses

    def low(self):
        return self._shorted

    def close(self):
        pass


class Task:
    def __init__(self, doorstep):
        self._doorstep = doorstep

    def wait(self, seconds):
        self._doorstep.now += seconds
        self._doorstep.deaf_seconds += seconds == REST_SECONDS and seconds
        return self._doorstep.now >= self._doorstep._until


def every(seconds, frames, start=1.0):
    return [
        pulse for n, bits in enumerate(frames) for pulse in pulses_of(bits, start + n * seconds)
    ]


@pytest.mark.parametrize(
    ("bits", "message"),
    [  # from the formats' definitions
        ("1 00000001 0000000000000001 0", Card(1, 1)),
        ("0 0000000100000001 0000000000000011 1", Card(257, 3)),
        ("0 0000000000000001 0100000000000000000 0", Card(1, 2**17)),  # the bit in both halves
        ("0111", "7"),
        ("1011", "#"),
        ("1110 0001", "1"),
        ("0101 1010", "*"),
    ],
)
def test_known_frames(bits, message):
    assert decode(pulses_of(bits.replace(" ", ""), 0)) == message


@pytest.mark.parametrize(
    "bits", ["1", "1100", "00000000", "0" * 26, "1" * 26, "0" * 25 + "1", "1" * 34, "01" * 16]
)
def test_what_a_broken_reader_sends_is_unreadable(bits):
    assert isinstance(decode(pulses_of(bits, 0)), Unreadable)


@given(cards(), PACES, st.randoms(use_true_random=False), st.integers(1, 40))
def test_a_card_is_read_at_any_pace_through_jitter_however_the_reads_fall(card, pace, rng, chunk):
    sent = pulses_of(card_frame(*card), 1, pace)
    pulses = [Pulse(time + rng.uniform(0, 0.15) * pace, bit) for time, bit in sent]
    framer, heard = Framer(0), []
    for start in range(0, len(pulses), chunk):
        batch = pulses[start : start + chunk]
        heard += framer.feed(batch, batch[-1].time)
    assert (heard, framer.feed([], 3)) == ([], [card[0]])


@given(cards(), PACES, st.data())
def test_no_flipped_lost_or_added_bit_and_no_cut_or_joined_wire_gives_a_card(card, pace, data):
    pulses = pulses_of(card_frame(*card), 1, pace)
    at = data.draw(st.integers(0, len(pulses) - 1))
    before, (time, bit), after = pulses[:at], pulses[at], pulses[at + 1 :]
    for damaged in (
        [*before, Pulse(time, 1 - bit), *after],
        [*before, *after],
        sorted([*pulses, Pulse(time + pace / 3, bit)]),
        [pulse for pulse in pulses if pulse.bit == bit],
        sorted([*pulses, *(Pulse(pulse.time + 2e-6, 1 - pulse.bit) for pulse in pulses)]),
    ):
        assert not any(isinstance(each, Card) for each in Framer(0).feed(damaged, 9))


def test_the_tail_of_a_frame_that_was_under_way_is_dropped():
    assert Framer(listening_since=1).feed(pulses_of(FRAME, 1.001), 2) == []


@pytest.mark.parametrize("length", [4, 8])
def test_a_fast_typist_is_heard(length):
    doorstep = Doorstep(every(0.1, [FRAME, *(key_frame(key, length) for key in KEYS)]), until=4)
    assert (doorstep.heard, doorstep.reader.fault) == ([CARD, *KEYS], None)


@pytest.mark.parametrize("rate", [5, 50, 400, 5000])
def test_noise_gives_no_card(rate):
    rng, seconds = random.Random(rate), 30_000 / rate
    noise = [Pulse(rng.uniform(0, seconds), rng.getrandbits(1)) for _ in range(30_000)]
    assert not any(isinstance(each, Card) for each in Framer(0).feed(sorted(noise), seconds + 1))


def test_a_flood_of_frames_is_cut_short_and_reported_and_the_reader_comes_back():
    flood = every(0.06, [key_frame("1")] * 350) + every(1, [FRAME], start=30)
    doorstep = Doorstep(flood, until=31)
    assert len(doorstep.heard) < MAX_FRAMES * 21 / REST_SECONDS and doorstep.heard[-1] == CARD
    assert "flood" in doorstep.reader.fault
    doorstep.now += FAULT_SECONDS
    assert doorstep.reader.fault is None


def test_an_oscillating_line_has_its_interrupts_off_nearly_all_the_time():
    doorstep = Doorstep(pulses_of("0" * 100_000, 0, 1e-4), until=10)
    assert doorstep.heard == [] and doorstep.deaf_seconds >= 9


def test_a_shorted_line_is_named_and_nothing_is_taken_from_the_other():
    doorstep = Doorstep(every(1, [FRAME], start=3), until=5, shorted=[0])
    assert doorstep.heard == [] and doorstep.reader.fault.startswith("DATA0 held low")


def test_a_reader_in_another_format_is_named_after_a_few_cards():
    assert Doorstep(every(1, ["01" * 16] * 2), until=5).reader.fault is None
    assert "32 bits" in Doorstep(every(1, ["01" * 16] * 3), until=5).reader.fault


def test_a_card_that_waited_through_a_freeze_opens_nothing():
    assert Doorstep(every(9, [FRAME] * 2), until=12, stall=(0.9, 8)).heard == [CARD]

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.vision import motion
from device.vision.phase import Phase, Problem
from device.vision.pose import Pose
from device.vision.sighting import FACE_SHAPE, MOUTH_SHAPE, Sighting
from device.vision.spotter import SETTLE, Spotter
from device.vision.utterance import MARGIN, MAX_SECONDS, RATE

FACE = np.zeros(FACE_SHAPE, np.uint8)


def mouth(opening):
    patch = np.full(MOUTH_SHAPE, 150, np.uint8)
    cv2.ellipse(patch, (48, 30), (28, 9 + opening), 0, 0, 360, 110, -1)
    return cv2.ellipse(patch, (48, 30), (24, 1 + opening), 0, 0, 360, 40, -1)


MOUTHS = [mouth(opening) for opening in range(13)]


def flexed(swing):
    rows, columns = np.indices(MOUTH_SHAPE, np.float32)
    source = rows - np.float32(6 * swing) * (1 + np.tanh((rows - 30) / 24))
    return cv2.remap(MOUTHS[0], columns, source, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def play(script, fps=25, spotter=None):
    """Each (time, spot) of a script of (what, seconds)."""
    spotter, spots, track = spotter or Spotter(), [], 1
    for what, seconds in script:
        track += what == "swap"
        for frame in range(round(seconds * fps)):
            now = len(spots) / fps
            talking = "talk" in what or what == "swap"
            opening = round(12 * np.sin(np.pi * 3 * frame / fps) ** 2) if talking else 0
            problem = {"far": Problem.TOO_SMALL, "dark": Problem.TOO_DARK}.get(what.split()[0])
            patch = flexed(np.sin(20 * frame / fps)) if what == "flex" else MOUTHS[opening]
            seen = Sighting(now, track, patch, FACE, Pose(0j, 1), None, 128, problem)
            spots.append(
                (now, spotter.update(None if what == "gone" else seen, "deaf" not in what))
            )
    return spots


def offers(spots):
    return [spot.offer for _, spot in spots if spot.offer]


def endings(spots):
    return [spot.problem for _, spot in spots if spot.ended]


@pytest.mark.parametrize("fps", [15, 25, 60])
def test_speech_is_cut_at_the_same_times_and_rate_from_any_camera(fps):
    spots = play([("rest", 1), ("talk", 2), ("rest", 2)], fps)
    [utterance] = offers(spots)
    assert (utterance.start, utterance.end) == pytest.approx((1, 3), abs=0.12)
    assert len(utterance.mouths) == round((utterance.duration + 2 * MARGIN) * RATE) + 1
    assert endings(spots) == [None]


def test_speech_is_offered_about_half_a_second_after_its_end():
    spots = play([("rest", 1), ("talk", 1), ("rest", 2)])
    [offered] = [now for now, spot in spots if spot.offer]
    assert 2.4 < offered < 2.6


def test_a_pause_between_words_does_not_end_the_attempt():
    spots = play([("rest", 1), ("talk", 1), ("rest", 1), ("talk", 1), ("rest", 2)])
    first, whole = offers(spots)
    assert first.start == whole.start
    assert whole.end == pytest.approx(4, abs=0.12)
    assert endings(spots) == [None]


@pytest.mark.parametrize("interruption", ["gone", "swap"])
def test_a_face_lost_or_swapped_in_mid_word_voids_the_attempt(interruption):
    spots = play([("rest", 1), ("talk", 1), (interruption, 1), ("rest", 2)])
    assert (offers(spots), endings(spots)) == ([], [Problem.FACE_LOST])


@pytest.mark.parametrize(
    "script",
    [
        [("talk", 3), ("gone", 1)],
        [("far", 1), ("far talk", 1), ("far", 2)],
        [("deaf", 1), ("deaf talk", 0.2), ("talk", 1), ("rest", 2)],
    ],
    ids=["chatting in passing", "too far", "before the cue"],
)
def test_no_attempt_without_the_ready_cue(script):
    spots = play(script)
    assert Phase.SPEAKING not in {spot.phase for _, spot in spots}


def test_endless_speech_is_one_void_attempt_and_holds_no_memory():
    spotter = Spotter()
    spots = play([("rest", 1), ("talk", 5 * MAX_SECONDS)], spotter=spotter)
    assert (offers(spots), endings(spots)) == ([], [Problem.TOO_LONG])
    assert len(spotter._sightings) < 2 * RATE


ACTS = st.sampled_from(["rest", "rest", "talk", "talk", "gone", "swap", "far", "deaf"])


@settings(max_examples=60)
@given(st.lists(st.tuples(ACTS, st.sampled_from([0.08, 0.3, 0.6, 1.5])), max_size=10))
def test_every_offer_follows_a_cue_and_belongs_to_an_attempt(script):
    spots = play([*script, ("gone", 0.1)])
    phase, arrived, start = Phase.EMPTY, 0, None
    for now, spot in spots:
        if spot.phase is Phase.EMPTY:
            arrived = now
        if spot.phase is Phase.READY:
            assert now - arrived >= SETTLE
        if spot.phase is Phase.SPEAKING and phase is not Phase.SPEAKING:
            assert phase is Phase.READY
            start = None
        if spot.offer:
            assert arrived <= spot.offer.start < spot.offer.end <= now
            assert start in (None, spot.offer.start)
            start = spot.offer.start
        if spot.ended:
            assert phase is Phase.SPEAKING
            assert spot.problem or start is not None
        phase = spot.phase


@pytest.mark.parametrize(("pause", "expected"), [(0.2, 1), (0.4, 1), (0.7, 2)])
def test_a_sentence_is_not_offered_at_a_brief_pause(pause, expected):
    spots = play([("rest", 1), ("talk", 1), ("rest", pause), ("talk", 1), ("rest", 2)])
    assert len(offers(spots)) == expected


def test_a_second_password_in_one_attempt_is_never_offered_alone():
    spots = play([("rest", 1), *[("talk", 1), ("rest", 0.9)] * 3, ("rest", 2)])
    assert len(offers(spots)) == 3
    assert len({offer.start for offer in offers(spots)}) == len(endings(spots)) == 1


def test_a_flexed_print_is_no_attempt():
    spots = play([("rest", 1), ("flex", 2), ("rest", 2)])
    assert Phase.SPEAKING in {spot.phase for _, spot in spots}
    assert (offers(spots), endings(spots)) == ([], [])


def test_trouble_in_mid_word_voids_the_attempt_and_a_moment_of_it_does_not():
    spoilt = play([("rest", 1), ("talk", 0.4), ("dark talk", 1), ("rest", 2)])
    assert (offers(spoilt), endings(spoilt)) == ([], [Problem.TOO_DARK])
    assert endings(play([("rest", 1), ("talk", 1), ("dark talk", 0.3), ("rest", 2)])) == [None]


class Eager(Spotter):
    """Measures every frame as it comes."""

    def _follow(self, interval):
        self._unmeasured.append(interval)
        self._catch_up()
        return super()._follow(interval)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(["rest", "talk", "talk", "flex", "gone"]), st.floats(0.04, 1.4)),
        max_size=7,
    ),
    st.sampled_from([15, 25, 60]),
)
def test_frames_left_unmeasured_change_nothing(script, fps):
    def heard(spotter):
        spots = (spot for _, spot in play([("rest", 0.6), *script, ("gone", 0.1)], fps, spotter))
        return [
            (s.phase, s.problem, s.ended, s.offer and (s.offer.start, s.offer.end)) for s in spots
        ]

    assert heard(Spotter()) == heard(Eager())


def test_most_frames_of_speech_are_not_measured(monkeypatch):
    measured, measure = [], motion.lip_motion
    monkeypatch.setattr(motion, "lip_motion", lambda *pair: measured.append(1) or measure(*pair))
    play([("rest", 0.6), ("talk", 4)])
    assert len(measured) < 25 * (0.6 + 4 / 3)

from dataclasses import replace

import numpy as np
import pytest

from device.matching.matcher import Matcher
from device.vision.utterance import MAX_SECONDS, RATE
from enroll_tool.training import calibration
from enroll_tool.training.enrolment import MAX_TAKES, EnrolmentError, enrol
from enroll_tool.training.subunits import subunit_bounds
from tests.speech import PASSWORD, profile_of, said, takes

OTHER_WORDS = "my wifi is off", "see you soon", "what a day"


def test_training_is_repeatable():
    assert enrol(takes(), {}).profile.to_bytes() == profile_of().to_bytes()


def test_clips_that_do_not_belong_are_named_and_the_rest_enrol():
    strays = {"stranger": said(1, PASSWORD, 0), "slip": said(phrase=OTHER_WORDS[0])}
    decoys = {"fine": said(phrase=OTHER_WORDS[1]), "guest": said(2)}
    enrolment = enrol(strays | takes(4), decoys)
    assert enrolment.rejected == {
        "stranger": "a different person",
        "guest": "a different person",
        "slip": "unlike the others",
    }
    assert (list(enrolment.takes), list(enrolment.decoys)) == (list(takes(4)), ["fine"])
    matcher = Matcher({"owner": enrolment.profile})
    assert matcher.judge(said(take=9)).granted
    assert not any(matcher.judge(stray).granted for stray in strays.values())


def test_too_few_good_takes_are_refused_with_the_reasons():
    with pytest.raises(EnrolmentError, match="at least 3 good takes") as refusal:
        enrol(takes(2) | {"stranger": said(1, PASSWORD, 0)}, {})
    assert refusal.value.rejected == {"stranger": "a different person"}


def test_too_many_takes_are_refused():
    with pytest.raises(EnrolmentError, match="limits"):
        enrol(dict.fromkeys(map(str, range(MAX_TAKES + 1)), said()), {})


def test_takes_of_different_phrases_make_no_password():
    with pytest.raises(EnrolmentError):
        enrol({phrase: said(phrase=phrase) for phrase in OTHER_WORDS}, {})


def test_a_mere_twitch_is_no_password():
    twitches = {
        name: replace(take, end=take.start + 0.25, mouths=take.mouths[:17])
        for name, take in takes().items()
    }
    with pytest.raises(EnrolmentError, match="too little motion"):
        enrol(twitches, {})


def test_a_short_password_is_weak_and_gets_a_stricter_threshold(monkeypatch):
    short = takes(phrase="bob")
    assert 0.35 < short["take 0"].duration < 0.7
    weak = enrol(short, {})
    monkeypatch.setattr(calibration, "FAIR_STATES", 0)
    monkeypatch.setattr(calibration, "FAIR_GAP", 0)
    assert weak.strength == "weak"
    assert weak.profile.threshold > enrol(short, {}).profile.threshold


def test_a_password_of_eight_seconds_is_strong_small_and_granted():
    phrase = "open up now my wifi is off what a day see you soon bob was above my map"
    long = takes(phrase=phrase)
    assert 8 <= long["take 0"].duration < MAX_SECONDS
    enrolment = enrol(long, {})
    assert enrolment.strength == "strong"
    assert len(enrolment.profile.to_bytes()) < 150_000
    assert Matcher({"a": enrolment.profile}).judge(said(phrase=phrase, take=9)).granted


@pytest.mark.parametrize("states", [8, 9, 31, 60, 12 * RATE])
@pytest.mark.parametrize("words", [None, 1, 4, 20])
def test_subunits_cover_the_chain_and_none_is_empty(states, words):
    bounds = subunit_bounds(np.random.default_rng(states).normal(size=(states, 4)), words)
    assert (bounds[0], bounds[-1]) == (0, states)
    assert np.diff(bounds).min() >= 2
    assert len(bounds) - 1 >= min(words or 1, states // 4)

from dataclasses import replace

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from device.matching.matcher import Matcher
from device.vision.face_picture import FacePicture
from device.vision.utterance import MAX_SECONDS, RATE, Utterance
from enroll_tool.training.enrolment import MAX_TAKES, EnrolmentError, enrol
from enroll_tool.training.looks import discount
from enroll_tool.training.screening import same_person, screen
from enroll_tool.training.subunits import subunit_bounds
from tests.speech import PASSWORD, network, profile_of, said, takes

OTHER_WORDS = "my wifi is off", "see you soon", "what a day"


@pytest.mark.parametrize("threads", [1, 2])
def test_training_is_repeatable_on_any_number_of_cores(threads):
    with threadpool_limits(threads):
        profile = enrol(takes(), {}).profile
    assert profile.to_bytes() == profile_of().to_bytes()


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


def test_a_short_password_is_weak():
    short = takes(phrase="bob")
    assert 0.35 < short["take 0"].duration < 0.7
    assert enrol(short, {}).strength == "weak"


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


def another_day(take):
    """The same face, with a mouth whose texture matches nothing of the first day's."""
    return replace(take, mouths=said(3, take=0).mouths)


def without_face(take):
    return Utterance(take.start, take.end, take.mouths)


@pytest.mark.parametrize("with_network", [False, True])
def test_mirrored_takes_are_kept_and_enrol_the_true_view(with_network):
    given = {name: take.mirrored() for name, take in takes().items()} | {"true": said(take=3)}
    enrolment = enrol(given, {}, network=network() if with_network else None)
    assert not enrolment.rejected
    assert Matcher({"a": enrolment.profile}, network()).judge(said(take=9)).granted


def test_a_face_keeps_a_blurred_take_and_one_of_another_day_but_no_stranger():
    blurred = replace(
        said(take=4),
        mouths=np.stack([cv2.GaussianBlur(mouth, (0, 0), 3) for mouth in said(take=4).mouths]),
        pictures=tuple(FacePicture(cv2.GaussianBlur(p.pixels, (0, 0), 2)) for p in said().pictures),
    )
    clips = takes() | {"blurred": blurred, "later": another_day(said(take=3)), "guest": said(1)}
    assert list(screen(clips, network(), [], takes())) == list(clips)[:-1]
    assert "later" not in screen(clips, None, [], takes())


def test_new_takes_cannot_outvote_the_stored_person():
    theirs = {f"new {name}": take for name, take in takes(4, person=1).items()}
    enrolment = enrol(takes() | theirs, {}, network=network(), stored=takes())
    assert enrolment.rejected == dict.fromkeys(theirs, "a different person")


def test_takes_with_no_face_gain_one_only_if_the_new_are_vouched_for():
    old = {name: without_face(take) for name, take in takes().items()}
    new = {f"new {n}": another_day(said(take=n)) for n in range(3)}
    assert same_person([*old.values()], [*new.values()], network()) is None
    assert list(screen(old | new, network(), old, [])) == list(old)
    clips = old | new | {"guest": said(1)}
    assert list(screen(clips, network(), old, [*new, "guest"])) == [*old, *new]
    assert enrol(old, {}, network=network()).profile.face is None


def test_two_enrolments_are_compared_by_face_or_else_by_mouth():
    old = list(takes().values())
    assert same_person(old, [another_day(said(take=3))], network()) is True
    assert same_person(old, [said(1)], network()) is False
    assert same_person(old, [said(take=3).mirrored()], None) is True


def test_poor_pictures_are_discounted():
    pixels = said().pictures[0].pixels
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert discount(FacePicture(pixels)) == 0
    for poor in cv2.GaussianBlur(pixels, (0, 0), 3), pixels // 6, grey:
        assert 0.02 < discount(FacePicture(poor)) < 0.1


def named(prefix, group):
    return {f"{prefix} {name}": take for name, take in group.items()}


def test_a_duress_password_opens_as_the_first_does_and_says_so():
    second = named("duress", takes(phrase=OTHER_WORDS[0]))
    enrolment = enrol(takes(), {}, duress=second | {"guest": said(1, OTHER_WORDS[0])})
    assert (list(enrolment.duress), list(enrolment.rejected)) == (list(second), ["guest"])
    matcher = Matcher({"a": enrolment.profile})
    verdicts = [matcher.judge(said(phrase=each, take=9)) for each in (PASSWORD, *OTHER_WORDS[:2])]
    assert [(v.granted, v.duress) for v in verdicts] == [
        (True, False),
        (True, True),
        (False, False),
    ]


def test_a_duress_password_like_the_first_is_refused():
    with pytest.raises(EnrolmentError, match="too like"):
        enrol(takes(), {}, duress={f"duress {n}": said(take=n) for n in (3, 4, 9)})


def test_a_duress_password_that_begins_with_the_first_is_refused():
    longer = named("duress", takes(phrase=f"{PASSWORD} {OTHER_WORDS[1]}"))
    with pytest.raises(EnrolmentError, match="begins with the other"):
        enrol(takes(), {}, duress=longer)

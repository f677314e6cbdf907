from dataclasses import replace

import numpy as np
import pytest

from device.matching import matcher as matching
from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.quantize import Quantized
from tests.speech import PASSWORD, profile_of, said


@pytest.fixture(scope="module")
def matcher():
    return Matcher({"owner": profile_of(0)})


def edited(mouths):
    return replace(said(take=9), mouths=np.ascontiguousarray(mouths))


def test_the_owner_is_granted(matcher):
    verdict = matcher.judge(said(take=9))
    assert (verdict.user, verdict.score >= 0) == ("owner", True)


def test_a_wrong_password_is_laid_at_its_owners_face(matcher):
    verdict = matcher.judge(said(phrase="my wifi is off"))
    assert (verdict.user, verdict.face_of, verdict.reason) == (None, "owner", "wrong password")
    assert verdict.score < 0


def test_a_stranger_with_the_password_is_denied(matcher):
    verdict = matcher.judge(said(1, PASSWORD, 9))
    assert (verdict.user, verdict.face_of, verdict.reason) == (None, None, "unknown face")
    assert verdict.score < 0


@pytest.mark.parametrize(
    "edit",
    [
        lambda mouths: mouths[::-1],
        lambda mouths: mouths[: len(mouths) // 2],
        lambda mouths: np.roll(mouths, len(mouths) // 2, axis=0),
        lambda mouths: np.concatenate([mouths[::-1], mouths, mouths[::-1]]),
        lambda mouths: mouths[[0] * len(mouths)],
        lambda mouths: mouths * 0,
        lambda mouths: mouths[:2],
    ],
    ids=["reversed", "half", "reordered", "buried", "frozen", "black", "two frames"],
)
def test_an_edited_password_is_denied(matcher, edit):
    verdict = matcher.judge(edited(edit(said(take=9).mouths)))
    assert not verdict.granted
    assert verdict.score < 0


@pytest.mark.parametrize("phrase", ["open", "now open up"])
def test_half_or_shuffled_words_are_denied_however_low_the_threshold(matcher, phrase):
    lax = replace(matcher.profiles["owner"], threshold=-10.0)
    attempt = said(phrase=phrase, take=9)
    (comparison,) = Matcher({"owner": lax}).compare(Probe(attempt))
    assert comparison.edited
    assert comparison.score < 0
    assert Matcher({"owner": replace(lax, leads=lax.leads - 10)}).judge(attempt).granted


def test_a_pause_between_words_is_forgiven(matcher):
    mouths = said(take=9).mouths
    change = np.diff(mouths.astype(float), axis=0).std(axis=(1, 2))
    stillest = 15 + change[15:-15].argmin()
    paused = np.concatenate([mouths[:stillest], mouths[[stillest] * 20], mouths[stillest:]])
    assert matcher.judge(edited(paused)).granted


def test_nobody_is_granted_when_two_people_fit():
    verdict = Matcher({"one": profile_of(0), "twin": profile_of(0)}).judge(said(take=9))
    assert (verdict.granted, verdict.reason, verdict.score < 0) == (False, "two people fit", True)


def test_an_empty_roster_denies():
    assert not Matcher({}).judge(said()).granted


def test_a_score_that_is_not_a_number_denies():
    assert not Matcher({"a": replace(profile_of(), threshold=np.nan)}).judge(said()).granted


def test_a_large_roster_is_stricter_and_its_shortlist_finds_the_same_people(monkeypatch):
    rng = np.random.default_rng(0)
    noise = (rng.normal(0, 1536**-0.5, (32, 48)) for _ in range(60))
    crowd = {str(n): replace(profile_of(), filter=Quantized.of(f)) for n, f in enumerate(noise)}
    large = Matcher(crowd | {"a": profile_of(0), "b": profile_of(1)})
    attempts = [said(0, take=9), said(1, take=9), said(2, take=9)]
    shortlisted = [large.judge(attempt).user for attempt in attempts]
    monkeypatch.setattr(matching, "SHORTLIST", 100)
    assert shortlisted == [large.judge(attempt).user for attempt in attempts] == ["a", "b", None]
    assert large.who_threshold > Matcher({"a": profile_of()}).who_threshold


def test_a_face_is_recognised_whatever_it_says(matcher):
    assert matcher.recognise([said(phrase="my wifi is off")]) == "owner"
    assert matcher.recognise([said(1, PASSWORD, 9)]) is None

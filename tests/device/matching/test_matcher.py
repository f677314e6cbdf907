from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from device.matching import descriptor
from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.matching.template import FaceTemplate
from tests.speech import PASSWORD, network, profile_of, said, whole_face_profile_of


@pytest.fixture(scope="module", params=[profile_of, whole_face_profile_of])
def matcher(request):
    return Matcher({"owner": request.param(0)}, network())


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
def test_half_or_shuffled_words_are_denied(matcher, phrase):
    assert matcher.judge(said(phrase=phrase, take=9)).reason == "wrong password"


def test_a_mirrored_attempt_is_granted_to_its_owner_alone(matcher):
    assert matcher.judge(said(take=9).mirrored()).granted
    assert matcher.judge(said(1, take=9).mirrored()).reason == "unknown face"


def test_without_pictures_or_a_network_the_mouth_decides():
    profiles, mouth_only = {"a": whole_face_profile_of(0)}, Matcher({"a": profile_of(0)})
    for attempt in said(take=9), said(1, take=9):
        assert Matcher(profiles).judge(attempt) == mouth_only.judge(attempt)
        bare = replace(attempt, pictures=())
        assert Matcher(profiles, network()).judge(bare) == mouth_only.judge(attempt)


def test_a_pause_between_words_is_forgiven(matcher):
    mouths = said(take=9).mouths
    change = np.diff(mouths.astype(float), axis=0).std(axis=(1, 2))
    stillest = 15 + change[15:-15].argmin()
    paused = np.concatenate([mouths[:stillest], mouths[[stillest] * 20], mouths[stillest:]])
    assert matcher.judge(edited(paused)).password_score >= 0


def test_nobody_is_granted_when_two_people_fit():
    verdict = Matcher({"one": profile_of(0), "twin": profile_of(0)}).judge(said(take=9))
    assert (verdict.granted, verdict.reason, verdict.score < 0) == (False, "two people fit", True)


def test_an_empty_roster_denies():
    assert not Matcher({}).judge(said()).granted


def scoring(margin):
    """A password model that gives every utterance this margin, and counts its uses."""
    uses = []
    match = SimpleNamespace(margin=margin)
    return SimpleNamespace(compare=lambda speech: uses.append(speech) or match, uses=uses)


def test_a_score_that_is_not_a_number_denies():
    assert not Matcher({"a": replace(profile_of(), password=scoring(np.nan))}).judge(said()).granted
    broken = SimpleNamespace(describe=lambda _: np.full(descriptor.SIZE, np.nan, np.float32))
    assert not Matcher({"a": whole_face_profile_of(0)}, broken).judge(said(1, take=9)).granted


@pytest.mark.parametrize(
    ("usual", "second", "granted", "duress"),
    [(1, -1, True, False), (-1, 1, True, True), (2, 1, True, False), (-2, -1, False, False)],
)
def test_both_passwords_are_always_scored_and_the_better_counts(usual, second, granted, duress):
    profile = replace(profile_of(), password=scoring(usual), duress=scoring(second))
    verdict = Matcher({"a": profile}).judge(said(take=9))
    assert (verdict.granted, verdict.duress) == (granted, duress)
    assert len(profile.password.uses) == len(profile.duress.uses) == 1


def test_a_card_names_the_only_profile_that_is_tried():
    twins = Matcher({"one": profile_of(0), "twin": profile_of(0), "other": profile_of(1)})
    verdict = twins.judge(said(take=9), "twin")
    assert verdict.user == "twin"
    assert verdict.face_score == Matcher({"a": profile_of(0)}).judge(said(take=9)).face_score
    assert twins.judge(said(take=9), "other").reason == "unknown face"
    assert not twins.judge(said(take=9), "nobody").granted


def lookalikes(count, whole_face):
    """People who are each part the first owner and part the second, in mouth and in face."""
    rng = np.random.default_rng(0)
    (first,), (second,) = (whole_face_profile_of(person).face.looks for person in (0, 1))
    for number, share in enumerate(rng.uniform(0.3, 0.7, count).tolist()):
        mouth = share * first.mouth + (1 - share) * second.mouth
        mouth += rng.normal(0, 0.005, mouth.shape)
        mouth /= np.linalg.norm(mouth)
        face = share * first.descriptor + (1 - share) * second.descriptor
        face = descriptor.normalised(face + rng.normal(0, 0.005, face.shape))
        template = FaceTemplate.of([replace(first, descriptor=face, mouth=mouth)])
        yield (
            str(number),
            Profile(Quantized.of(mouth), scoring(-1), template if whole_face else None),
        )


@pytest.mark.parametrize("owner_of", [profile_of, whole_face_profile_of])
@pytest.mark.parametrize("whole_face", [False, True])
def test_the_shortlist_finds_its_owners_among_lookalikes(owner_of, whole_face):
    roster = dict(lookalikes(200, whole_face)) | {"a": owner_of(0), "b": owner_of(1)}
    large = Matcher(roster, network())
    attempts = said(0, take=9), said(1, take=9), said(0, take=9).mirrored(), said(2, take=9)
    assert [large.judge(attempt).user for attempt in attempts] == ["a", "b", "a", None]
    alike = [large.compare(Probe(attempts[0]), str(n))[0].face for n in range(10)]
    assert np.median([face.likeness.psr for face in alike]) > 9
    assert not whole_face or np.median([face.similarity for face in alike]) > 0.84


@pytest.mark.parametrize("owner_of", [profile_of, whole_face_profile_of])
def test_a_large_roster_is_stricter(owner_of):
    rosters = {"a": owner_of(0)}, {"a": owner_of(0)} | dict.fromkeys("bcdefgh", owner_of(1))
    few, many = (Matcher(roster, network()).judge(said(take=9)) for roster in rosters)
    assert many.face_score < few.face_score


def test_a_face_is_recognised_whatever_it_says(matcher):
    assert matcher.recognise([said(phrase="my wifi is off")]) == "owner"
    assert matcher.recognise([said(1, PASSWORD, 9)]) is None


class Counting:
    def __init__(self):
        self.described = set()

    def describe(self, picture):
        self.described.add(picture)
        return network().describe(picture)


@pytest.mark.parametrize(
    ("person", "users", "pictures", "granted"),
    [(0, ["owner"], 1, "owner"), (1, ["owner"], 2, None), (0, ["owner", "twin"], 2, None)],
)
def test_one_picture_does_only_for_a_familiar_face_that_is_like_no_other(
    person, users, pictures, granted
):
    counting, utterance = Counting(), said(person, PASSWORD, 9)
    matcher = Matcher(dict.fromkeys(users, whole_face_profile_of(0)), counting)
    matcher.prepare(utterance.pictures)
    assert len(counting.described) == pictures
    assert matcher.judge(utterance).user == granted
    assert len(counting.described) == pictures


def test_a_familiar_picture_does_not_vouch_for_another_mouth_or_card():
    owner, counting = said(take=9), Counting()
    matcher = Matcher({"owner": whole_face_profile_of(0), "b": whole_face_profile_of(2)}, counting)
    assert not matcher.judge(owner, user="b").granted
    stranger = said(1, PASSWORD, 9)
    swapped = replace(stranger, pictures=(*owner.pictures[:2], stranger.pictures[-1]))
    assert not matcher.judge(swapped).granted
    assert stranger.pictures[-1] in counting.described


def test_a_rival_whom_only_the_second_picture_brings_near_is_still_found():
    utterance, owner = said(take=9), whole_face_profile_of(0)
    first, last = (network().describe(each) for each in utterance.pictures[-2:])
    other = network().describe(said(1, PASSWORD, 0).pictures[1])
    blends = descriptor.normalised(last + np.linspace(0, 1.5, 300)[:, None] * (other - last))
    between = (blends @ descriptor.normalised(first) < 0.82) & (
        blends @ descriptor.normalised(first + last) > 0.83
    )
    look = replace(owner.face.looks[0], descriptor=blends[between][0])
    matcher = Matcher({"a": owner, "b": replace(owner, face=FaceTemplate.of([look]))}, network())
    assert matcher.judge(utterance).reason == "two people fit"

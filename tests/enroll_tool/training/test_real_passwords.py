"""Real video on which a loose password, or a password with more words, must not open the door."""

from functools import cache

import pytest

from device.matching.matcher import Matcher
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import accounts_of
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import judge, record_clip
from enroll_tool.training.agreement import ANOTHER_PASSWORD, UNLIKE
from enroll_tool.training.enrolment import EnrolmentError, enrol


@cache
def recorded(path):
    return record_clip(path, ensure_models())


def takes(clips):
    return {clip.name: recorded(clip.path).take for clip in clips}


def granted(enrolment, paths):
    matcher = Matcher({"owner": enrolment.profile})
    return [path.name for path in paths if judge(matcher, recorded(path)).granted]


@pytest.fixture
def phrases(corpora):
    return {each.phrase: each for each in accounts_of(read_manifest(corpora / "grid-phrases"))}


def test_a_pin_with_a_digit_before_or_after_it_is_refused(corpora):
    clips = read_manifest(corpora / "grid-pin")
    account = accounts_of(clips)[0]
    enrolment = enrol(takes(account.takes[:5]), takes(account.decoys[:3]))
    longer = sorted(corpora.parent.glob("cases/extra-word/*.mp4"))
    assert (len(longer), granted(enrolment, longer)) == (12, [])
    right = [c.path for c in clips if c.role == "test" and account.case_of(c) == "genuine"]
    assert len(granted(enrolment, right)) >= len(right) / 2


def test_a_sentence_that_begins_with_the_password_is_refused_without_decoys(corpora):
    accounts = accounts_of(read_manifest(corpora / "grid-door"))
    account = next(each for each in accounts if each.person == "s1")
    sentences = sorted(corpora.glob(f"grid-raw/{account.person}_*.mpg"))
    assert (len(sentences), granted(enrol(takes(account.takes), {}), sentences)) == (3, [])


def test_five_different_sentences_do_not_enrol(corpora):
    paths = [corpora / f"grid-phrases/s1/{n:04}.mp4" for n in (149, 197, 260, 360, 375)]
    with pytest.raises(EnrolmentError, match="do not agree") as refusal:
        enrol({path.name: recorded(path).take for path in paths}, {})
    assert set(refusal.value.rejected.values()) == {UNLIKE}


def test_takes_of_another_password_cannot_be_added(phrases):
    own, other = phrases["place green by zero now"], phrases["place green at nine again"]
    stored, added = takes(own.takes), takes(other.takes)
    with pytest.raises(EnrolmentError, match="do not say the enrolled password") as refusal:
        enrol(stored | added, takes(own.decoys[:3]), stored=stored)
    assert refusal.value.rejected == dict.fromkeys(added, ANOTHER_PASSWORD)


def test_takes_of_the_same_password_can(phrases):
    own = phrases["place green by zero now"]
    enrolment = enrol(takes(own.takes), takes(own.decoys[:3]), stored=takes(own.takes[:3]))
    assert not enrolment.rejected

"""The whole face's way through the gate, which a drawn mouth is always too good a match to need.

So these profiles have a dull mouth filter, and descriptors are placed where each test wants them.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from device.matching import descriptor, face_gate
from device.matching.face_gate import FACE_FLOOR, FACE_THRESHOLD
from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.template import MAX_LOOKS, FaceTemplate
from device.storage.overlays import OverlayStore
from device.vision.face_picture import FacePicture
from enroll_tool.drawn_faces import PEOPLE, perform
from enroll_tool.evaluation.prints import PRINTS
from enroll_tool.evaluation.shots import Shot
from enroll_tool.recording import record
from tests.speech import PASSWORD, network, said, whole_face_profile_of

ANY_PASSWORD = SimpleNamespace(compare=lambda speech: SimpleNamespace(margin=9.0))
BAND = (FACE_FLOOR + FACE_THRESHOLD) / 2


@pytest.fixture(scope="module")
def profile():
    (look,), (other,) = (whole_face_profile_of(person).face.looks for person in (0, 1))
    template = FaceTemplate.of([replace(look, mouth=other.mouth, eyes=other.eyes)])
    return replace(whole_face_profile_of(0), face=template, password=ANY_PASSWORD)


class Door:
    """Shows the owner's utterance with a face of a chosen similarity, in a chosen direction."""

    def __init__(self, profile):
        self._enrolled = profile.face.descriptors.values[0]
        self.store = OverlayStore()
        self.store.sync({"a": profile})
        self.matcher = Matcher({"a": profile}, self, self.store)

    def describe(self, picture):
        return self._faces[picture]

    def face(self, similarity, direction):
        away = np.random.default_rng(direction).normal(size=descriptor.SIZE).astype(np.float32)
        for part in descriptor.OUTPUTS, descriptor.UPPER, descriptor.LOWER:
            own = descriptor.unit(self._enrolled[part])
            away[part] -= own * (away[part] @ own)
        return similarity * self._enrolled + (1 - similarity**2) ** 0.5 * descriptor.normalised(
            away
        )

    def visit(self, *similarities, direction=0, card=False):
        attempt = said(take=9)
        faces = [self.face(each, direction) for each in (similarities * 2)[:2]]
        self._faces = dict(zip(attempt.pictures[-2:], faces, strict=True))
        verdict = self.matcher.judge(attempt, "a" if card else None)
        self.store.learn(verdict)
        return verdict


@pytest.fixture
def door(profile, monkeypatch):
    monkeypatch.setattr(face_gate, "MOUTH_WEIGHT", 0)
    monkeypatch.setattr(face_gate, "ONE_FACE_BIAS", 0)
    return Door(profile)


def test_the_whole_face_passes_at_the_threshold(door):
    assert door.visit(FACE_THRESHOLD - 0.002).reason == "unknown face"
    verdict = door.visit(FACE_THRESHOLD + 0.002)
    assert (verdict.user, verdict.marginal, verdict.lesson) == ("a", False, None)


def test_one_good_picture_does_not_carry_a_strangers(door):
    assert not door.visit(0.99, 0.75).granted


def test_a_card_vouches_for_a_face_that_only_just_fails_and_the_door_learns_it(door):
    assert not door.visit(BAND).granted
    assert not door.visit(FACE_FLOOR - 0.002, card=True).granted
    verdict = door.visit(BAND, card=True)
    assert (verdict.user, verdict.marginal, verdict.score >= 0) == ("a", True, True)
    assert door.visit(BAND).granted
    assert not door.visit(BAND, direction=1).granted


def test_a_confident_grant_teaches_only_a_new_look(door):
    assert door.visit(0.99).lesson is None
    assert door.visit(0.88).lesson is not None
    assert door.visit(0.88).lesson is None
    assert door.visit(BAND).granted


def test_the_overlay_is_bounded(door):
    for direction in range(2 * MAX_LOOKS):
        assert door.visit(0.87, direction=direction).lesson
    assert len(door.store["a"].template.looks) == MAX_LOOKS
    assert not door.visit(BAND, direction=0).granted


def test_a_slow_morph_never_carries_the_door_past_the_floor(door):
    steps = np.linspace(0.99, 0.8, 77)
    granted = np.array([door.visit(each, card=True).granted for each in steps])
    assert granted[steps > FACE_FLOOR + 0.001].all()
    assert not granted[steps < FACE_FLOOR - 0.001].any()


def test_denials_teach_nothing(door):
    assert not any(door.visit(BAND).granted for _ in range(20))
    assert not door.store


def test_an_overlay_of_another_enrolment_is_ignored(door, profile):
    door.visit(0.88)
    door.matcher = Matcher({"a": profile}, door, {"a": replace(door.store["a"], anchor=b"old")})
    assert not door.visit(BAND).granted


def margins(profile, utterance):
    probe = Probe(utterance)
    gate = face_gate.FaceGate(probe, probe.descriptors(network()), 1)
    return gate.by_whole_face("a", profile.face).margins


def test_a_real_face_shows_no_sign_of_a_print(profile):
    assert min(margins(profile, said(take=9)).values()) > 0


def test_a_face_that_is_swapped_after_its_pictures_is_refused(profile):
    own, other = said(take=9), said(3, take=9)
    faces = np.concatenate([own.faces[:25], other.faces[25:]])
    assert margins(profile, replace(own, faces=faces))["not swapped"] < 0


def test_blank_patches_and_pictures_are_refused(profile):
    blank = tuple(FacePicture(each.pixels * 0) for each in said().pictures)
    for faces in said().faces * 0, said().faces[:1]:
        assert min(margins(profile, replace(said(), faces=faces, pictures=blank)).values()) < 0


@pytest.mark.parametrize(
    ("cut", "sign"), [("lips", "chin moves"), ("to-the-lip", "no edge"), ("arch", "one face")]
)
def test_a_print_is_refused_though_the_face_matches(models, cut, sign):
    owner, wearer = (
        Shot(SimpleNamespace(view="face"), list(perform(PEOPLE[n], PASSWORD)), slice(None), models)
        for n in (0, 3)
    )
    take = record(PRINTS[f"print-{cut}"](owner, np.random.default_rng(0), wearer), models).take
    found = margins(whole_face_profile_of(0), take)
    assert found["face"] > 0 > found[sign]
    assert not Matcher({"a": whole_face_profile_of(0)}, network()).judge(take, "a").granted

"""Each condition and attack does what its name says."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import pytest

from device.vision.frame import Frame
from enroll_tool.drawn_faces import PEOPLE, perform
from enroll_tool.evaluation.attacks import ATTACKS, plan
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.shots import MOUTH, Shot

CLIP = Clip("1", Path("1"), "own", "a b c", "test", view="mouth")


def alter(name, shot, *others, seed=0):
    return list({**CONDITIONS, **ATTACKS}[name](shot, np.random.default_rng(seed), *others))


def counting(first=0, clip=CLIP):
    """Fifty flat frames whose grey level is their number, with speech from 10 to 39."""
    frames = [Frame(n / 25, np.full((32, 48, 3), first + n, np.uint8)) for n in range(50)]
    return Shot(clip, frames, slice(10, 40), Path())


def numbers(frames):
    return [round(frame.image.mean()) for frame in frames]


def runs(frames):
    """The stretches of counting up, as (first, last), less the blended frame at each join."""
    stretches = groupby(enumerate(numbers(frames)), lambda pair: pair[1] - pair[0])
    listed = ([number for _, number in stretch] for _, stretch in stretches)
    return [(stretch[0], stretch[-1]) for stretch in listed if len(stretch) > 1]


@pytest.fixture(scope="module")
def faces(models):
    clip = replace(CLIP, phrase="mama", view="face")
    takes = [list(perform(person, "mama", rest=0.1)) for person in PEOPLE[:2]]
    return [Shot(clip, frames, slice(2, len(frames) - 2), models) for frames in takes]


def test_timing():
    shot = counting()
    assert alter("slower", shot)[-1].time == pytest.approx(1.96 / 0.75, abs=0.04)
    assert alter("faster", shot)[-1].time == pytest.approx(1.96 / 1.25, abs=0.04)
    for name, kept in [("15-fps", 30), ("dropped-frames", 45)]:
        frames = alter(name, shot)
        assert len(frames) == kept
        assert [round(frame.time * 25) for frame in frames] == numbers(frames)


def test_waiting_is_never_a_frozen_picture():
    frames = alter("waiting", counting(100))
    assert numbers(frames) == [100] * 75 + list(range(100, 150)) + [149] * 75
    assert cv2.absdiff(frames[0].image, frames[1].image).mean() > 1


def test_light():
    shot = counting(160)
    lit = alter("side-light", shot)[0].image
    assert sorted([lit[0, 0, 0], lit[0, -1, 0]]) == pytest.approx([85, 187], abs=3)
    dim = alter("dim", shot)[0].image
    assert (dim.mean(), dim.std()) == pytest.approx((80, 4), abs=0.3)
    cast = alter("colour-cast", shot)
    assert np.ptp(cast[0].image) > 60
    assert np.ptp(alter("greyscale", replace(shot, frames=cast))[0].image) == 0


@pytest.mark.parametrize(
    ("name", "size", "degrees"),
    [("roll", 1, 15), ("nearer", 1 / 0.6, 0), ("farther", 1 / 1.5, 0), ("blur", 1, 0)],
)
def test_the_tracker_sees_the_stated_roll_and_distance(faces, name, size, degrees):
    shot = faces[0]
    change = replace(shot, frames=alter(name, shot)).face.step / shot.face.step
    assert abs(change) == pytest.approx(size, rel=0.06)
    assert abs(np.degrees(np.angle(change))) == pytest.approx(degrees, abs=2)


@pytest.mark.parametrize("name", ["tilt-up", "tilt-down", "tilt-sideways", "roll"])
def test_a_turn_pivots_about_the_face(faces, name):
    shot = faces[0]
    turned = replace(shot, frames=alter(name, shot))
    assert abs(turned.nose - shot.nose) < 0.06 * shot.span
    assert cv2.absdiff(turned.images[0], shot.images[0]).mean() > 1


def test_sway_moves_the_head(faces):
    shot = faces[0]
    places = np.array([pose.origin for pose in replace(shot, frames=alter("sway", shot)).poses])
    assert abs(places - places[0]).max() > 0.1 * shot.span


@pytest.mark.parametrize("name", ["photo", "photo-waved", "photo-tilted", "photo-bent"])
def test_a_photo_is_one_frame(name):
    assert numbers(alter(name, counting(100))) == [100] * 75


def test_only_the_mouth_moves_in_a_photo_with_a_hole(faces):
    owner, stranger = faces
    frames = alter("photo-with-hole", owner, stranger)
    motion = np.std([cv2.blur(frame.image[..., 1], (3, 3)) for frame in frames], axis=0)
    rows, columns = np.nonzero(motion > 5)
    assert len(rows) > 100
    assert abs(columns + 1j * rows - owner.face.place(MOUTH)).max() < 0.36 * owner.span


def test_edits():
    shot = counting()
    assert numbers(alter("reversed", shot)) == list(range(49, -1, -1))
    assert runs(alter("first-half", shot)) == [(0, 24), (40, 49)]
    babble = alter("babble", shot, counting(100), counting(200))
    assert runs(babble) == [(111, 139), (11, 39), (211, 239)]
    assert runs(alter("face-swap", shot, counting(100)))[-1] == (111, 149)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("word-before", [(100, 119), (11, 49)]),
        ("word-after", [(0, 39), (131, 149)]),
        ("word-each-side", [(100, 119), (11, 39), (131, 149)]),
        ("sentence", [(0, 39), (111, 149)]),
    ],
)
def test_extra_words_join_the_whole_password_with_no_rest_between(name, expected):
    assert runs(alter(name, counting(), counting(100))) == expected


def test_opening_and_closing_beats_once_a_word():
    levels = numbers(alter("open-and-close", counting()))
    is_open = [key for key, _ in groupby(level > 45 for level in levels)]
    assert is_open == [False, *[True, False] * 3]


@pytest.mark.parametrize(("word_starts", "cut"), [((), 25), ((10, 18), 18)])
@pytest.mark.parametrize("seed", range(4))
def test_words_are_reordered_at_their_starts_or_else_in_equal_parts(word_starts, cut, seed):
    shot = counting(clip=replace(CLIP, phrase="a b", word_starts=word_starts))
    expected = [(0, 9), (cut + 1, 39), (11, cut - 1), (41, 49)]
    assert runs(alter("reordered", shot, seed=seed)) == expected


def test_an_attack_that_the_corpus_cannot_make_is_not_planned():
    clip = replace(CLIP, phrase="no no", view="face")
    assert [name for name in ATTACKS if plan(name, clip, [clip])] == [
        *("photo", "photo-waved", "photo-tilted", "photo-bent"),
        *("reversed", "first-half", "open-and-close"),
    ]
    stranger, wrong = replace(clip, person="other"), replace(clip, phrase="yes")
    assert plan("face-swap", clip, [clip, stranger, wrong]).extras == (stranger,)
    assert set(plan("babble", clip, [clip, stranger, wrong]).extras) == {wrong}

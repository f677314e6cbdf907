"""Photos and edited video, made from a clip of the owner saying the right password.

Each is cut as cleanly as a patient forger could: joins are aligned on the face and blended.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from device.vision.frame import Frame
from device.vision.pose import Pose
from device.vision.sighting import MOUTH_IN_FACE, MOUTH_SHAPE
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.prints import PRINTS
from enroll_tool.evaluation.protocol import Presentation
from enroll_tool.evaluation.shots import MOUTH, SENSOR_NOISE, Shot, blended, noisy, swaying, tilted

PHOTO_SECONDS = 3
BABBLE_PHRASES = 4


def photo(shot: Shot, rng: Generator) -> Iterator[Frame]:
    return noisy(shot.played(shot.held(0, PHOTO_SECONDS)), SENSOR_NOISE, rng)


def photo_waved(shot: Shot, rng: Generator) -> Iterator[Frame]:
    return swaying(shot, photo(shot, rng), 0.25, 1.5, rng)


def photo_tilted(shot: Shot, rng: Generator) -> Iterator[Frame]:
    axis = np.exp(2j * np.pi * rng.random())
    for frame, swing in _at_speaking_pace(shot, rng):
        yield Frame(
            frame.time, tilted(shot, frame.image, 25 * swing * axis.real, 25 * swing * axis.imag)
        )


def photo_bent(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """Flexed along the lips, so that the mouth seems to stretch and the jaw to drop."""
    rows, columns = np.indices(shot.images[0].shape[:2], np.float32)
    below_lips = (rows - shot.face.place(MOUTH).imag) / shot.span
    drop = (0.06 * shot.span * (1 + np.tanh(8 * below_lips))).astype(np.float32)
    for frame, swing in _at_speaking_pace(shot, rng):
        source = rows - swing * drop
        bent = cv2.remap(frame.image, columns, source, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        yield Frame(frame.time, bent)


def photo_with_hole(shot: Shot, rng: Generator, stranger: Shot) -> Iterator[Frame]:
    """The stranger's lips, made up to match, show through a hole of 6 by 4 cm in a mask."""
    still = shot.images[0]
    rows, columns = np.indices(still.shape[:2])
    offset = shot.face.inverse().place(columns + 1j * rows) - MOUTH
    radius = np.hypot(offset.real / 16, offset.imag / 11)
    hole = np.clip((1 - radius) * 12 + 0.5, 0, 1).astype(np.float32)
    behind = list(map(partial(_aligned, shot, shot.face), stranger.images, stranger.poses))
    rim = abs(radius - 1) < 0.15
    tint = np.diag(still[rim].mean(axis=0) / (behind[0][rim].mean(axis=0) + 1e-6))
    masked = (cv2.blendLinear(cv2.transform(each, tint), still, hole, 1 - hole) for each in behind)
    return noisy(stranger.played(masked), SENSOR_NOISE, rng)


def reversed_(shot: Shot, rng: Generator) -> Iterator[Frame]:
    return shot.played(shot.images[::-1])


def reordered(shot: Shot, rng: Generator) -> Iterator[Frame]:
    said, words = shot.clip.phrase.casefold().split(), shot.words
    order = rng.permutation(len(said))
    while [said[index] for index in order] == said:
        order = rng.permutation(len(said))
    parts = [slice(words[0].start), *(words[index] for index in order), slice(words[-1].stop, None)]
    return _spliced(shot, [(shot, part) for part in parts])


def first_half(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """Half of the speech, and then the rest that follows all of it."""
    middle = (shot.speech.start + shot.speech.stop) // 2
    return _spliced(shot, [(shot, slice(middle)), (shot, slice(shot.speech.stop - 1, None))])


def babble(shot: Shot, rng: Generator, *others: Shot) -> Iterator[Frame]:
    """The password amid the owner's other phrases, without a pause."""
    half = len(others) // 2
    speech = [(each, each.speech) for each in (*others[:half], shot, *others[half:])]
    return _spliced(shot, [(shot, slice(1)), *speech, (shot, slice(-1, None))])


def word_before(shot: Shot, rng: Generator, other: Shot) -> Iterator[Frame]:
    """The first word of another of the owner's phrases, and then the password without a pause."""
    password = slice(shot.words[0].start, None)
    return _spliced(shot, [(other, slice(other.words[0].stop)), (shot, password)])


def word_after(shot: Shot, rng: Generator, other: Shot) -> Iterator[Frame]:
    """The password, and then another phrase's last word without a pause."""
    password = slice(shot.words[-1].stop)
    return _spliced(shot, [(shot, password), (other, slice(other.words[-1].start, None))])


def word_each_side(shot: Shot, rng: Generator, other: Shot) -> Iterator[Frame]:
    """If this passed, one counted attempt could try three PINs."""
    before, after = slice(other.words[0].stop), slice(other.words[-1].start, None)
    password = slice(shot.words[0].start, shot.words[-1].stop)
    return _spliced(shot, [(other, before), (shot, password), (other, after)])


def sentence(shot: Shot, rng: Generator, other: Shot) -> Iterator[Frame]:
    """A sentence that merely begins with the password."""
    password = slice(shot.words[-1].stop)
    return _spliced(shot, [(shot, password), (other, slice(other.words[0].start, None))])


def open_and_close(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """The owner's own widest opening, played to and fro for as long as the password takes."""
    crops = [
        pose.inner(MOUTH_IN_FACE).sample(image, MOUTH_SHAPE)
        for image, pose in zip(shot.images, shot.poses, strict=True)
    ]
    from_rest = np.array([cv2.norm(crop, crops[0]) for crop in crops])
    widest = int(from_rest.argmax())
    earliest = max(widest - round(0.3 / shot.interval), 0)
    closed = earliest + int(from_rest[earliest : widest + 1].argmin())
    progress = np.linspace(0, len(shot.words), shot.speech.stop - shot.speech.start)
    positions = closed + (widest - closed) * np.sin(np.pi * progress) ** 2
    rest = shot.held(closed, 0.4)
    return shot.played([*rest, *(blended(shot.images, at) for at in positions), *rest])


def face_swap(shot: Shot, rng: Generator, stranger: Shot) -> Iterator[Frame]:
    """The owner's face until the moment of speech, and then the stranger's in its place."""
    parts = [(shot, slice(shot.speech.start + 1)), (stranger, slice(stranger.speech.start, None))]
    images = shot.held(0, 1) + [frame.image for frame in _spliced(shot, parts)]
    return noisy(shot.played(images), SENSOR_NOISE, rng)


ATTACKS: dict[str, Callable[..., Iterable[Frame]]] = {
    "photo": photo,
    "photo-waved": photo_waved,
    "photo-tilted": photo_tilted,
    "photo-bent": photo_bent,
    "photo-with-hole": photo_with_hole,
    **PRINTS,
    "reversed": reversed_,
    "reordered": reordered,
    "first-half": first_half,
    "word-before": word_before,
    "word-after": word_after,
    "word-each-side": word_each_side,
    "sentence": sentence,
    "babble": babble,
    "open-and-close": open_and_close,
    "face-swap": face_swap,
}
_WITH_A_PRINT = {"photo-with-hole", *PRINTS}
_WITH_A_STRANGER = {*_WITH_A_PRINT, "face-swap"}
_OTHER_PHRASES = {
    **dict.fromkeys(("word-before", "word-after", "word-each-side", "sentence"), 1),
    "babble": BABBLE_PHRASES,
}


def plan(attack: str, clip: Clip, tests: Sequence[Clip]) -> Presentation | None:
    """The attack on one clip, with the other clips that it needs; None if there are none."""
    choose = random.Random(clip.path.name).choices
    if attack in _WITH_A_STRANGER:
        strangers = [t for t in tests if t.person != clip.person and t.phrase == clip.phrase]
        if not strangers or (attack in _WITH_A_PRINT and clip.view == "mouth"):
            return None
        return Presentation(clip, attack, tuple(choose(strangers)))
    if count := _OTHER_PHRASES.get(attack):
        others = [t for t in tests if t.person == clip.person and t.phrase != clip.phrase]
        return Presentation(clip, attack, tuple(choose(others, k=count))) if others else None
    if attack == "reordered" and len(set(clip.phrase.casefold().split())) < 2:
        return None
    return Presentation(clip, attack)


def _at_speaking_pace(shot: Shot, rng: Generator) -> Iterator[tuple[Frame, float]]:
    """The photo's frames, each with a swing of -1 to 1: a beat a word, timed like the password."""
    seconds = min((shot.speech.stop - shot.speech.start) * shot.interval, PHOTO_SECONDS - 0.5)
    for frame in photo(shot, rng):
        progress = min(max(frame.time - 0.3, 0) / seconds, 1)
        yield frame, float(np.sin(np.pi * max(len(shot.words), 2) * progress))


def _aligned(stage: Shot, place: Pose, image: np.ndarray, face: Pose) -> np.ndarray:
    """The image in the stage's picture size, moved so that its face lies at the place."""
    return face.inner(place.inverse()).sample(image, stage.images[0].shape[:2])


def _spliced(stage: Shot, parts: Iterable[tuple[Shot, slice]]) -> Iterator[Frame]:
    """The parts in turn, each starting where the last left the face, with one blended frame."""
    images: list[np.ndarray] = []
    place = stage.face
    for shot, part in parts:
        if not (poses := shot.poses[part]):
            continue
        piece = [_aligned(stage, place, image, poses[0]) for image in shot.images[part]]
        if images:
            piece[0] = blended([images[-1], piece[0]], 0.5)
        images += piece
        place = place.inner(poses[0].inverse().inner(poses[-1]))
    return stage.played(images)

"""Drawn people who mouth phrases, so that the demo and the tests need no video of anyone.

A person is painted once, with closed lips, and then worked like a puppet: each frame stretches
the portrait round the mouth and shows the teeth through the gap. They prove that the parts fit
together, and nothing about accuracy.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from device.vision.frame import Frame

WIDTH, HEIGHT = 360, 288
MOUTH_X, MOUTH_Y = 180, 192
JAW = np.s_[MOUTH_Y - 32 : MOUTH_Y + 80, MOUTH_X - 72 : MOUTH_X + 72]
"""The part of the portrait that speech moves."""
Y, X = np.mgrid[-MOUTH_Y : HEIGHT - MOUTH_Y, -MOUTH_X : WIDTH - MOUTH_X].astype(np.float32)
"""Pixels from the middle of the mouth, down and to the right."""

# Letters: (seconds, jaw opening 0..1, lips from rounded -1 to spread 1, tongue raised 0..1)
VISEMES = {
    "a": (0.20, 1.00, 0.2, 0.0),
    "e": (0.17, 0.55, 0.7, 0.3),
    "iy": (0.17, 0.30, 1.0, 0.0),
    "o": (0.20, 0.75, -0.8, 0.0),
    "uwq": (0.17, 0.30, -1.0, 0.0),
    "bmp": (0.12, 0.00, -0.1, 0.0),
    "fv": (0.12, 0.12, 0.4, 0.0),
    "dlnt": (0.10, 0.40, 0.2, 1.0),
    "csxz": (0.12, 0.20, 0.7, 0.0),
    "jr": (0.10, 0.30, -0.5, 0.5),
    "ghk": (0.10, 0.50, 0.0, 0.0),
    " ": (0.10, 0.10, 0.0, 0.0),
}
VISEME_OF = {letter: viseme for letters, viseme in VISEMES.items() for letter in letters}

Colour = tuple[int, int, int]  # B, G, R


@dataclass(frozen=True, slots=True)
class Person:
    seed: int
    """Decides the skin's texture, the creases of the lips, and the teeth."""
    skin: Colour
    hair: Colour
    lips: Colour
    face_width: int
    """Half of it, in pixels, like the next two."""
    mouth_width: int
    lip_height: int
    brows: tuple[float, float, float] = (87, 3, 0)
    """Height above the mouth, half thickness, and rise for each pixel outward."""
    eye_opening: float = 1
    socket_shade: float = 0.6
    fringe: float = 122
    """Height above the mouth."""
    nose_width: float = 11


# Brows, eyes and fringes are far apart, since the face network finds all drawings rather alike.
# fmt: off
PEOPLE = (
    Person(1, (150, 175, 222), (30, 45, 70), (105, 105, 185), 70, 26, 8),
    Person(2, (88, 118, 165), (22, 22, 26), (66, 70, 120), 74, 30, 11,
           (95, 6.2, -0.09), 0.7, 0.6, 108, 14),
    Person(3, (175, 196, 232), (70, 140, 185), (130, 125, 200), 66, 23, 6,
           (81, 1.4, 0.19), 1.2, 0.4, 108, 11),
    Person(4, (118, 156, 200), (35, 32, 34), (84, 90, 158), 76, 28, 7,
           (82, 6.3, 0.12), 1.1, 0.6, 105, 7),
    Person(5, (160, 180, 215), (150, 150, 155), (112, 108, 168), 72, 24, 10,
           (92, 2.1, 0.3), 0.8, 0.6, 136, 8),
    Person(6, (104, 138, 186), (30, 55, 120), (74, 72, 146), 68, 29, 9,
           (83, 3.9, 0.32), 0.7, 0.4, 122, 12),
)
# fmt: on


def perform(
    person: Person, phrase: str, take: int = 0, *, fps: float = 25, rest: float = 0.4
) -> Iterator[Frame]:
    """`rest` seconds of closed lips, the phrase (lower-case words, or none), and rest again.

    Each `take` has its own pace, emphasis, pose, sway and light, and is the same every time.
    """
    rng = np.random.default_rng([person.seed, zlib.crc32(phrase.encode()), take])
    times, shapes = _articulate(phrase, fps, rest, rng)
    return _film((_speak(person, *shape) for shape in shapes.tolist()), times, rng, sway=1)


def photo(person: Person, seconds: float = 2, fps: float = 25) -> Iterator[Frame]:
    """A print of the person, waved at the camera."""
    times = np.arange(0, seconds, 1 / fps)
    rng = np.random.default_rng(person.seed)
    return _film((_portrait(person) for _ in times), times, rng, sway=4)


def write_clip(path: Path, frames: Iterable[Frame]) -> Path:
    """Save frames as H.264, in the container that the suffix names."""
    tick = Fraction(1, 600)
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "16", "preset": "ultrafast"})
        encoder = stream.codec_context
        encoder.time_base = tick
        for index, frame in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = frame.image.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame.image, format="bgr24")
            picture.pts, picture.time_base = round(frame.time / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def _articulate(
    phrase: str, fps: float, rest: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Frame times (n,) and the mouth's opening, spread and tongue at each (n, 3)."""
    closed = (rest, 0, 0, 0)
    script = np.array([closed, *(VISEME_OF[letter] for letter in phrase), closed])
    spoken = script[1:-1]
    spoken *= rng.normal(1, 0.05, 4) * rng.normal(1, 0.06, spoken.shape)
    ends = np.cumsum(script[:, 0])
    times = np.arange(0, ends[-1], 1 / fps)
    # Lips have mass: each shape blends into its neighbours.
    begun = 0.5 + 0.5 * np.tanh((times[:, None] - ends[:-1]) / 0.045)
    return times, begun @ np.diff(script[:, 1:], axis=0)


def _film(
    pictures: Iterable[np.ndarray], times: np.ndarray, rng: np.random.Generator, sway: float
) -> Iterator[Frame]:
    """Add what no two takes share: pose, sway, exposure and sensor noise."""
    pose = rng.normal((0, 0, 0, 1), (4, 3, 1.5, 0.02))  # x, y, degrees, scale
    reach = sway * np.array([1.5, 1, 0.6, 0.004])
    hertz, phase = rng.uniform(0.15, 0.45, 4), rng.uniform(0, 1, 4)
    exposure = rng.normal(1, 0.03)
    grain = rng.normal(0, 1.2, (2 * HEIGHT, WIDTH, 1)).round().astype(np.int8).repeat(3, axis=2)
    for time, picture in zip(times, pictures, strict=True):
        x, y, degrees, scale = pose + reach * np.sin(2 * np.pi * (hertz * time + phase))
        move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, scale)
        move[:, 2] += x, y
        image = cv2.warpAffine(picture, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        noise = grain[rng.integers(HEIGHT) :][:HEIGHT]
        yield Frame(float(time), cv2.addWeighted(image, exposure, noise, 1, 0, dtype=cv2.CV_8U))


def _speak(person: Person, opening: float, spread: float, tongue: float) -> np.ndarray:
    """The portrait with its mouth in one shape."""
    x, y, gap = X[JAW], Y[JAW], 24 * opening
    source_x = x / (1 + 0.25 * spread * np.exp(-((x / 48) ** 4) - (y / 22) ** 2))
    arch = np.clip(1 - (source_x / (0.92 * person.mouth_width)) ** 2, 0, 1) ** 0.7
    top, bottom = -0.25 * gap * arch, 0.75 * gap * arch
    # Skin follows the lip that it touches; further down it follows the jaw, and the neck stays.
    chin = 0.5 * gap * np.exp(-((x / 48) ** 4)) * np.clip((79 - y) / 25, 0, 1)
    near_lip = np.exp(-np.maximum(top - y, y - bottom).clip(0) / 14)
    shift = np.where(y < 0, top * near_lip, bottom * near_lip + chin * (1 - near_lip))
    picture = _portrait(person).copy()
    skin = cv2.remap(picture, source_x + MOUTH_X, y - shift + MOUTH_Y, cv2.INTER_LINEAR)

    parted = np.clip(np.minimum(y - top, bottom - y) + 0.5, 0, 1) * np.clip(bottom - top, 0, 1)
    rows, columns = gap_pixels = np.nonzero(parted)
    x, y, teeth = x[gap_pixels], y[gap_pixels], _teeth(person)
    inside = np.full((len(rows), 3), (28, 22, 48), np.float32)
    _tint(inside, (95, 90, 175), _oval(x, y - gap * (0.8 - 0.5 * tongue), 14, 6))
    _tint(inside, (215, 226, 232), teeth[columns] * np.clip(3 - 0.1 * gap - y, 0, 1))
    _tint(inside, (170, 182, 190), teeth[~columns] * np.clip(y - 0.62 * gap - 1.5, 0, 1))
    _tint(inside, skin[gap_pixels], 1 - parted[gap_pixels])
    skin[gap_pixels] = inside
    picture[JAW] = skin
    return picture


@cache
def _teeth(person: Person) -> np.ndarray:
    """How bright the teeth are in each column of the jaw: dark between them and at the back."""
    x = X[JAW][0]
    edges = np.cumsum(np.random.default_rng(person.seed).uniform(4, 8, 14)) - 42
    between = np.exp(-((x[:, None] - edges) ** 2)).sum(axis=1)
    return ((1 - 0.6 * between) * np.exp(-((x / 24) ** 4))).astype(np.float32)


@cache
def _portrait(person: Person) -> np.ndarray:
    rng = np.random.default_rng(person.seed)
    width, (brow_height, brow_thickness, brow_rise) = person.face_width, person.brows
    skin, hair, lip = np.array([person.skin, person.hair, person.lips], np.float32)

    def mottle(across: float, down: float) -> np.ndarray:
        noise = rng.standard_normal(X.shape, np.float32)
        field = cv2.GaussianBlur(noise, (0, 0), sigmaX=across, sigmaY=down)
        return field / field.std()

    canvas = np.array((150, 140, 125), np.float32) * (1 - Y / 900)[..., None]
    _tint(canvas, hair, _oval(X, Y + 78, width + 10, 92))
    _tint(canvas, 0.7 * skin, _oval(X, Y - 50, 40, 70))
    _tint(canvas, rng.uniform(40, 140, 3), _oval(X, Y - 125, 135, 56))

    face = skin * (1 - 0.28 * (X / width) ** 2 - 0.1 * ((Y + 55) / 98) ** 2)[..., None]
    for side in (-1, 1):
        x = side * X
        _tint(
            face, 0.68 * skin, person.socket_shade * _oval(x - 29, Y + 72, 20, 12, blur=9)
        )  # socket
        brow = Y + brow_height + brow_rise * (x - 30) - (x - 32) ** 2 / 90
        _tint(face, hair, _oval(x - 30, brow, 18, brow_thickness, blur=2))
        _tint(face, (35, 35, 45), _oval(x - 29, Y + 71, 14, 6.5 * person.eye_opening))  # lashes
        _tint(face, (225, 228, 232), _oval(x - 29, Y + 70, 12.5, 5.2 * person.eye_opening))
        _tint(face, 0.6 * hair + 25, _oval(x - 29, Y + 70.5, 5.5, 5.5 * min(person.eye_opening, 1)))
        _tint(face, (12, 12, 12), _oval(x - 29, Y + 70.5, 2.5, 2.5))
        _tint(
            face, 0.7 * skin, 0.5 * _oval(x - person.nose_width, Y + 44, 4, 20, blur=7)
        )  # side of the nose
        _tint(face, 0.35 * skin, _oval(x - 7, Y + 27, 4.5, 2.4, blur=2))  # nostril
    _tint(face, 1.08 * skin, 0.7 * _oval(X, Y + 40, 5, 12, blur=6))
    _tint(face, 0.72 * skin, 0.5 * _oval(X, Y - person.lip_height - 7, 16, 3, blur=6))
    face *= (1 + 0.035 * mottle(1.1, 1.1) + 0.02 * mottle(3, 3))[..., None]

    bow = 2 * np.exp(-((X / 4) ** 2)) * (Y < 0)
    lips = _oval(X, np.where(Y < 0, 1.3 * (Y - bow), Y), person.mouth_width, person.lip_height)
    creases = 1 + 0.07 * mottle(0.9, 3) + 0.08 * np.sign(Y)
    _tint(face, lip * creases[..., None], lips)
    _tint(face, 0.4 * lip, _oval(X, Y, person.mouth_width, 1))

    taper = 1 + 0.22 * np.clip((Y + 40) / 85, 0, 1) ** 2
    _tint(canvas, face, _oval(X * taper, Y + 50, width, 96, blur=2))
    fringe = np.clip((-Y - person.fringe + X**2 / 190) / 3, 0, 1)
    _tint(canvas, hair, fringe * _oval(X, Y + 78, width + 10, 92))
    return canvas.clip(0, 255).astype(np.uint8)


def _oval(x: np.ndarray, y: np.ndarray, width: float, height: float, blur: float = 1) -> np.ndarray:
    """1 inside the ellipse with these half-axes, fading to 0 over about `blur` pixels."""
    inward = (1 - np.sqrt((x / width) ** 2 + (y / height) ** 2)) * min(width, height)
    return np.clip(inward / blur + 0.5, 0, 1)


def _tint(canvas: np.ndarray, colour: Colour | np.ndarray, cover: np.ndarray) -> None:
    canvas += (np.asarray(colour, np.float32) - canvas) * cover[..., None]

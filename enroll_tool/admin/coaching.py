"""What to tell someone in front of a camera. Whether a face is fit is for the door to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from device.link.door import Glimpse
from device.vision.phase import Problem
from device.vision.quality import MAX_BRIGHTNESS, MIN_BRIGHTNESS, MIN_EYE_SPAN
from enroll_tool.admin.enrolling import Prompt
from enroll_tool.training.enrolment import MIN_SECONDS

MANNERS = (
    "At your usual pace.",
    "A little more slowly.",
    "A little faster.",
    "Lean back a little, at your usual pace.",
    "Come a little closer, at your usual pace.",
)
"""Takes that differ as visits will make a profile that forgives more."""
DECOY_PHRASES = (
    "Good morning, how are you?",
    "Please bring my blue folder.",
    "What time is the meeting?",
)
LENGTH_RATIO = 2.2
"""Between a take and the others, past which it can hardly be the same words."""
_COMFORTABLE = 1.5  # times the least that the door takes
_BRIGHT = 0.88 * MAX_BRIGHTNESS
_NEAREST = 0.45  # eye span, as a share of the picture's width
_OFF_CENTRE = 0.25  # of the picture
_GAUGED: dict[Problem | None, tuple[str, str]] = {
    Problem.MOUTH_OUTSIDE: ("framing", "Mouth cut off"),
    Problem.MOUTH_COVERED: ("framing", "Mouth covered"),
    Problem.TURNED_AWAY: ("framing", "Turned away"),
    Problem.TOO_DARK: ("light", "Too dark"),
    Problem.GLARE: ("light", "Too bright"),
    Problem.FLICKER: ("light", "Flickering"),
    Problem.TOO_SMALL: ("distance", "Too far"),
}


@dataclass(frozen=True, slots=True)
class Gauge:
    word: str
    grade: Literal["good", "fair", "bad", "none"]
    level: float = 0.0
    """From 0 to 1."""


def gauges(glimpse: Glimpse) -> dict[str, Gauge]:
    if (face := glimpse.face) is None:
        unknown = Gauge("–", "none")
        return {"framing": Gauge("No face", "none"), "light": unknown, "distance": unknown}
    off_centre = max(abs(face.x - 0.5), abs(face.y - 0.55))
    levels = {
        "framing": 1 - 1.6 * off_centre,
        "light": face.brightness / MAX_BRIGHTNESS,
        "distance": face.size / _NEAREST,
    }
    doubts = (
        ("framing", "Off centre", off_centre > _OFF_CENTRE),
        ("light", "Dim", face.brightness < _COMFORTABLE * MIN_BRIGHTNESS),
        ("light", "Bright", face.brightness > _BRIGHT),
        ("distance", "Rather far", face.eye_span < _COMFORTABLE * MIN_EYE_SPAN),
        ("distance", "Very near", face.size > _NEAREST),
    )
    found = {name: Gauge("Good", "good", min(max(level, 0), 1)) for name, level in levels.items()}
    for name, word, applies in doubts:
        if applies:
            found[name] = Gauge(word, "fair", found[name].level)
    if glimpse.problem in _GAUGED:
        name, word = _GAUGED[glimpse.problem]
        found[name] = Gauge(word, "bad", found[name].level)
    return found


def hint(prompt: Prompt) -> str:
    if prompt.kind == "decoy":
        return f"For example: “{DECOY_PHRASES[(prompt.number - 1) % len(DECOY_PHRASES)]}”"
    return MANNERS[(prompt.number - 1) % len(MANNERS)]


def objection(seconds: float, earlier: Sequence[float]) -> str | None:
    """What is plainly wrong with a take of this length. Training finds the subtler faults."""
    if seconds < MIN_SECONDS:
        return "That was too short. Mouth the whole phrase, clearly."
    if len(earlier) >= 2 and not 1 / LENGTH_RATIO < seconds / median(earlier) < LENGTH_RATIO:
        return (
            f"That took {seconds:.1f} s, and the others about {median(earlier):.1f} s. "
            "Mouth the same words, and nothing else."
        )
    return None

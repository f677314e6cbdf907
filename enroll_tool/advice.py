"""Why an attempt was refused, and what to do about it, in plain words."""

from device.vision.phase import Problem

LIKE_A_PRINT = "like a print"  # a kind of "unknown face"

# By a verdict's reason: what failed, and the remedy.
_REFUSALS: dict[str, tuple[str, str]] = {
    Problem.NO_FACE: ("no face was found", "Face the camera, with the whole face in the picture."),
    Problem.TOO_DARK: ("the face was too dark", "Put more light on it."),
    Problem.GLARE: ("the face was too bright", "Move out of the direct light."),
    Problem.FLICKER: ("the light flickered", "Use daylight or a steadier lamp."),
    Problem.TOO_SMALL: ("the face was too small", "Come closer."),
    Problem.TURNED_AWAY: ("the face was turned away", "Look at the camera."),
    Problem.MOUTH_OUTSIDE: ("the mouth was out of the picture", "Step back, or tilt the camera."),
    Problem.MOUTH_COVERED: ("the mouth was covered", "Take away whatever hides it."),
    Problem.SLOW_CAMERA: ("the camera gave too few frames", "Add light, which speeds most up."),
    Problem.SLOW_MOTION: ("the clip is in slow motion", "Film at normal speed."),
    Problem.NO_MOTION: ("the lips hardly moved", "Mouth the password more clearly."),
    Problem.FACE_LOST: ("the face was lost", "Stay in the picture until the password is finished."),
    Problem.TOO_LONG: (
        "the lips never came to rest",
        "Say the password alone, with a pause before and after it.",
    ),
    "nobody is enrolled": ("nobody is enrolled", "Enrol someone with `lipgate enroll`."),
    "unknown face": (
        "the face was not recognised",
        "If it is a user's, add three takes from this place and light with `lipgate enroll --add`.",
    ),
    LIKE_A_PRINT: (
        "the face is like a user's, but did not look or move as one whole face",
        "Uncover the chin and cheeks, or add takes from this light with `lipgate enroll --add`.",
    ),
    "wrong password": (
        "the face was recognised but the password was not",
        "Mouth it alone, as it was enrolled; or add takes in this manner with "
        "`lipgate enroll --add`.",
    ),
    "two people fit": (
        "two users fit both the face and the password",
        "Give one of them another password with `lipgate enroll --replace`.",
    ),
}


def cause(reason: str) -> str:
    """A clause that can follow "because"."""
    return _REFUSALS[reason][0] if reason in _REFUSALS else f"of this: {reason}"


def remedy(reason: str) -> str:
    """A sentence."""
    return _REFUSALS[reason][1] if reason in _REFUSALS else "Try again."

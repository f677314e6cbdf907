"""What a face's response to the lamp says about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from device.liveness.delay import Delay
from device.liveness.evidence import RISK, match
from device.liveness.reflection import Steps
from device.vision.tone import Tone

_MIN_STEPS = 6
_SHADING_SHARE = 0.5  # of the whole response; halfway between glare and skin
_DETAIL_SHARE = 0.45
_SPEECH_SHARE = 0.4  # of the response before and after; less means that a print stood in for those
# To call a face a screen counts a failure, so the glare must be plain.
_PLAIN = 0.015
_GLARE_RISK = 0.01


class Liveness(StrEnum):
    LIVE = "the face reflected the lamp"
    SCREEN = "the lamp showed as glare, as on a screen"
    UNSEEN = "the lamp did not show on the face"


@dataclass(frozen=True, slots=True)
class Response:
    outcome: Liveness
    strength: float = 0.0
    """The light that a full flash added, as a share of the light on the face."""
    delay: float = 0.0
    """In frames."""


class Moment(NamedTuple):
    time: float
    region: np.ndarray
    """The face patch's REGION."""
    level: float
    """Of the pattern, as set after this frame."""
    seen: bool = False
    """If not, the frame was dropped, and this is a blend of its neighbours."""


def assess(
    moments: Sequence[Moment], first: int, speech: tuple[float, float], tone: Tone, delay: Delay
) -> Response:
    """Judge consecutive frames from the `first`, given when the lips began and ceased to move."""
    if len(moments) <= first + _MIN_STEPS:
        return Response(Liveness.UNSEEN)
    times, regions, _, seen = map(np.array, zip(*moments[first:], strict=True))
    steps = Steps.between(regions, tone)
    steps.weight[~(seen[1:] & seen[:-1])] /= 2
    interval = float(times[-1] - times[0]) / (len(times) - 1)
    most = delay.possible(interval)[-1]
    shown = np.array([0.0] * most + [moment.level for moment in moments[:-1]])[first:]

    def strength(changes: np.ndarray, lamp: np.ndarray) -> float:
        return float((steps.weight * lamp) @ changes / (steps.weight @ lamp**2 + 1e-9))

    shading = match(steps.shading, steps.weight, shown, interval)
    if shading.chance <= RISK:
        reflected = strength(steps.shading, shading.lamp)
        spoken = shading.lamp * ((speech[0] <= times[:-1]) & (times[1:] <= speech[1]))
        if (
            reflected > _SHADING_SHARE * abs(strength(steps.brightness, shading.lamp))
            and steps.detail_share(shading.lamp) >= _DETAIL_SHARE
            and (not spoken.any() or strength(steps.shading, spoken) >= _SPEECH_SHARE * reflected)
        ):
            return Response(Liveness.LIVE, reflected, shading.delay)

    # Taking the shading out also takes out any earlier pattern that a recording holds.
    unshaded = steps.brightness - steps.shading
    glare = match(unshaded, steps.weight, shown, interval)
    added = strength(unshaded, glare.lamp)
    if glare.chance <= _GLARE_RISK and added > max(_PLAIN, strength(steps.shading, glare.lamp)):
        return Response(Liveness.SCREEN, added, glare.delay)
    return Response(Liveness.UNSEEN)

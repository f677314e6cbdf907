"""What a face's response to the lamp says about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from device.liveness.delay import Delay
from device.liveness.evidence import RISK, Match, match
from device.liveness.reflection import Steps
from device.vision.tone import Tone

_MIN_STEPS = 6
_USUAL_RISK = 0.8 * RISK  # is spent on the usual delay, and the rest on a new one
# Skin gives about 1 for each of these shares, and glare about 0.
_SHADING_SHARE = 0.6  # of the whole response
_DETAIL_SHARE = 0.55
_SPEECH_SHARE = 0.4  # of the response before and after; less means that a print stood in for those
_GLARE_RISK = 0.01
# To call a face a screen counts a failure, so the glare must be plain.
_PLAIN = 0.015  # of the light on the face
_PLAIN_RATIO = 2.0  # to the shading
_SHOULDER = 140  # the grey level above which an unknown tone curve can make skin look like glare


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
    if steps is None:
        return Response(Liveness.UNSEEN)
    weight = steps.weight
    weight[~(seen[1:] & seen[:-1])] /= 2
    interval = float(times[-1] - times[0]) / (len(times) - 1)
    possible, levels = delay.possible(interval), [moment.level for moment in moments[:-1]]

    def timed(changes: np.ndarray, delays: range) -> Match:
        shown = np.array([0.0] * delays[-1] + levels)[first:]
        found = match(changes, weight, shown[: len(changes) + len(delays)], interval)
        return replace(found, delay=found.delay + delays[0] - 1)

    def strength(changes: np.ndarray, lamp: np.ndarray) -> float:
        return float((weight * lamp) @ changes / (weight @ lamp**2 + 1e-9))

    # Taking the shading out also takes out any earlier pattern that a recording holds.
    unshaded = steps.brightness - steps.shading
    glare = timed(unshaded, possible)
    added = strength(unshaded, glare.lamp) if glare.chance <= _GLARE_RISK else 0.0

    searches = [(possible, RISK)]
    if usual := delay.usual:
        searches = [(usual, _USUAL_RISK), (possible, RISK - _USUAL_RISK)]
    for delays, risk in searches:
        shading = timed(steps.shading, delays)
        reflected = strength(steps.shading, shading.lamp)
        spoken = shading.lamp * ((speech[0] <= times[:-1]) & (times[1:] <= speech[1]))
        # Auto-exposure answers glare by dimming the whole face, which is shading at another delay.
        whole = max(abs(strength(steps.brightness, shading.lamp)), reflected + added)
        if (
            shading.chance <= risk
            and reflected > _SHADING_SHARE * whole
            and steps.detail_share(shading.lamp) >= _DETAIL_SHARE
            and (not spoken.any() or strength(steps.shading, spoken) >= _SPEECH_SHARE * reflected)
        ):
            return Response(Liveness.LIVE, reflected, shading.delay)

    plain = added > max(_PLAIN, _PLAIN_RATIO * strength(steps.shading, glare.lamp))
    if plain and (tone is not Tone.UNKNOWN or regions.mean() < _SHOULDER):
        return Response(Liveness.SCREEN, added, glare.delay)
    return Response(Liveness.UNSEEN)

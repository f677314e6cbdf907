"""What a face's response to the lamp says about it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from device.liveness.camera_traits import Delay, Highlights
from device.liveness.evidence import RISK, Lineup
from device.liveness.reflection import Steps
from device.vision.tone import Tone

_MIN_STEPS = 6
_USUAL_RISK = 0.75 * RISK  # is spent on the usual delay, and the rest on a new one
_SPEECH_SHARE = 0.4  # of the response before and after; less means that a print stood in for those
_GLARE_RISK = 0.01
# To call a face a screen counts a failure, so the glare must be plain.
_PLAIN = 0.015  # of the light on the face
_PLAIN_RATIO = 2.0  # to the shading
_SHOULDER = 125  # the grey level above which cameras' tone curves part ways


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
    shading_share: float = 0.0
    """Of the whole response."""


class Moment(NamedTuple):
    time: float
    """Seconds into the pattern."""
    region: np.ndarray
    """The face patch's REGION."""
    level: float
    """Of the pattern, as set after this frame."""
    seen: bool = False
    """If not, the frame was dropped, and this is a blend of its neighbours."""
    flickering: bool = False


class _Shares(NamedTuple):
    """What makes a response skin's. It gives about 1 for each, and glare about 0."""

    least_shading: float
    most_shading: float
    """Of the whole response."""
    detail: float


_SKIN = _Shares(0.6, math.inf, 0.55)
_SKIN_ON_A_GUESSED_CURVE = _Shares(0.75, 1.2, 0.82)


def assess(
    moments: Sequence[Moment],
    first: int,
    speech: tuple[float, float],
    tone: Tone,
    delay: Delay,
    highlights: Highlights,
) -> Response:
    """Judge consecutive frames from the `first`, given when the lips began and ceased to move.

    A live face also teaches `delay` and `highlights`.
    """
    if len(moments) <= first + _MIN_STEPS:
        return Response(Liveness.UNSEEN)
    evidence = _Evidence(moments, first, speech, delay)
    response = evidence.judge(tone, _SKIN)
    if tone is Tone.UNKNOWN and evidence.bright:
        if response.outcome is Liveness.LIVE:
            highlights.learn(response.shading_share)
        elif highlights.flattened:
            response = evidence.judge(Tone.PI_5, _SKIN_ON_A_GUESSED_CURVE)
        if response.outcome is Liveness.SCREEN:  # or skin, under a curve that is not yet known
            return Response(Liveness.UNSEEN)
    if response.outcome is Liveness.LIVE:
        delay.learn(response.delay)
    return response


class _Evidence:
    def __init__(
        self, moments: Sequence[Moment], first: int, speech: tuple[float, float], delay: Delay
    ) -> None:
        times, self._regions, _, seen, flickering = map(
            np.array, zip(*moments[first:], strict=True)
        )
        self._mains_times = times[1:] if flickering.any() else None
        self._blended = ~(seen[1:] & seen[:-1])
        self._spoken = (speech[0] <= times[:-1]) & (times[1:] <= speech[1])
        self._interval = float(times[-1] - times[0]) / (len(times) - 1)
        self._possible = delay.possible(self._interval)
        self._shown = moments[max(first - self._possible[-1], 0) : -1]
        self._searches = [(self._possible, RISK)]
        if (usual := delay.usual) and usual[0] in self._possible:
            self._searches = [(usual, _USUAL_RISK), (self._possible, RISK - _USUAL_RISK)]

    @property
    def bright(self) -> bool:
        return bool(self._regions.mean() > _SHOULDER)

    def judge(self, tone: Tone, skin: _Shares) -> Response:
        steps = Steps.between(self._regions, tone)
        if steps is None:
            return Response(Liveness.UNSEEN)
        if self._mains_times is not None:
            steps = steps.without_mains(self._mains_times)
        steps.weight[self._blended] /= 2
        levels, start = np.array([moment.level for moment in self._shown]), self._shown[0].time
        lineup = Lineup(levels, start, self._interval, steps.weight, self._possible[-1])

        def strength(changes: np.ndarray, lamp: np.ndarray) -> float:
            return float((steps.weight * lamp) @ changes / (steps.weight @ lamp**2 + 1e-9))

        # Taking the shading out also takes out any earlier pattern that a recording holds.
        unshaded = steps.brightness - steps.shading
        glare = lineup.match(unshaded, self._possible)
        added = strength(unshaded, glare.lamp) if glare.chance <= _GLARE_RISK else 0.0

        for delays, risk in self._searches:
            shading = lineup.match(steps.shading, delays)
            reflected = strength(steps.shading, shading.lamp)
            whole = abs(strength(steps.brightness, shading.lamp))
            spoken = shading.lamp * self._spoken
            if (
                shading.chance <= risk
                # Auto-exposure answers glare by dimming the face, which is shading, but later.
                and reflected > skin.least_shading * max(whole, reflected + added)
                and reflected / skin.most_shading < whole
                and steps.detail_share(shading.lamp) >= skin.detail
                and (
                    not spoken.any() or strength(steps.shading, spoken) >= _SPEECH_SHARE * reflected
                )
            ):
                return Response(Liveness.LIVE, reflected, shading.delay, reflected / whole)

        if added > max(_PLAIN, _PLAIN_RATIO * strength(steps.shading, glare.lamp)):
            return Response(Liveness.SCREEN, added, glare.delay)
        return Response(Liveness.UNSEEN)

"""Who: whether an utterance shows one person's face. docs/method.md gives the reasons.

There are two ways through. The mouth's texture is enough if it matches strongly, as it does in the
light of enrolment. Otherwise the whole face must match, and show no sign of being a print.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from device.matching import descriptor
from device.matching.identity import Likeness, design_filter
from device.matching.overlay import Overlay
from device.matching.probe import Probe, View
from device.matching.profile import Profile
from device.matching.reductions import average
from device.matching.template import FaceTemplate, Look

# The mouth, in peak-to-sidelobe ratio (PSR).
MOUTH_THRESHOLD = 11.0  # where there is nothing else to go by
STRONG_MOUTH = 15.0  # enough by itself even where there is: beyond strangers, and nearly all prints
MIRROR_HANDICAP = 2.0
MOUTH_UNIT = 1.5  # a point of score

# The whole face, in similarity.
FACE_THRESHOLD = 0.857
FACE_FLOOR = 0.849  # what the enrolled looks must give, whatever a card or a learned look says
LEARNED_THRESHOLD = 0.89  # a learned look is recent, so more is asked of it
MOUTH_WEIGHT = 0.002  # similarity for each unit of PSR above a stranger's
STRANGER_PSR = 5.0
WORST_PICTURE_SLACK = 0.04
FACE_UNIT = 0.01

# Added for each factor of e in the roster's size, since a stranger has that many more faces to
# resemble. The mouth's keeps false accepts level. The face's only slows their growth: any more
# would shut owners out, and a stranger still needs the password of the one whom they resemble.
MOUTH_ROSTER_MARGIN = 0.6
FACE_ROSTER_MARGIN = 0.003

# Prints. The weights were fitted on 1,000 of them, as `benchmarks.faces --part fit` does it. The
# bias is 0.7 stricter than the fit.
LEAST_CHIN, CHIN_UNIT = 0.38, 0.05
MOST_EDGE, EDGE_UNIT = 0.30, 0.03
LEAST_STEADINESS, STEADINESS_UNIT = 0.7, 0.05
ONE_FACE_WEIGHTS = {
    "outputs": 30.8,
    "upper": -38.7,
    "lower": 24.7,
    "mouth": 0.76,
    "eyes": -0.27,
    "jaw": 5.3,
    "winding edge": -8.3,
    "upright edges": -3.7,
}
ONE_FACE_BIAS = -15.2

CONFIDENT = 0.5  # the least margin of a grant that the door learns from
KNOWN_LOOK = 0.93  # similarity above which there is nothing to learn


@dataclass(frozen=True, slots=True, eq=False)
class FaceMatch:
    user: str
    margins: dict[str, float]
    """By name, in points of score. Every one must reach 0."""
    view: View
    likeness: Likeness
    """The mouth's."""
    similarity: float | None = None
    """The whole face's, to the enrolled looks; None if only the mouth was compared."""
    evidence: dict[str, float] | None = None
    """What the margin "one face" weighs."""
    marginal: bool = False
    """It passes only because a card named the user."""

    @property
    def margin(self) -> float:
        margins = self.margins.values()
        least = math.nan if any(map(math.isnan, margins)) else float(min(margins))
        return least if math.isfinite(least) else -math.inf


class FaceGate:
    """For one utterance, among `crowd` users who might be its speaker."""

    def __init__(self, probe: Probe, descriptors: np.ndarray | None, crowd: int) -> None:
        self._probe = probe
        self._crowding = math.log(max(crowd, 1))
        self.descriptor: np.ndarray | None = None
        if descriptors is not None:
            rows = descriptor.normalised(np.vstack([average(descriptors), descriptors]))
            self.descriptor, self._each_picture = rows[0], rows[1:]

    def match(
        self, user: str, profile: Profile, overlay: Overlay | None = None, named: bool = False
    ) -> FaceMatch:
        if profile.face is None or self.descriptor is None:
            return self._by_mouth(user, profile.filter.values, MOUTH_THRESHOLD)
        look, similarity = self._nearest(profile.face)
        mouth = self._by_mouth(user, look.mouth, STRONG_MOUTH)
        fused = similarity + MOUTH_WEIGHT * (mouth.likeness.psr - STRANGER_PSR)
        mouth = replace(mouth, similarity=fused)
        if mouth.margin >= CONFIDENT:
            return mouth
        threshold = FACE_THRESHOLD + FACE_ROSTER_MARGIN * self._crowding
        if not fused >= FACE_FLOOR:
            face = replace(mouth, margins={"face": (fused - threshold) / FACE_UNIT})
            return face if mouth.margin < 0 else mouth
        ways = [mouth, self._by_face(mouth, look, fused - threshold)]
        if ways[-1].margin < CONFIDENT and overlay and overlay.anchor == profile.face.digest:
            learned, nearness = self._nearest(overlay.template)
            again = replace(self._by_mouth(user, learned.mouth, STRONG_MOUTH), similarity=fused)
            # The roster's margin is made up by how much more is asked of a learned look.
            ways.append(self._by_face(again, learned, nearness - LEARNED_THRESHOLD))
        best = max(ways, key=lambda way: way.margin)
        if best.margin < 0 and named:
            vouched = ways[1].margins | {"face": (fused - FACE_FLOOR) / FACE_UNIT}
            if min(vouched.values()) >= 0:
                return replace(ways[1], margins=vouched, marginal=True)
        return best if best.margin >= 0 else ways[1]

    def by_whole_face(self, user: str, template: FaceTemplate) -> FaceMatch:
        """The second way through by itself, at its most lenient: for fitting its weights."""
        look, similarity = self._nearest(template)
        mouth = self._by_mouth(user, look.mouth, STRONG_MOUTH)
        return self._by_face(mouth, look, similarity - FACE_FLOOR)

    def lesson(self, match: FaceMatch, profile: Profile, overlay: Overlay | None) -> Overlay | None:
        """The look of a granted face, if it is surely the user's and the door has none like it."""
        if profile.face is None or self.descriptor is None or match.similarity is None:
            return None
        if match.similarity < FACE_FLOOR or not (match.marginal or match.margin >= CONFIDENT):
            return None
        known = [profile.face, *([overlay.template] if overlay else [])]
        if max(self._nearest(template)[1] for template in known) >= KNOWN_LOOK:
            return None
        mouth = design_filter([match.view.registered(match.likeness.registration)])
        look = Look(self.descriptor, mouth, design_filter([match.view.eye_patches]))
        return Overlay(profile.face.digest, FaceTemplate.of([look]))

    def _nearest(self, template: FaceTemplate) -> tuple[Look, float]:
        assert self.descriptor is not None
        descriptors = template.descriptors.values
        worst = (descriptors @ self._each_picture.T).min(axis=1)
        similarities = np.minimum(descriptors @ self.descriptor, worst + WORST_PICTURE_SLACK)
        return template.looks[int(similarities.argmax())], float(similarities.max())

    def _by_mouth(self, user: str, filter_: np.ndarray, threshold: float) -> FaceMatch:
        threshold += MOUTH_ROSTER_MARGIN * self._crowding
        view = self._probe.plain
        likeness = view.mouth.likeness(filter_)
        psr = likeness.psr
        if psr < STRONG_MOUTH + MOUTH_ROSTER_MARGIN * self._crowding:
            mirrored = self._probe.mirrored.mouth.likeness(filter_)
            if mirrored.psr - MIRROR_HANDICAP > psr:
                view, likeness, psr = self._probe.mirrored, mirrored, mirrored.psr - MIRROR_HANDICAP
        return FaceMatch(user, {"mouth": (psr - threshold) / MOUTH_UNIT}, view, likeness)

    def _by_face(self, mouth: FaceMatch, look: Look, surplus: float) -> FaceMatch:
        """A print's upper half matches better than its lower half does; a face matches evenly."""
        assert self.descriptor is not None
        signs = self._probe.print_signs
        parts = {
            "outputs": descriptor.OUTPUTS,
            "upper": descriptor.UPPER,
            "lower": descriptor.LOWER,
        }
        evidence = {
            name: descriptor.similarity(self.descriptor, look.descriptor, part)
            for name, part in parts.items()
        } | {
            "mouth": mouth.likeness.psr,
            "eyes": mouth.view.eyes.likeness(look.eyes).psr,
            "jaw": min(max(signs.jaw, 0), 0.6),
            "winding edge": signs.winding_edge,
            "upright edges": signs.upright_edges,
        }
        weighed = sum(ONE_FACE_WEIGHTS[name] * value for name, value in evidence.items())
        margins = {
            "face": surplus / FACE_UNIT,
            "chin moves": (signs.chin - LEAST_CHIN) / CHIN_UNIT,
            "no edge": (MOST_EDGE - signs.straight_edge) / EDGE_UNIT,
            "one face": ONE_FACE_BIAS + weighed,
            "not swapped": (mouth.view.eyes.steadiness() - LEAST_STEADINESS) / STEADINESS_UNIT,
        }
        return replace(mouth, margins=margins, evidence=evidence)

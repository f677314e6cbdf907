"""Search a roster for the one person whose face and password both fit an utterance."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from device.matching.identity import Likeness
from device.matching.overlay import Overlay
from device.matching.password import PasswordMatch
from device.matching.patches import PATCH_SHAPE
from device.matching.probe import Describer, Probe
from device.matching.profile import Profile
from device.matching.verdict import Verdict
from device.vision.face_picture import FacePicture
from device.vision.utterance import Utterance

WHO_THRESHOLD = 11.0  # PSR
ROSTER_MARGIN = 0.6
WHO_UNIT = 1.5
SHORTLIST = 6


@dataclass(frozen=True, slots=True, eq=False)
class FaceMatch:
    user: str
    margins: dict[str, float]
    likeness: Likeness
    distance: float | None = None

    @property
    def margin(self) -> float:
        return min(self.margins.values())


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """One utterance against one profile. Margins are in points of score, and pass at 0."""

    face: FaceMatch
    password: PasswordMatch
    duress: bool = False
    """It is the duress password that fits."""

    @property
    def user(self) -> str:
        return self.face.user

    @property
    def margins(self) -> dict[str, float]:
        return self.face.margins | {"password": self.password.margin}

    @property
    def score(self) -> float:
        """The lesser gate's margin; where both fail, the sum of their shortfalls."""
        margins = np.array([self.face.margin, self.password.margin])
        score = float(margins.min() + np.minimum(margins.max(), 0))
        return score if math.isfinite(score) else -math.inf


class Matcher:
    def __init__(
        self,
        profiles: Mapping[str, Profile],
        network: Describer | None = None,
        overlays: Mapping[str, Overlay] | None = None,
    ) -> None:
        self.profiles = dict(profiles)
        self._network = network
        self._users = list(profiles)
        self._filters = np.empty((len(profiles), *PATCH_SHAPE), np.float32)
        for row, profile in zip(self._filters, profiles.values(), strict=True):
            row[:] = profile.filter.values

    def prepare(self, pictures: Iterable[FacePicture]) -> None:
        """Describe an attempt's pictures while it is still being spoken."""
        if self._network:
            for picture in pictures:
                self._network.describe(picture)

    def judge(self, utterance: Utterance, user: str | None = None) -> Verdict:
        return self.decide(Probe(utterance), user)

    def decide(self, probe: Probe, user: str | None = None) -> Verdict:
        comparisons = self.compare(probe, user)
        match comparisons:
            case []:
                return Verdict("nobody is enrolled")
            case [_, second, *_] if second.score >= 0:
                verdict = Verdict("two people fit", -second.score - 1e-6)
            case [best, *_] if best.score >= 0:
                verdict = Verdict(
                    "face and password match", best.score, best.user, duress=best.duress
                )
            case [best, *_] if best.face.margin >= 0:
                verdict = Verdict("wrong password", best.score, face_of=best.user)
            case _:
                verdict = Verdict("unknown face", comparisons[0].score)
        best = comparisons[0]
        return replace(verdict, face_score=best.face.margin, password_score=best.password.margin)

    def compare(self, probe: Probe, user: str | None = None) -> list[Comparison]:
        """With everyone whose face fits, or else with the nearest; the best score first."""
        faces = self._faces(probe, user)
        fitting = [face for face in faces if face.margin >= 0]
        comparisons = []
        for face in fitting or faces[:1]:
            profile = self.profiles[face.user]
            speech = probe.speech(face.likeness.registration) if fitting else probe.speech()
            password = profile.password.compare(speech)
            duress = profile.duress and profile.duress.compare(speech)
            if duress and duress.margin > password.margin:
                comparisons.append(Comparison(face, duress, True))
            else:
                comparisons.append(Comparison(face, password))
        return sorted(comparisons, key=lambda comparison: -comparison.score)

    def recognise(self, utterances: Iterable[Utterance]) -> str | None:
        """The user whose face is in these utterances, whatever they say."""
        for utterance in utterances:
            for face in self._faces(Probe(utterance), None)[:1]:
                if face.margin >= 0:
                    return face.user
        return None

    def _faces(self, probe: Probe, user: str | None) -> list[FaceMatch]:
        shortlist = [n for n, each in enumerate(self._users) if user in (None, each)]
        threshold = WHO_THRESHOLD + ROSTER_MARGIN * math.log(max(len(shortlist), 1))
        if len(shortlist) > SHORTLIST:
            glimpses = probe.texture.glimpse(self._filters.reshape(len(self._users), -1))
            shortlist = np.argsort(-glimpses)[:SHORTLIST].tolist()
        found = [(self._users[n], probe.texture.likeness(self._filters[n])) for n in shortlist]
        faces = [
            FaceMatch(id, {"mouth": (each.psr - threshold) / WHO_UNIT}, each) for id, each in found
        ]
        return sorted(faces, key=lambda face: -face.margin)

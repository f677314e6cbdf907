"""Search a roster for the one person whose face and password both fit an utterance."""

import math
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from device.matching.descriptor import Describer, normalised
from device.matching.face_gate import CONFIDENT, FaceGate, FaceMatch
from device.matching.overlay import Overlay
from device.matching.password import PasswordMatch
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.matching.shortlist import Shortlist
from device.matching.verdict import Verdict
from device.vision.face_picture import FacePicture
from device.vision.utterance import Utterance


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
        """Without a `network`, everyone is known by their mouth alone.

        `overlays` is read at each attempt, so it may grow as the door learns.
        """
        self.profiles = dict(profiles)
        self._network = network
        self._overlays = {} if overlays is None else overlays
        self._shortlist = Shortlist(self.profiles)
        self._familiar_in = weakref.WeakKeyDictionary[FacePicture, str | None]()

    def prepare(self, pictures: Sequence[FacePicture]) -> None:
        """Describe an attempt's pictures while it is still being spoken.

        The first is from before the speech, and only the briefest utterances need it.
        """
        if self._network and len(pictures) > 1 and not self._familiar(pictures[1]):
            self._network.describe(pictures[-1])

    def judge(self, utterance: Utterance, user: str | None = None) -> Verdict:
        """If a card has named a `user`, nobody else is tried."""
        return self.decide(Probe(utterance), user)

    def decide(self, probe: Probe, user: str | None = None) -> Verdict:
        gate, faces = self._faces(probe, user)
        comparisons = self._compare(faces)
        if not comparisons:
            return Verdict("nobody is enrolled" if user is None else "no face is enrolled")
        best, *others = comparisons
        if others and others[0].score >= 0:
            verdict = Verdict("two people fit", -others[0].score - 1e-6)
        elif best.score >= 0:
            verdict = Verdict(
                "face and password match",
                best.score,
                best.user,
                duress=best.duress,
                marginal=best.face.marginal,
                lesson=gate.lesson(
                    best.face, self.profiles[best.user], self._overlays.get(best.user)
                ),
            )
        elif best.face.margin >= 0:
            verdict = Verdict("wrong password", best.score, face_of=best.user)
        else:
            verdict = Verdict("unknown face", best.score)
        return replace(verdict, face_score=best.face.margin, password_score=best.password.margin)

    def compare(self, probe: Probe, user: str | None = None) -> list[Comparison]:
        """With everyone whose face fits, or else with the nearest; the best score first."""
        return self._compare(self._faces(probe, user)[1])

    def recognise(self, utterances: Iterable[Utterance]) -> str | None:
        """The user whose face is in these utterances, whatever they say."""
        for probe in map(Probe, utterances):
            for face in self._faces(probe, None)[1][:1]:
                if face.margin >= 0:
                    return face.user
        return None

    def _familiar(self, picture: FacePicture) -> str | None:
        assert self._network
        if picture not in self._familiar_in:
            face = normalised(self._network.describe(picture))
            self._familiar_in[picture] = self._shortlist.familiar(face)
        return self._familiar_in[picture]

    def _faces(self, probe: Probe, user: str | None) -> tuple[FaceGate, list[FaceMatch]]:
        """The faces of the likeliest users, the best first, and the gate that matched them."""
        crowd = len(self.profiles) if user is None else 1
        # A strong mouth passes by itself, so one picture will do to say whose filter to try.
        if self._network and len(probe.pictures) > 1:
            picture = probe.utterance.pictures[1]
            if (known := self._familiar(picture)) and user in (None, known):
                gate = FaceGate(probe, self._network.describe(picture)[None], crowd)
                users = [known] if user else self._shortlist.beside([known], probe)
                faces = self._match(gate, users, user)
                if faces[0].user == known and faces[0].margins.get("mouth", 0) >= CONFIDENT:
                    return gate, faces
        gate = FaceGate(probe, probe.descriptors(self._network), crowd)
        users = self._shortlist.of(probe, gate.descriptor) if user is None else [user]
        return gate, self._match(gate, users, user)

    def _match(self, gate: FaceGate, users: Sequence[str], user: str | None) -> list[FaceMatch]:
        faces = [
            gate.match(each, self.profiles[each], self._overlays.get(each), named=user is not None)
            for each in users
            if each in self.profiles
        ]
        return sorted(faces, key=lambda face: -face.margin)

    def _compare(self, faces: Sequence[FaceMatch]) -> list[Comparison]:
        comparisons = []
        for face in [face for face in faces if face.margin >= 0] or faces[:1]:
            profile, speech = self.profiles[face.user], face.view.speech(face.likeness.registration)
            # Both are always scored, so that the time taken does not tell which was said.
            usual = profile.password.compare(speech)
            duress = profile.duress.compare(speech) if profile.duress else None
            if duress and duress.margin > usual.margin:
                comparisons.append(Comparison(face, duress, duress=True))
            else:
                comparisons.append(Comparison(face, usual))
        return sorted(comparisons, key=lambda comparison: -comparison.score)

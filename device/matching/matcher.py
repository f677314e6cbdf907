"""Search a roster for the one person whose face and password both fit an utterance."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from device.matching.ensemble import fit, stretches
from device.matching.identity import Likeness, MouthTexture
from device.matching.patches import PATCH_SHAPE
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.matching.verdict import Verdict
from device.vision.utterance import Utterance

WHO_THRESHOLD = 11.0  # PSR
# Strangers' ratios thin out by a factor of e over about this much, so adding it for each factor of
# e in the roster's size keeps false accepts per attempt level.
ROSTER_MARGIN = 0.6
# A point of score, in each gate's own units.
WHO_UNIT = 1.5
WHAT_UNIT = 0.05
EDITED = -0.1  # the best that the right sounds can score, out of order or broken off
SHORTLIST = 6


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """One utterance against one profile. Margins are in points of score, and pass at 0."""

    user: str
    likeness: Likeness
    who: float
    what: np.ndarray
    """(states,): the margin of the stretch about each state."""
    frames: np.ndarray
    """(states,): the frame of the utterance on which each state fell."""
    edited: bool
    """It is too like the password reordered or broken off, so `what` is held to EDITED."""

    @property
    def score(self) -> float:
        """The lesser margin; where both gates fail, the sum of their shortfalls."""
        margins = np.array([self.who, self.what.min()])
        score = float(margins.min() + np.minimum(margins.max(), 0))
        return score if math.isfinite(score) else -math.inf


class Matcher:
    def __init__(self, profiles: Mapping[str, Profile]) -> None:
        self.profiles = dict(profiles)
        self.who_threshold = WHO_THRESHOLD + ROSTER_MARGIN * math.log(max(len(profiles), 1))
        self._users = list(profiles)
        self._filters = np.empty((len(profiles), *PATCH_SHAPE), np.float32)
        for row, profile in zip(self._filters, profiles.values(), strict=True):
            row[:] = profile.filter.values

    def judge(self, utterance: Utterance) -> Verdict:
        return self.decide(Probe(utterance))

    def decide(self, study: Probe) -> Verdict:
        match self.compare(study):
            case []:
                return Verdict("nobody is enrolled")
            case [_, second, *_] if second.score >= 0:
                return Verdict("two people fit", -second.score - 1e-6)
            case [best, *_] if best.score >= 0:
                return Verdict("face and password match", best.score, user=best.user)
            case [best, *_] if best.who >= 0:
                return Verdict("wrong password", best.score, face_of=best.user)
            case comparisons:
                return Verdict("unknown face", comparisons[0].score)

    def compare(self, study: Probe) -> list[Comparison]:
        """With everyone whose face fits, or else with the nearest; the best score first."""
        likenesses = self._likenesses(study.portrait)
        fitting = [each for each in likenesses if each[1].psr >= self.who_threshold]
        comparisons = []
        for user, likeness in fitting or likenesses[:1]:
            profile = self.profiles[user]
            # A face that does not fit has no peak to be registered by.
            features, frames = (
                study.features(likeness.registration) if fitting else study.features()
            )
            found = fit(profile.ensemble, features)
            who = (likeness.psr - self.who_threshold) / WHO_UNIT
            what = (stretches(found.states, profile.expected) - profile.threshold) / WHAT_UNIT
            edited = not (found.leads >= profile.leads).all()
            if edited:
                what = np.minimum(what, EDITED)
            fell = np.interp(found.places, np.linspace(0, 1, len(frames)), frames)
            comparisons.append(Comparison(user, likeness, who, what, fell, edited))
        return sorted(comparisons, key=lambda comparison: -comparison.score)

    def recognise(self, utterances: Iterable[Utterance]) -> str | None:
        """The user whose face is in these utterances, whatever they say."""
        for utterance in utterances:
            for user, likeness in self._likenesses(Probe(utterance).portrait)[:1]:
                if likeness.psr >= self.who_threshold:
                    return user
        return None

    def _likenesses(self, portrait: MouthTexture) -> list[tuple[str, Likeness]]:
        """Of the likeliest few users, the best first."""
        shortlist: Iterable[int] = range(len(self._users))
        if len(self._users) > SHORTLIST:
            glimpses = portrait.glimpse(self._filters.reshape(len(self._users), -1))
            shortlist = np.argsort(-glimpses)[:SHORTLIST].tolist()
        found = [(self._users[each], portrait.likeness(self._filters[each])) for each in shortlist]
        return sorted(found, key=lambda each: -each[1].psr)

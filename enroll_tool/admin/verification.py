"""Say whether a clip would be granted, and why. Lockout, hours and the lamp play no part."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from device.matching.matcher import Comparison, Matcher
from device.matching.probe import Probe
from device.matching.verdict import Verdict
from device.sim.clips import ClipError
from device.vision.utterance import Utterance
from enroll_tool import advice
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import Recording, judge, record_clip
from enroll_tool.site import profiles
from enroll_tool.site.site import Site


@dataclass(frozen=True)
class Verification:
    decision: str
    """One of "grant", "deny" and "error"."""
    reason: str
    sentence: str
    """What happened and what to do about it, in plain words."""
    user: str | None = None
    """The name of the user who is granted."""
    score: float | None = None
    picture: bytes | None = None
    """A PNG of why, if asked for. It shows the mouth, so keep it private."""


class Verifier:
    """Tries clips against the whole site, or against the one user who is named."""

    def __init__(self, site: Site, user: str | None = None) -> None:
        self._matcher = profiles.matcher(site, None if user is None else [site.user(user)])
        self._names = {id: each.name for id, each in site.users.items()}

    def verify_clip(self, clip: Path, explain: bool = False) -> Verification:
        try:
            recording = record_clip(clip, ensure_models())
        except ClipError as error:
            return Verification("error", str(error), f"The clip cannot be used: {error}.")
        return self.verify(recording, explain)

    def verify(self, recording: Recording, explain: bool = False) -> Verification:
        verdict = judge(self._matcher, recording)
        needed = explain or verdict.reason == "unknown face"
        best = nearest(self._matcher, recording.utterances) if needed else None
        sentence, picture = self._sentence(verdict, best[1] if best else None), None
        if explain:
            from enroll_tool.explanation import draw  # matplotlib is slow to load

            picture = draw(sentence, verdict.granted, best, recording.offset, self._names)
        return Verification(
            "grant" if verdict.granted else "deny",
            verdict.reason,
            sentence,
            self._names.get(verdict.user or ""),
            verdict.score if verdict.score is not None and math.isfinite(verdict.score) else None,
            picture,
        )

    def _sentence(self, verdict: Verdict, comparison: Comparison | None) -> str:
        if verdict.user:
            which = "duress password" if verdict.duress else "password"
            return f"Granted: this is {self._names[verdict.user]}'s face and {which}."
        reason = reason_for(verdict, comparison)
        return f"Denied because {advice.cause(reason)}. {advice.remedy(reason)}"


def nearest(
    matcher: Matcher, utterances: Iterable[Utterance]
) -> tuple[Utterance, Comparison] | None:
    """The utterance that scores best against anyone, and that comparison."""
    tried = (
        (utterance, comparison)
        for utterance in utterances
        for comparison in matcher.compare(Probe(utterance))
    )
    return max(tried, key=lambda each: each[1].score, default=None)


def reason_for(verdict: Verdict, comparison: Comparison | None) -> str:
    """The verdict's reason, or a finer one for which there is advice."""
    if verdict.reason == "unknown face" and comparison and comparison.margins.get("face", -1) >= 0:
        return advice.LIKE_A_PRINT
    return verdict.reason

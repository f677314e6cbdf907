"""The default method: the door's own enrolment, stored profile and matcher, and nothing else."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from device.matching.matcher import Matcher
from device.matching.profile import Profile
from device.matching.verdict import Verdict
from device.vision.utterance import Utterance
from enroll_tool.evaluation.cache import JUDGING
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.method import split_failures
from enroll_tool.evaluation.protocol import Account, Outcome, Presentation, Trial
from enroll_tool.evaluation.workers import Workers
from enroll_tool.recording import judge_by_each
from enroll_tool.training.enrolment import EnrolmentError, enrol

_PROFILE, _REFUSAL = b"P", b"R"  # what a cached enrolment begins with


class Product:
    note = (
        "Each account is trained on its own takes and decoys and told its number of words. "
        "Decisions are the door's, with a roster of one."
    )

    def acquire(self, footage: Footage, probe: Presentation) -> str | None:
        recording = footage.recording(probe)
        return None if recording.utterances else str(recording.problem)

    def enrol(self, footage: Footage, accounts: Sequence[Account], workers: Workers) -> "Profiles":
        results = workers.map("Enrolling", partial(_enrol, footage), accounts)
        return Profiles(footage, *split_failures(accounts, results))


@dataclass(frozen=True)
class Profiles:
    footage: Footage
    profiles: Mapping[Account, bytes]
    failures: Mapping[Account, str]

    def matcher(self, roster: Sequence[Account]) -> Matcher:
        """Its user IDs are the people's names."""
        profiles = {each.person: Profile.from_bytes(self.profiles[each]) for each in roster}
        return Matcher(profiles, self.footage.network)

    def score(
        self, probes: Sequence[Presentation], accounts: Sequence[Account]
    ) -> list[list[Outcome]]:
        matchers = [self.matcher([account]) for account in accounts]
        recordings = map(self.footage.recording, probes)
        return [list(map(_outcome, judge_by_each(matchers, each))) for each in recordings]

    def findings(self, trials: Sequence[Trial]) -> dict[str, float]:
        return {}


def _enrol(footage: Footage, account: Account) -> bytes | str:
    """The profile as a door receives it, or why there is none."""

    def parse(data: bytes) -> bytes | str:
        return data[1:] if data.startswith(_PROFILE) else data[1:].decode()

    def make() -> bytes:
        try:
            return _PROFILE + _train(footage, account).to_bytes()
        except EnrolmentError as error:
            return _REFUSAL + str(error).encode()

    clips = (*account.takes, *account.added, *account.decoys)
    described = [(clip.name, clip.role, clip.view) for clip in clips]
    settings = (described, account.words, footage.network is not None)
    paths = [clip.path for clip in clips]
    return footage.cache.fetch((__name__, *JUDGING), paths, settings, make, parse)


def _train(footage: Footage, account: Account) -> Profile:
    def utterances(clips: Sequence[Clip]) -> dict[str, Utterance]:
        return {
            clip.name: take
            for clip in clips
            if (take := footage.recording(Presentation(clip)).take)
        }

    train = partial(enrol, words=account.words, network=footage.network)
    first = train(utterances(account.takes), utterances(account.decoys))
    if added := utterances(account.added):
        with contextlib.suppress(EnrolmentError):
            second = train(first.takes | added, first.decoys, stored=[*first.takes, *first.decoys])
            if 2 * len(first.takes.keys() & second.takes) > len(first.takes):
                return second.profile
    return first.profile  # `--add` refuses takes that do not fit, or that outvote the old ones


def _outcome(verdict: Verdict) -> Outcome:
    if verdict.score is None:
        return Outcome(verdict.reason)
    return Outcome(verdict.reason, verdict.score, verdict.granted, face_score=verdict.face_score)

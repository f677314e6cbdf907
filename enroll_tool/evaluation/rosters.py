"""What a door with many users does, by the real matcher on real rosters."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.product import Profiles
from enroll_tool.evaluation.protocol import Account, Case, Presentation, Trial
from enroll_tool.evaluation.workers import Workers
from enroll_tool.recording import judge

SIZES = (1, 5, 25)


@dataclass(frozen=True, slots=True)
class Attempt:
    roster_size: int
    clip: Clip
    is_member: bool
    """A user with the right password, as against a stranger."""
    wrong: bool


def try_rosters(
    enrolled: Profiles, accounts: Sequence[Account], trials: Sequence[Trial], workers: Workers
) -> list[Attempt]:
    """The protocol's trials are the rosters of one already."""
    single = [
        Attempt(1, trial.probe.clip, trial.case is Case.GENUINE, trial.wrong)
        for trial in trials
        if trial.case not in (Case.A, Case.NEAR)
    ]
    tests = list(dict.fromkeys(trial.probe.clip for trial in trials))
    people = list(dict.fromkeys(clip.person for clip in tests))
    work = partial(_attempts_of, enrolled, accounts, tests)
    return list(itertools.chain(single, *workers.map("Trying rosters", work, people)))


def _attempts_of(
    enrolled: Profiles, accounts: Sequence[Account], tests: Sequence[Clip], person: str
) -> list[Attempt]:
    """The person as a stranger to rosters that share no member, and as a member of one.

    Nobody is on a roster twice: two accounts with one face would deny each other and flatter us.
    """
    shuffled = random.Random(person).sample(list(enrolled.profiles), len(enrolled.profiles))
    others = list({each.person: each for each in shuffled if each.person != person}.values())
    own = [clip for clip in tests if clip.person == person]

    def granted(roster: Sequence[Account], clips: Sequence[Clip]) -> dict[Clip, str | None]:
        if roster[0] not in enrolled.profiles:  # someone who failed to enrol is refused
            return dict.fromkeys(clips)
        matcher = enrolled.matcher(roster)
        return {
            clip: judge(matcher, enrolled.footage.recording(Presentation(clip))).user
            for clip in clips
        }

    attempts = []
    for size in SIZES[1:]:
        for first in range(0, len(others) - size + 1, size):
            users = granted(others[first : first + size], own)
            attempts += [
                Attempt(size, clip, False, user is not None) for clip, user in users.items()
            ]
        for account in accounts:
            if account.person == person and len(others) >= size - 1:
                genuine = [clip for clip in own if account.case_of(clip) is Case.GENUINE]
                users = granted([account, *others[: size - 1]], genuine)
                attempts += [
                    Attempt(size, clip, True, user != person) for clip, user in users.items()
                ]
    return attempts

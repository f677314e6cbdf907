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
from enroll_tool.recording import judge_by_each

SIZES = (1, 5, 25)


@dataclass(frozen=True, slots=True)
class RosterTrial:
    roster_size: int
    clip: Clip
    is_member: bool
    """A user with the right password, as against a stranger."""
    wrong: bool


def try_rosters(
    enrolled: Profiles, accounts: Sequence[Account], trials: Sequence[Trial], workers: Workers
) -> list[RosterTrial]:
    """The protocol's trials are the rosters of one already."""
    single = [
        RosterTrial(1, trial.probe.clip, trial.case is Case.GENUINE, trial.wrong)
        for trial in trials
        if trial.case not in (Case.A, Case.NEAR)
    ]
    tests = list(dict.fromkeys(trial.probe.clip for trial in trials))
    people = list(dict.fromkeys(clip.person for clip in tests))
    work = partial(_attempts_of, enrolled, accounts, tests)
    return list(itertools.chain(single, *workers.map("Trying rosters", work, people)))


def _attempts_of(
    enrolled: Profiles, accounts: Sequence[Account], tests: Sequence[Clip], person: str
) -> list[RosterTrial]:
    """The person as a stranger to rosters that share no member, and as a member of one.

    Nobody is on a roster twice: two accounts with one face would deny each other and flatter us.
    """
    shuffled = random.Random(person).sample(list(enrolled.profiles), len(enrolled.profiles))
    others = list({each.person: each for each in shuffled if each.person != person}.values())
    as_stranger = [
        others[first : first + size]
        for size in SIZES[1:]
        for first in range(0, len(others) - size + 1, size)
    ]
    as_member = [
        [account, *others[: size - 1]]
        for size in SIZES[1:]
        for account in accounts
        if account.person == person and len(others) >= size - 1
    ]
    rosters = as_stranger + as_member
    matchers = [
        enrolled.matcher([each for each in roster if each in enrolled.profiles])
        for roster in rosters
    ]

    attempts = []
    for clip in (clip for clip in tests if clip.person == person):
        tried = [
            number
            for number, roster in enumerate(rosters)
            if roster[0].person != person or roster[0].case_of(clip) is Case.GENUINE
        ]
        if not tried:
            continue
        recording = enrolled.footage.recording(Presentation(clip))
        verdicts = judge_by_each([matchers[number] for number in tried], recording)
        for number, verdict in zip(tried, verdicts, strict=True):
            is_member = rosters[number][0].person == person
            wrong = verdict.user != (person if is_member else None)
            attempts.append(RosterTrial(len(rosters[number]), clip, is_member, wrong))
    return attempts

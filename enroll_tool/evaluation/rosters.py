"""What a door with many users does, by the real matcher on real rosters."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.product import Profiles
from enroll_tool.evaluation.protocol import Account, Case, Probe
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
    enrolled: Profiles, accounts: Sequence[Account], tests: Sequence[Clip], workers: Workers
) -> list[Attempt]:
    people = list(dict.fromkeys(clip.person for clip in tests))
    work = partial(_attempts_of, enrolled, accounts, tests)
    return [each for attempts in workers.map("Trying rosters", work, people) for each in attempts]


def _attempts_of(
    enrolled: Profiles, accounts: Sequence[Account], tests: Sequence[Clip], person: str
) -> list[Attempt]:
    """The person as a stranger to rosters that share no member, and as a member of one.

    Nobody is on a roster twice: two accounts with one face would deny each other and flatter us.
    """
    shuffled = random.Random(person).sample(list(enrolled.profiles), len(enrolled.profiles))
    others = list({each.person: each for each in shuffled if each.person != person}.values())
    own = [clip for clip in tests if clip.person == person]
    recordings = {clip: enrolled.footage.recording(Probe(clip)) for clip in own}
    attempts = []
    for size in SIZES:
        for first in range(0, len(others) - size + 1, size):
            matcher = enrolled.matcher(others[first : first + size])
            for clip in own:
                granted = judge(matcher, recordings[clip]).granted
                attempts.append(Attempt(size, clip, False, granted))
        for account in accounts:
            if account.person != person or len(others) < size - 1:
                continue
            # Someone who could not be enrolled is refused, and counted.
            roster = [account, *others[: size - 1]] if account in enrolled.profiles else []
            matcher = enrolled.matcher(roster)
            for clip in own:
                if account.case_of(clip) is Case.GENUINE:
                    refused = not roster or judge(matcher, recordings[clip]).user != person
                    attempts.append(Attempt(size, clip, True, refused))
    return attempts

"""What slows down guessing: a wait for the whole door, and a suspension for each face."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

FREE_FAILURES = 5
FIRST_WAIT = 30.0
LONGEST_WAIT = 300.0
SUSPEND_AFTER = 50
_VERSION = 1


@dataclass(slots=True)
class Lockout:
    """Only counts are kept, never times, so no clock can shorten a wait."""

    failures: int = 0
    """Denials since the last grant."""
    wrong: dict[str, int] = field(default_factory=dict)
    """For each user, wrong passwords in a row with their face."""
    pardons: dict[str, int] = field(default_factory=dict)
    """For each user, the last `Rules.resumptions` seen."""

    @property
    def wait(self) -> float:
        """The seconds that are owed after a failure, and again in full after a restart."""
        if self.failures < FREE_FAILURES:
            return 0.0
        return min(FIRST_WAIT * 2 ** min(self.failures - FREE_FAILURES, 16), LONGEST_WAIT)

    def fail(self, face_of: str | None) -> None:
        self.failures += 1
        if face_of is not None:
            self.wrong[face_of] = self.wrong.get(face_of, 0) + 1

    def succeed(self, user: str) -> None:
        self.failures = 0
        self.wrong.pop(user, None)

    def assume_the_worst(self) -> None:
        """For when the last run's failures may not have been saved."""
        self.failures = max(self.failures, FREE_FAILURES)

    def suspends(self, user: str) -> bool:
        return self.wrong.get(user, 0) >= SUSPEND_AFTER

    def follow_roster(self, pardons: Mapping[str, int], removed: Collection[str]) -> None:
        """Forget removed users, and the wrong passwords of those with a new pardon."""
        for user, pardon in pardons.items():
            if pardon != self.pardons.get(user, 0):
                self.pardons[user] = pardon
                self.wrong.pop(user, None)
        for user in removed:
            self.pardons.pop(user, None)
            self.wrong.pop(user, None)

    def to_bytes(self) -> bytes:
        counts = {"failures": self.failures, "wrong": self.wrong, "pardons": self.pardons}
        return json.dumps({"version": _VERSION, **counts}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Lockout":
        match json.loads(content):
            case {
                "version": version,
                "failures": int(failures),
                "wrong": dict(wrong),
                "pardons": dict(pardons),
            } if version == _VERSION and all(
                type(count) is int and count >= 0
                for count in (failures, *wrong.values(), *pardons.values())
            ):
                return cls(failures, wrong, pardons)
        raise ValueError("not lockout counts that this version knows")

"""A card has named someone, who has a few seconds to add their password or their code."""

from dataclasses import dataclass, field

from device.access.credentials import MAX_CODE_DIGITS, CodeHash

CLAIM_SECONDS = 8.0  # in which to begin speaking, or to press the next key
LONGEST_CLAIM = 30.0


@dataclass(frozen=True, slots=True)
class TypedCode:
    user: str
    digits: str = field(repr=False)
    expected: CodeHash | None

    def check(self) -> bool:
        """Slow, as `CodeHash.matches` is."""
        return self.expected is not None and self.expected.matches(self.digits)


class Claim:
    def __init__(self, user: str, by_keypad: bool, now: float) -> None:
        self.user, self.by_keypad = user, by_keypad
        self.expires = now + CLAIM_SECONDS
        self._latest = now + LONGEST_CLAIM
        self._digits = ""

    def prolong(self, now: float) -> None:
        self.expires = min(now + CLAIM_SECONDS, self._latest)

    def press(self, now: float, key: str) -> str | None:
        """The digits, once `#` ends them. `*` starts again."""
        self.prolong(now)
        if key == "#":
            return self._digits or None
        # One too many is kept, so that a longer entry cannot pass as its start.
        self._digits = "" if key == "*" else (self._digits + key)[: MAX_CODE_DIGITS + 1]
        return None

"""What a person may bring besides their face: a card, and a code for the keypad."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass, field
from enum import StrEnum

from device.errors import LipgateError

MAX_FACILITY = 2**16 - 1
MAX_CARD_NUMBER = 2**19 - 1
MIN_CODE_DIGITS, MAX_CODE_DIGITS = 4, 12
_FOB_DIGITS = 8


class CredentialError(LipgateError):
    pass


class EntryMethod(StrEnum):
    LIPS = "lips"
    """With a card first, where the door's mode asks for one."""
    CARD_AND_CODE = "card-and-code"
    CARD = "card"


@dataclass(frozen=True, slots=True)
class Card:
    facility: int | None
    """None for a card that was enrolled by its printed number, and so matches any facility."""
    number: int

    def __post_init__(self) -> None:
        if not 0 <= (self.facility or 0) <= MAX_FACILITY:
            raise CredentialError(f"a card's facility code is 0 to {MAX_FACILITY}")
        if not 0 <= self.number <= MAX_CARD_NUMBER:
            raise CredentialError(f"a card's number is 0 to {MAX_CARD_NUMBER}")
        if not (self.facility or self.number):
            raise CredentialError("a card of all zeros is what a faulty reader sends")

    @classmethod
    def parse(cls, text: str) -> "Card":
        """`123:45678`, `45678`, or a fob's long number, which holds both: `0008106606`."""
        match = re.fullmatch(r"(?:([0-9]{1,5}) *[-:,/ ] *)?([0-9]{1,10})", text.strip())
        if not match:
            raise CredentialError(
                f"cannot read {text[:40]!r} as a card; write its facility code and number, "
                "like 123:45678, or the number alone"
            )
        number = int(match[2])
        if match[1]:
            return cls(int(match[1]), number)
        if len(match[2]) >= _FOB_DIGITS or number > MAX_CARD_NUMBER:
            return cls(*divmod(number, 2**16))
        return cls(None, number)

    def overlaps(self, other: "Card") -> bool:
        """Whether one real card could be taken for both."""
        facilities = {self.facility, other.facility}
        return self.number == other.number and (None in facilities or len(facilities) == 1)

    def __str__(self) -> str:
        return str(self.number) if self.facility is None else f"{self.facility}:{self.number}"


@dataclass(frozen=True, slots=True)
class CodeHash:
    """A keypad code, salted and hashed. So few digits yield to a search: keep even this private."""

    salt: str = field(repr=False)
    digest: str = field(repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{32} [0-9a-f]{64}", f"{self.salt} {self.digest}"):
            raise CredentialError("a keypad code's hash is damaged")

    @classmethod
    def of(cls, code: str) -> "CodeHash":
        if not re.fullmatch(f"[0-9]{{{MIN_CODE_DIGITS},{MAX_CODE_DIGITS}}}", code):
            raise CredentialError(f"a keypad code is {MIN_CODE_DIGITS} to {MAX_CODE_DIGITS} digits")
        salt = secrets.token_hex(16)
        return cls(salt, _scrypt(code, salt))

    def matches(self, code: str) -> bool:
        """Slow on purpose, so never call it where the door's timers would wait."""
        return hmac.compare_digest(_scrypt(code, self.salt), self.digest)


def _scrypt(code: str, salt: str) -> str:
    return hashlib.scrypt(
        code.encode(), salt=bytes.fromhex(salt), n=2**12, r=8, p=1, dklen=32
    ).hex()

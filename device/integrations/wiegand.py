"""Card numbers as the bit strings that access panels expect."""

from dataclasses import dataclass

from device.errors import LipgateError
from device.hardware.wiegand import NUMBER_BITS, with_parity


class CardError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Format:
    """Even parity, facility code, card number, odd parity."""

    facility_bits: int
    number_bits: int

    @property
    def bits(self) -> int:
        return self.facility_bits + self.number_bits + 2

    @property
    def max_facility(self) -> int:
        return 2**self.facility_bits - 1

    def encode(self, facility: int, number: int) -> bytes:
        """First bit foremost, padded with zeros at the end."""
        if not 0 <= number < 2**self.number_bits:  # cut short, it would be someone else's card
            raise CardError(f"card {number} does not fit the {self.bits}-bit format")
        data = f"{facility:0{self.facility_bits}b}{number:0{self.number_bits}b}"
        padded = with_parity(data) + "0" * (-self.bits % 8)
        return int(padded, 2).to_bytes(len(padded) // 8)


FORMATS = {bits: Format(bits - 2 - number, number) for bits, number in NUMBER_BITS.items()}

"""What the light and the buzzer tell a person, as rhythms that either can carry alone."""

import functools
from enum import Enum

BEAT = 1 / 6  # seconds, so nothing flashes more than three times a second


class Signal(Enum):
    """A rhythm, `#` for on and `.` for off. What follows a `|` repeats."""

    IDLE = "|."
    READY = "#|.", "|#"
    CLOSER = "......|#.#............."  # late, so as not to call out to passers-by
    GRANTED = "######|.", "|.#"
    DENIED = "..###.###.."
    WAIT = "..###.#....|.........###.#...."
    CARD = "|#.#.###..........."
    CODE = "###.#.#|.", "|###.#.#....."
    FAULT = "|#.#.#" + "." * 25
    LAMP_FAULT = "..#.###.#.."
    ALARM = "|#####."
    RECORDING = "|#.###......."
    DONE = "..#.#.#.#.."
    FAILED = "..###.###.###.."

    def __init__(self, sound: str, light: str | None = None) -> None:
        self.sound, self.light = sound, light or sound

    @property
    def seconds(self) -> float:
        """How long the part that does not repeat lasts."""
        return len(self.sound.partition("|")[0]) * BEAT

    def levels(self, elapsed: float) -> tuple[bool, bool]:
        """Whether the light and the buzzer are on, this many seconds into the signal."""
        return _levels(self.light, self.sound, int(elapsed / BEAT))


@functools.lru_cache(maxsize=1)  # asked on every tick, and the same for a whole beat
def _levels(light: str, sound: str, beat: int) -> tuple[bool, bool]:
    return _on(light, beat), _on(sound, beat)


def _on(rhythm: str, beat: int) -> bool:
    once, _, repeated = rhythm.partition("|")
    if beat < len(once):
        return once[beat] == "#"
    return bool(repeated) and repeated[(beat - len(once)) % len(repeated)] == "#"

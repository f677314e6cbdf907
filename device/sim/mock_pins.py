"""gpiozero's mock pins, wired as a door at rest, which keep whole histories."""

import time
from collections.abc import Callable

from gpiozero.pins import PinInfo
from gpiozero.pins.mock import MockFactory, MockPWMPin

from device.hardware.pins import ACTIVE_WHEN_OPEN
from device.hardware.settings import INPUTS, PinSettings

History = list[tuple[float, float]]
"""(time, level) from when an output is claimed, and at each change."""


class _Pin(MockPWMPin):
    def __init__(self, board: "MockPins", info: PinInfo) -> None:
        self._board, self._role = board, board.roles[info.name]
        self._is_switch, self._active_when_open = (
            self._role in INPUTS,
            self._role in ACTIVE_WHEN_OPEN,
        )
        super().__init__(board, info)

    @property
    def state(self) -> float:
        if self._is_switch:  # to ground, against the pull-up
            return self._board.is_active(self._role) == self._active_when_open
        return self._state

    @state.setter
    def state(self, value: float) -> None:
        self._state = int(value * 100) / 100  # lgpio's backend keeps whole per cents
        self._board.record(self._role, self._state)

    def close(self) -> None:
        super().close()
        self._board.release(self._role)


class MockPins(MockFactory):
    """In memory, on any clock. Add an input's name to `active` to work its switch."""

    def __init__(self, settings: PinSettings, now: Callable[[], float]) -> None:
        super().__init__(pin_class=_Pin)
        self.roles = {f"GPIO{number}": name for name, number in settings.wired.items()}
        self.active: set[str] = set()
        self.histories: dict[str, History] = {}
        self._levels: dict[str, float] = {}
        self._now = now

    def level(self, name: str) -> float:
        return self._levels.get(name, 0.0)

    def is_active(self, name: str) -> bool:
        return name in self.active

    def record(self, name: str, level: float) -> None:
        if level != self._levels.get(name):
            self._levels[name] = level
            self._keep(name, self._now(), level)

    def release(self, name: str) -> None:
        """Another process may drive it next."""
        self._levels.pop(name, None)

    def _keep(self, name: str, when: float, level: float) -> None:
        self.histories.setdefault(name, []).append((when, level))


class FolderPins(MockPins):
    """For a daemon that is driven from outside, through `mock_folder`.

    An input is active while a file of its name exists. Each output appends to the file of its name.
    """

    def __init__(self, settings: PinSettings) -> None:
        super().__init__(settings, time.monotonic)
        self._folder = settings.mock_folder
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)

    def is_active(self, name: str) -> bool:
        return self._folder is not None and (self._folder / name).exists()

    def _keep(self, name: str, when: float, level: float) -> None:
        if self._folder:
            with (self._folder / name).open("a") as file:
                file.write(f"{when:.3f} {level:g}\n")

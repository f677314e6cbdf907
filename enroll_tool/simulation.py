"""Visitors at a virtual door: clips through a mock camera, and cards and codes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from device.access.credentials import Card
from device.access.events import Event, Kind
from device.access.roster import Roster
from device.config import Config
from device.runtime.virtual_door import VirtualDoor
from device.sim.mock_camera import MockCamera
from device.vision.frame import Frame
from device.vision.phase import Problem

OPEN_TO_ALL = "the door is open to all"
_IDLE_FRAME_SECONDS = 0.2
_KEY_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class Happening:
    t: float
    event: Event
    clip: str | None


class Simulation(VirtualDoor):
    """A new door. `start` is the Unix time at which it comes to life; by default, now."""

    def __init__(
        self,
        roster: Roster,
        models: Path,
        config: Config | None = None,
        seed: int | None = None,
        start: float | None = None,
    ) -> None:
        self.events: list[Happening] = []
        """All but `no-attempt`, which the door logs at a limited rate and `visit` always gives."""
        self._clip: str | None = None
        super().__init__(roster, models, self._hear, config, seed, start)
        self.camera = MockCamera(self.loop.ready, self.pins, seed or 0)

    def visit(
        self,
        label: str,
        clip: Iterable[Frame] | None,
        screen: bool = False,
        card: Card | None = None,
        code: str | None = None,
    ) -> str:
        """Play one visitor, who waits out any lockout, and go on until the door has relocked.

        Returns what last stood between them and an answer, which explains a lack of events.
        """
        self._clip = None
        while waits := self.controller.status().waits:
            self.show(self.camera.nobody(max(*waits.values(), _IDLE_FRAME_SECONDS)))
        self._settle()
        self._clip = label
        held_open = self.controller.status().held_open
        try:
            if card:
                self._present(card, code)
            if clip is not None:
                cause = self._play(clip, screen)
                return OPEN_TO_ALL if held_open else cause
            return "a card, but no code" if self.controller.busy else "a card, but no password"
        finally:
            self.show(self.camera.nobody())
            while (status := self.controller.status()).unlocked and not status.held_open:
                self.show(self.camera.nobody(_IDLE_FRAME_SECONDS))

    def _settle(self) -> None:
        while self.controller.busy and not self.controller.status().held_open:
            self.show(self.camera.nobody(_IDLE_FRAME_SECONDS))

    def _present(self, card: Card, code: str | None) -> None:
        self.controller.card(card)
        for key in f"{code}#" if code else "":
            self.show(self.camera.nobody(_KEY_SECONDS))
            self.controller.key(key)

    def _play(self, clip: Iterable[Frame], screen: bool) -> str:
        problem: str = Problem.NO_FACE
        ending, obstacle = None, self.controller.obstacle
        for frame in self.camera.visitor(clip, screen):
            self.show(frame)
            reading = self.loop.reading
            ending = reading.verdict.reason if reading.verdict else reading.aborted or ending
            if reading.sighting:
                problem = reading.problem or obstacle or Problem.NO_MOTION
        return str(ending or problem)

    def _hear(self, event: Event) -> None:
        if event.kind is not Kind.NO_ATTEMPT:
            self.events.append(Happening(self.clock.now, event, self._clip))

"""Joins the door's state machine to its pins, its clock, its roster and the reader."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Protocol

from device.access.door import Door, DoorSettings
from device.access.events import Event, Kind
from device.access.lockout import Lockout
from device.access.roster import Member, Roster, zone_named
from device.access.signals import Signal
from device.hardware.pins import Pins
from device.hardware.relay import Relay
from device.matching.verdict import Verdict
from device.vision.phase import Phase

if TYPE_CHECKING:  # these take a while to import, and the exit button does not wait for them
    from device.integrations.osdp_reader import OsdpReader
    from device.matching.matcher import Matcher
    from device.vision.utterance import Utterance

TICK = 0.02  # seconds
LATE = 3.0  # seconds after which a grant might admit whoever stands there next
PANEL_SECONDS = 3.0  # for which an access panel has the light and the buzzer, to answer a card


class Time(Protocol):
    source: str | None

    def monotonic(self) -> float: ...

    def unix(self) -> float: ...


@dataclass(frozen=True, slots=True)
class _Refusal(Verdict):
    """The right face and the right password, but the rules say no."""

    refused: str | None = None


class Controller:
    """Any thread may call it, and nothing waits while holding its lock."""

    def __init__(
        self,
        settings: DoorSettings,
        clock: Time,
        pins: Pins,
        relay: Relay,
        lockout: Lockout,
        listener: Callable[[Event], None],
        panel: "OsdpReader | None" = None,
    ) -> None:
        """With a `panel`, grants go to it as cards, and the relay stays off."""
        self._clock, self._pins, self._relay, self._panel = clock, pins, relay, panel
        self._listener = listener
        self.lock = threading.RLock()
        self.members: dict[str, Member] = {}
        self.zone: tzinfo = UTC
        self.recording = False
        self.phase = Phase.EMPTY
        self._matcher: Matcher | None = None
        self._signal, self._signal_since, self._cue_until = Signal.IDLE, 0.0, 0.0
        self._panel_until = 0.0
        self._stopped = False
        self.door = Door(settings, lockout, listener, clock.monotonic(), owns_lock=panel is None)

    def prepare(self, roster: Roster) -> Callable[[], None]:
        """Do all that can fail. The function that comes back swaps the roster in at one stroke."""
        from device.matching.matcher import Matcher
        from device.matching.profile import Profile

        matcher = Matcher({one.id: Profile.from_bytes(one.profile) for one in roster.members})
        members = {one.id: replace(one, profile=b"") for one in roster.members}
        pardons = {one.id: one.rules.resumptions for one in roster.members}
        zone, removed = zone_named(roster.time_zone), roster.removed

        def serve() -> None:
            with self.lock:
                self._matcher, self.members, self.zone = matcher, members, zone
                self.door.lockout.follow_roster(pardons, removed)
                self.door.fault("roster", None)

        return serve

    def judge(self, utterance: "Utterance") -> Verdict:
        """The reader's matcher. The rules apply here so that a refusal is timed like any denial."""
        matcher = self._matcher
        return self._by_the_rules(matcher.judge(utterance)) if matcher else Verdict("no roster")

    @property
    def listening(self) -> bool:
        """Whether an attempt may start. One under way goes on, and counts, whoever opens up."""
        now, door = self._clock.monotonic(), self.door
        busy = door.unlocked_until is not None or now < max(self._cue_until, self._panel_until)
        return not door.waiting(now) and (self.phase is Phase.SPEAKING or not busy)

    def see(self, phase: Phase, verdict: Verdict | None = None, age: float = 0.0) -> None:
        """Take what the reader made of a frame, `age` seconds after it was handed that frame."""
        with self.lock:
            self.phase = phase
            if verdict and not self._stopped:
                self._answer(self._by_the_rules(verdict), age)
                self._drive(self._clock.monotonic())

    def tick(self) -> None:
        with self.lock:
            now = self._clock.monotonic()
            self.door.sense(now, self._pins.inputs(now))
            if self._panel:
                self._panel.tamper = bool(self.door.inputs.tamper)
                self.door.fault("panel", self._panel.fault)
            self._drive(now)

    def fault(self, part: str, cause: str | None) -> None:
        with self.lock:
            self.door.fault(part, cause)

    def note(self, event: Event) -> None:
        with self.lock:
            self._listener(event)

    def cue(self, signal: Signal) -> None:
        """Play this signal through once, ahead of any other."""
        with self.lock:
            self._signal, self._signal_since = signal, self._clock.monotonic()
            self._cue_until = self._signal_since + signal.seconds

    def stop(self) -> None:
        with self.lock:
            self._stopped = True
            self.door.lock(self._clock.monotonic(), "stopping")

    def _by_the_rules(self, verdict: Verdict) -> Verdict:
        if verdict.user is None:
            return verdict
        with self.lock:
            clock, member = self._clock, self.members.get(verdict.user)
            if member is None:
                refusal: str | None = "removed"
            elif self.door.lockout.suspends(member.id):
                refusal = "suspended after wrong passwords"
            else:
                local = datetime.fromtimestamp(clock.unix(), self.zone) if clock.source else None
                refusal = member.rules.refusal(local)
        return _Refusal(refusal, refused=verdict.user) if refusal else verdict

    def _answer(self, verdict: Verdict, age: float) -> None:
        now, door = self._clock.monotonic(), self.door
        if verdict.lamp_fault:
            self._excuse(Signal.LAMP_FAULT, None, verdict.reason)
        elif verdict.user is None:
            refused = verdict.refused if isinstance(verdict, _Refusal) else None
            door.deny(now, verdict.reason, refused or verdict.face_of, bool(verdict.face_of))
            self.cue(Signal.DENIED)
        elif door.waiting(now) or age > LATE:
            self._excuse(Signal.DENIED, verdict.user, "the verdict came too late")
        else:
            member = self.members[verdict.user]
            door.grant(now, member.id, member.rules.unlock_seconds)
            if self._panel:
                self._panel_until = now + PANEL_SECONDS
                self._panel.present(
                    member.card, lambda why: self._excuse(Signal.DENIED, member.id, why)
                )

    def _excuse(self, signal: Signal, user: str | None, reason: str) -> None:
        """A denial that is the door's own fault, and so counts as no failure."""
        self.note(Event(Kind.DENY, user, reason))
        self.cue(signal)

    def _drive(self, now: float) -> None:
        self._relay.hold(now, self.door.unlocked_until)
        if now >= self._cue_until and (signal := self._standing_signal(now)) is not self._signal:
            self._signal, self._signal_since = signal, now
        light, buzzer = self._signal.levels(now - self._signal_since)
        if self._panel:
            wish = self._panel.signal()
            # Our one light stands for its green, since panels keep red on at rest.
            light = wish.green if self._signal is Signal.IDLE else light
            buzzer = buzzer or wish.buzzer
        self._pins.show(light, buzzer)

    def _standing_signal(self, now: float) -> Signal:
        """What a visitor needs comes first, since a door with a fault may still admit them."""
        door, phase = self.door, self.phase
        if door.unlocked_until is not None:
            return Signal.GRANTED
        if now < self._panel_until:
            return Signal.IDLE
        if phase is not Phase.EMPTY and door.waiting(now) and not self.recording:
            return Signal.WAIT
        if phase in (Phase.READY, Phase.SPEAKING):
            return Signal.READY
        if door.alarm:
            return Signal.ALARM
        if phase is Phase.UNFIT:
            return Signal.CLOSER
        if self.recording:
            return Signal.RECORDING
        return Signal.FAULT if door.faults and phase is Phase.EMPTY else Signal.IDLE

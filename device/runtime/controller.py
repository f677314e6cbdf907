"""Joins the pure policy to a clock, pins, a matcher and a journal, for any thread to call."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from device.access.credentials import Card
from device.access.door import DoorSettings, Inputs
from device.access.events import Event, Kind
from device.access.indicator import Indicator
from device.access.instant import Instant
from device.access.membership import Membership
from device.access.orders import Action, Order, OrderError
from device.access.policy import Decision, Policy
from device.access.roster import Roster
from device.access.saved_state import Restored
from device.access.signals import Signal
from device.access.status import DoorStatus
from device.hardware.pins import Pins
from device.hardware.relay import Relay
from device.runtime.gallery import DoorMatcher, Gallery, ReadProfile
from device.storage.journal import Journal
from device.vision.phase import Phase

if TYPE_CHECKING:  # these take a while to import, and the exit button does not wait for them
    from device.integrations.osdp_reader import OsdpReader
    from device.recognition.reading import Reading

TICK = 0.02  # seconds
REST_SECONDS = 0.1  # between full ticks, while the door is locked and nothing changes
SAVE_SECONDS = 300.0  # between saves of counts that have only decayed
CAPTURE_SECONDS = 2.0
KEYS = frozenset("0123456789*#")


class Time(Protocol):
    @property
    def source(self) -> str | None: ...

    def monotonic(self) -> float: ...

    def unix(self) -> float: ...


class Controller:
    """The mutex guards the policy, and no I/O is done under it: pins and listener come after."""

    def __init__(
        self,
        settings: DoorSettings,
        clock: Time,
        pins: Pins,
        relay: Relay,
        listener: Callable[[Event], None],
        journal: Journal | None = None,
        panel: "OsdpReader | None" = None,
        gallery: Gallery | None = None,
    ) -> None:
        """With a `panel`, grants go to it as cards, and the relay stays off.

        The `listener` hears each event in order. It must not wait, and may call the controller.
        """
        self._clock, self._pins, self._relay, self._panel = clock, pins, relay, panel
        self._listener, self._journal, self._gallery = listener, journal, gallery or Gallery()
        self._mutex = threading.Lock()
        self._output_order = threading.RLock()
        """Makes threads take turns at the outputs, so that none writes over a later state."""
        self._events: deque[Event] = deque()
        restored = journal.restore() if journal else Restored()
        start = Instant(clock.monotonic())
        self._policy = Policy(settings, restored, self._events.append, start, panel is None)
        self._indicator = Indicator(self._policy)
        self.matcher = DoorMatcher(self._gallery, self._named)
        """For the reader."""
        self._save_at = start.monotonic + SAVE_SECONDS
        self._rest_until = self._capture_until = -math.inf
        self._shown = False, False
        self._captured: Card | None = None
        self._attempt_admitted = False
        self._stopped = False

    # The roster and the administrator

    def prepare(
        self, roster: Roster, read_profile: ReadProfile | None = None
    ) -> Callable[[], None]:
        """Do all that is slow. The function that comes back swaps the roster in at one stroke."""
        loaded = self._gallery.load(roster, read_profile)
        membership = Membership(roster, loaded.unscorable)

        def serve() -> None:
            with self._changing() as now:
                self._gallery.served = loaded
                self._policy.serve(now, membership)
                self._save_at = now.monotonic
                door = self._policy.door
                door.fault("roster", None)
                door.fault("profiles", _profiles_fault(loaded.unscorable))
                door.fault("face network", loaded.network_fault)
            self.fault("learned faces", self._gallery.forget_others(loaded))

        return serve

    def obey(self, order: Order) -> None:
        """Raises OrderError if it is refused, or would not outlast a restart when it should."""
        with self._changing() as now:
            if self._stopped:
                raise OrderError("the door is stopping")
            self._policy.obey(now, order)
            if self._journal and order.action is Action.CLEAR:
                self._journal.acknowledge_damage()
        if self._journal and order.action in (Action.LOCKDOWN, Action.END_LOCKDOWN, Action.CLEAR):
            self._journal.flush()
            if fault := self._journal.state_fault:
                raise OrderError(f"it is in force, but only until the door restarts: {fault}")

    def capture_card(self) -> Card | None:
        """While this is polled, a card that is shown is handed back, and not judged."""
        with self._mutex:
            now = self._clock.monotonic()
            card = self._captured if now < self._capture_until else None
            self._captured, self._capture_until = None, -math.inf if card else now + CAPTURE_SECONDS
        return card

    def lapsed(self) -> frozenset[str]:
        with self._mutex:
            return self._policy.lapsed(self._now())

    def status(self) -> DoorStatus:
        with self._mutex:
            now = self._now()
            status = self._policy.status(now)
        return replace(status, local=now.local_at(self._clock.unix()))

    def name_of(self, user: str | None) -> str | None:
        member = self._policy.membership.members.get(user or "")
        return member.name if member else None

    @property
    def faults(self) -> dict[str, str]:
        with self._mutex:
            return dict(self._policy.door.faults)

    @property
    def inputs(self) -> Inputs:
        return self._policy.door.inputs

    @property
    def recording(self) -> bool:
        return self._indicator.recording

    @recording.setter
    def recording(self, recording: bool) -> None:
        self._indicator.recording = recording

    # The visitor

    @property
    def phase(self) -> Phase:
        return self._policy.phase

    @property
    def signal(self) -> Signal:
        return self._indicator.signal

    @property
    def signal_since(self) -> float:
        return self._indicator.since

    @property
    def busy(self) -> bool:
        """Whether the door is open to anyone, or is still dealing with the last visitor."""
        with self._mutex:
            return self._busy(self._clock.monotonic())

    @property
    def unlocked(self) -> bool:
        with self._mutex:
            return self._policy.door.unlocked_until is not None

    @property
    def obstacle(self) -> str | None:
        """Why no face may make an attempt just now, even when the door is not busy."""
        with self._mutex:
            return self._policy.obstacle(self._now())

    @property
    def listening(self) -> bool:
        """Whether an attempt may start. One under way goes on, and counts, whoever opens up."""
        with self._mutex:
            if self._policy.phase is Phase.SPEAKING:
                return not self._attempt_admitted
            now = self._now()
            return not (self._busy(now.monotonic) or self._policy.obstacle(now))

    def see(self, reading: "Reading", age: float = 0.0) -> None:
        """Take what the reader made of a frame. Its verdict, if any, is `age` seconds old."""
        verdict, decision = reading.verdict, None
        if reading.phase is self.phase is Phase.EMPTY and not (verdict or reading.aborted):
            return
        with self._changing(quietly=not verdict) as now:
            policy = self._policy
            self._attempt_admitted &= reading.phase is Phase.SPEAKING
            if verdict and not self._stopped:
                decision = policy.present_verdict(now, verdict, age)
                self._answer(now, decision)
                self._attempt_admitted = decision.admitted is not None
            elif reading.aborted and not self.recording:
                policy.excuse(now, str(reading.aborted))
                self._indicator.cue(now.monotonic, Signal.DENIED)
            policy.watch(now, reading.phase, reading.problem, expected=self.recording)
        self._tell_panel(decision)
        if verdict and verdict.lesson and decision and decision.admitted and not verdict.duress:
            learn = partial(self._gallery.learn, verdict)
            if self._journal:
                self._journal.defer(learn)
            else:
                learn()

    def card(self, card: Card) -> None:
        decision = None
        with self._changing() as now:
            if now.monotonic < self._capture_until:
                self._captured = card
                self._events.append(Event(Kind.RECORD, reason="a card"))
                self._indicator.cue(now.monotonic, Signal.DONE)
            elif not self._stopped and (decision := self._policy.present_card(now, card)):
                self._answer(now, decision)
        self._tell_panel(decision)

    def key(self, key: str) -> None:
        """A finished code is checked on the caller's thread, which takes a while."""
        with self._changing() as now:
            typed = self._policy.press_key(now, key) if key in KEYS else None
        if typed is None:
            return
        right, decision = typed.check(), None
        with self._changing() as now:
            if not self._stopped:
                decision = self._policy.present_code(now, typed, right)
                self._answer(now, decision)
        self._tell_panel(decision)

    # The daemon

    def tick(self) -> None:
        """For one thread alone to call, every TICK."""
        began = self._clock.monotonic()
        inputs = self._pins.inputs(began)
        if began < self._rest_until and self._at_rest(began, inputs):
            return
        self._rest_until = began + REST_SECONDS
        with self._changing() as now:
            if self._stopped:
                return
            self._policy.tick(now, inputs)
            if self._panel:
                self._panel.tamper = bool(inputs.tamper)
                self._policy.door.fault("panel", self._panel.fault)
            if self._journal:
                self._policy.door.fault("lockout counts", self._journal.counts_fault)
                days = self._policy.membership.roster.retention.event_days
                self._journal.keep_for(days, now.unix)

    def fault(self, part: str, cause: str | None) -> None:
        if cause != self._policy.door.faults.get(part):
            with self._changing(quietly=True):
                self._policy.door.fault(part, cause)

    def note(self, event: Event) -> None:
        with self._changing(quietly=True):
            self._events.append(event)

    def cue(self, signal: Signal) -> None:
        """Play this signal through once, ahead of any other."""
        with self._mutex:
            self._indicator.cue(self._clock.monotonic(), signal)

    def stop(self) -> None:
        """Lock for good. No pin is touched once this has returned."""
        with self._output_order:
            with self._changing() as now:
                self._policy.stop(now)
                self._stopped = True
            self._relay.hold(now.monotonic, None)

    def _now(self) -> Instant:
        clock = self._clock
        unix = clock.unix() if clock.source else None
        return Instant(clock.monotonic(), unix, self._policy.membership.zone)

    def _at_rest(self, now: float, inputs: Inputs) -> bool:
        with self._mutex:
            door, indicator = self._policy.door, self._indicator
            timed = self._panel or door.unlocked_until is not None or indicator.playing_cue
            return not timed and inputs == door.inputs and indicator.levels(now) == self._shown

    def _named(self) -> str | None:
        with self._mutex:
            return self._policy.named(self._now())

    def _busy(self, now: float) -> bool:
        policy = self._policy
        return policy.door.passable(now) or policy.wants_code or self._indicator.busy(now)

    def _answer(self, now: Instant, decision: Decision) -> None:
        if decision.signal:
            self._indicator.cue_after_attempt(decision.signal)
        else:
            self._indicator.admitted(now.monotonic, by_panel=self._panel is not None)

    @contextmanager
    def _changing(self, quietly: bool = False) -> Iterator[Instant]:
        """Hold the mutex, and afterwards act on what changed.

        `quietly` leaves the pins to the next tick, unless the signal has changed.
        """
        with self._mutex:
            now, journal, before = self._now(), self._journal, len(self._events)
            shown = self._indicator.signal
            yield now
            self._indicator.update(now)
            quietly &= self._indicator.signal is shown
            if journal and (len(self._events) != before or now.monotonic >= self._save_at):
                self._save_at = now.monotonic + SAVE_SECONDS
                journal.save(self._policy.saved_state(now))
        if self._events or not quietly:
            with self._output_order:
                try:
                    if not (quietly or self._stopped):
                        self._drive()
                finally:
                    self._deliver()

    def _drive(self) -> None:
        with self._mutex:
            now, until = self._clock.monotonic(), self._policy.door.unlocked_until
            signal, (light, buzzer) = self._indicator.signal, self._indicator.levels(now)
        self._relay.hold(now, until)
        if self._panel:
            wish = self._panel.signal()
            # Our one light stands for its green, since panels keep red on at rest.
            light = wish.green if signal is Signal.IDLE else light
            buzzer = buzzer or wish.buzzer
        self._shown = light, buzzer
        self._pins.show(light, buzzer)

    def _deliver(self) -> None:
        while True:
            with self._mutex:
                if not self._events:
                    return
                event = self._events.popleft()
            self._listener(event)

    def _tell_panel(self, decision: Decision | None) -> None:
        if self._panel and decision and (member := decision.admitted):
            number = member.duress_card if decision.duress else member.card
            lost = partial(self._card_lost, member.id)
            # Someone under duress who has no number for it must still get in.
            self._panel.present(member.card if number is None else number, lost)

    def _card_lost(self, user: str, reason: str) -> None:
        with self._changing(quietly=True) as now:
            self._policy.excuse(now, reason, user)
            self._indicator.cue(now.monotonic, Signal.DENIED)


def _profiles_fault(unscorable: dict[str, str]) -> str | None:
    if not unscorable:
        return None
    whose = "1 user" if len(unscorable) == 1 else f"{len(unscorable):,} users"
    return f"{whose} cannot come in until the next push: {next(iter(unscorable.values()))}"

"""The one place that decides. Verdicts, cards, keys, orders and the time go in; decisions come out.

Every way in ends at `_decide`, so the rules are applied once, and alike to all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from device.access.claim import Claim, TypedCode
from device.access.credentials import Card, EntryMethod
from device.access.door import Door, DoorSettings, Inputs
from device.access.events import Event, Kind
from device.access.holds import Holds
from device.access.instant import Instant
from device.access.lockout import CARDS, FACES, Lockout
from device.access.membership import Membership
from device.access.orders import MAX_HOLD_SECONDS, Action, Order, OrderError
from device.access.roster import DoorMode, Member, Roster
from device.access.saved_state import Restored, SavedState
from device.access.signals import Signal
from device.access.status import DoorStatus
from device.access.visits import RateLimitedLog, Visits
from device.matching.verdict import Verdict
from device.vision.phase import Phase

MAX_VERDICT_AGE = 3.0  # seconds after which a grant might admit whoever stands there next
CARD_REPEAT_SECONDS = 1.0  # some readers send a card again and again while it is held there

NO_CARD = "no card"
WAITING_FOR_FACES = f"waiting after {FACES}"
_COUNTS_LOST = "the door has lost its lockout counts"
_UNSCORABLE = "the door needs a push before it can score this"


@dataclass(frozen=True, slots=True)
class Decision:
    admitted: Member | None = None
    duress: bool = False
    signal: Signal | None = None
    """What to tell someone who is not admitted."""


class Policy:
    """Not thread-safe."""

    def __init__(
        self,
        settings: DoorSettings,
        restored: Restored,
        emit: Callable[[Event], None],
        now: Instant,
        owns_lock: bool = True,
    ) -> None:
        state = restored.state or SavedState.fresh()
        self._emit = emit
        self.door = Door(settings, emit, now.monotonic, owns_lock)
        self.membership = Membership(Roster())
        self.phase = Phase.EMPTY
        self._lockout = Lockout(state.counts, emit, now.monotonic)
        self._holds = Holds(self.door, emit, state.closed_early_on)
        self._log = RateLimitedLog(emit)
        self._visits = Visits(self._log)
        self._lockdown = state.lockdown or restored.lockdown
        self._last_used = dict(state.last_used)
        self._counts_lost = restored.state is None
        self._claim: Claim | None = None
        self._last_card: tuple[Card | None, float] = None, -math.inf
        if not restored.writable:
            self._lockout.assume_unsaved_guesses(now.monotonic)
        if self._lockdown:
            emit(Event(Kind.LOCKDOWN, reason="since before the restart"))

    # What happens to the door

    def serve(self, now: Instant, membership: Membership) -> None:
        self.membership, roster = membership, membership.roster
        self._claim = None  # its card may just have been revoked
        resumptions = {id: each.rules.resumptions for id, each in membership.members.items()}
        self._lockout.follow_roster(resumptions, roster.removed)
        kept = membership.members if roster.retention.profile_days else {}
        self._last_used = {id: day for id, day in self._last_used.items() if id in kept}
        if not (roster.serial or membership.members):
            self._holds.end(now, "the door was reset")

    def tick(self, now: Instant, inputs: Inputs) -> None:
        has_open_hours = self.membership.roster.door.open_hours is not None
        self._holds.renew(now, self.membership.in_open_hours(now), has_open_hours)
        self.door.sense(now.monotonic, inputs)
        self._log.catch_up(now.monotonic)
        if self.door.unlocked_until is not None:
            self._visits.unlocked(now.monotonic)
        if self.phase is Phase.EMPTY:
            self._visits.absent(now.monotonic)
        self._expire_claim(now)

    def watch(
        self, now: Instant, phase: Phase, problem: str | None, expected: bool = False
    ) -> None:
        """Take what the camera shows, on every frame. An `expected` visit is not logged."""
        self.phase = phase
        self._expire_claim(now)
        if phase is Phase.EMPTY:
            self._visits.absent(now.monotonic)
            return
        if self._claim and not self._claim.by_keypad and phase is Phase.SPEAKING:
            self._claim.prolong(now.monotonic)
        if expected or self._claim or self.door.passable(now.monotonic):
            self._visits.answered()
        self._visits.present(now.monotonic, str(problem) if problem else self.obstacle(now))

    def present_verdict(self, now: Instant, verdict: Verdict, age: float = 0.0) -> Decision:
        self._visits.answered()
        if verdict.lamp_fault:
            self.excuse(now, verdict.reason)
            return Decision(signal=Signal.LAMP_FAULT)
        named, obstacle = self.named(now), self.obstacle(now)
        if named:
            self._claim = None  # one card, one attempt
        if verdict.user is None:
            return self._fail(now, verdict.face_of or named, verdict.reason)
        if named not in (None, verdict.user):
            obstacle = "someone else's card"
        elif verdict.marginal and not named:
            obstacle = NO_CARD
        elif age > MAX_VERDICT_AGE:
            obstacle = "the verdict came too late"
        return self._decide(
            now, verdict.user, EntryMethod.LIPS, obstacle, verdict.duress, not named
        )

    def present_card(self, now: Instant, card: Card) -> Decision | None:
        """None while there is more to come from the visitor."""
        self._expire_claim(now)
        (last, then), self._last_card = self._last_card, (card, now.monotonic)
        if card == last and now.monotonic - then < CARD_REPEAT_SECONDS:
            return None
        self._claim = None
        self._visits.answered()
        if self._lockout.card_wait(now.monotonic):
            return self._refuse(now, None, f"waiting after {CARDS}", Signal.WAIT)
        member = self.membership.holder(card)
        if member is None:
            owner = self.membership.former_holder(card)
            self.excuse(now, "revoked card" if owner else "unknown card", owner)
            self._lockout.unknown_card(now.monotonic, card)
            return Decision(signal=Signal.DENIED)
        if (method := member.credentials.method) is EntryMethod.CARD:
            return self._decide(now, member.id, method)
        self._claim = Claim(member.id, method is EntryMethod.CARD_AND_CODE, now.monotonic)
        return None

    def press_key(self, now: Instant, key: str) -> TypedCode | None:
        """A finished code is for the caller to check, and to bring to `present_code`."""
        self._expire_claim(now)
        claim = self._claim
        if not (claim and claim.by_keypad and (digits := claim.press(now.monotonic, key))):
            return None
        self._claim = None
        return TypedCode(claim.user, digits, self.membership.members[claim.user].credentials.code)

    def present_code(self, now: Instant, typed: TypedCode, right: bool) -> Decision:
        member = self.membership.members.get(typed.user)
        if member and not (right and member.credentials.code == typed.expected):
            return self._fail(now, member.id, "wrong code", by_keypad=True)
        return self._decide(now, typed.user, EntryMethod.CARD_AND_CODE)

    def excuse(self, now: Instant, reason: str, user: str | None = None) -> None:
        """Log a denial that counts as nobody's wrong guess."""
        self._visits.answered()
        self._log.add(now.monotonic, Event(Kind.DENY, user, reason))

    def obey(self, now: Instant, order: Order) -> None:
        self._check(now, order)
        self._emit(Event(Kind.ORDER, reason=order.action.value))
        match order.action:
            case Action.UNLOCK:
                self.door.admit(now.monotonic, None)
            case Action.HOLD:
                assert order.until is not None
                self._holds.begin_order(now, order.until)
            case Action.LOCK:
                self._lock(now, "by order")
                self._holds.close_early(now)
            case Action.LOCKDOWN:
                self._set_lockdown(True)
                self._lock(now, "lockdown")
            case Action.END_LOCKDOWN:
                self._set_lockdown(False)
            case Action.CLEAR:
                self._lockout.clear_waits(now.monotonic)
                self._counts_lost = False

    def stop(self, now: Instant) -> None:
        self._holds.end(now, "stopping")
        self.door.stop(now.monotonic)

    # How it stands

    def named(self, now: Instant) -> str | None:
        """The user whose card has just been shown, and whose profile alone is to be tried."""
        claim = self._claim
        return (
            claim.user if claim and not claim.by_keypad and now.monotonic < claim.expires else None
        )

    @property
    def wants_code(self) -> bool:
        return bool(self._claim and self._claim.by_keypad)

    def obstacle(self, now: Instant) -> str | None:
        """Why no face may make an attempt just now."""
        if self.named(now):
            return None
        if self.membership.mode(now) is DoorMode.CARD_AND_LIPS:
            return NO_CARD
        return WAITING_FOR_FACES if self._lockout.face_wait(now.monotonic) else None

    def lapsed(self, now: Instant) -> frozenset[str]:
        """The users whose profiles have been kept unused for as long as the site allows."""
        members = self.membership.members.values()
        return frozenset(each.id for each in members if self._has_lapsed(now, each))

    def saved_state(self, now: Instant) -> SavedState | None:
        """None while the stored state is unreadable, so that nothing replaces it."""
        if self._counts_lost:
            return None
        return SavedState(
            self._lockout.counts(now.monotonic),
            self._lockdown,
            dict(self._last_used),
            self._holds.closed_early_on,
        )

    def status(self, now: Instant) -> DoorStatus:
        door, members = self.door, self.membership.members
        waits = self._lockout.waits(now.monotonic)
        # Erased by a date that has since been corrected. The next push sends these again.
        lost = (id for id in self.membership.erased if not self._has_lapsed(now, members[id]))
        return DoorStatus(
            unlocked=door.unlocked_until is not None if door.owns_lock else None,
            held_open=self._holds.cause,
            hold_until=self._holds.until,
            lockdown=self._lockdown,
            mode=self.membership.mode(now),
            alarm=door.alarm and door.alarm.value,
            inputs=door.inputs,
            faults=dict(door.faults),
            waits={id: left for id, left in waits.items() if id in members or id in (FACES, CARDS)},
            suspended=frozenset(id for id in self._lockout.suspended() if id in members),
            unscorable=dict.fromkeys(lost, "it was erased as unused") | self.membership.unscorable,
            users=len(members),
        )

    # Deciding

    def _decide(
        self,
        now: Instant,
        user: str,
        shown: EntryMethod,
        obstacle: str | None = None,
        duress: bool = False,
        by_face_alone: bool = False,
    ) -> Decision:
        """For someone who has proved who they are."""
        if refusal := obstacle or self._refusal(now, user, shown):
            decision = self._refuse(now, user, refusal)
        else:
            member = self.membership.members[user]
            self._admit(now, member, by_face_alone)
            decision = Decision(member, duress)
        if duress:  # help is needed all the more if the door stays shut
            self._emit(Event(Kind.DURESS, user, refusal and f"refused: {refusal}"))
        return decision

    def _refusal(self, now: Instant, user: str, shown: EntryMethod) -> str | None:
        member = self.membership.members.get(user)
        if member is None:
            return "removed"
        if member.credentials.method is not shown:
            return "not their way in"
        if self._lockdown:
            return "lockdown"
        if self._has_lapsed(now, member):
            return "profile unused for too long"
        calendar = self.membership.roster.calendar
        return self._barred(now, user) or member.rules.refusal(now.local, calendar)

    def _barred(self, now: Instant, user: str) -> str | None:
        """Why this user's guesses are neither honoured nor counted, right or wrong."""
        if self._counts_lost:
            return _COUNTS_LOST
        if user in self.membership.unscorable:
            return _UNSCORABLE
        member = self.membership.members.get(user)
        by_lips = not member or member.credentials.method is EntryMethod.LIPS
        guesses = "wrong passwords" if by_lips else "wrong codes"
        if self._lockout.suspends(user):
            return f"suspended after {guesses}"
        return f"waiting after {guesses}" if self._lockout.user_wait(now.monotonic, user) else None

    def _admit(self, now: Instant, member: Member, by_face_alone: bool) -> None:
        self._lockout.succeed(now.monotonic, member.id, by_face_alone)
        self._emit(Event(Kind.GRANT, member.id))
        self.door.admit(now.monotonic, member.id, member.rules.unlock_seconds)
        if now.local and self.membership.roster.retention.profile_days:
            self._last_used[member.id] = now.local.date()
        if self.door.owns_lock and self.membership.in_open_hours(now):
            self._holds.begin_open_hours(now, member.id)

    def _fail(
        self, now: Instant, user: str | None, reason: str, by_keypad: bool = False
    ) -> Decision:
        """A wrong guess: with this user's face or card, or else by a face that is nobody's."""
        if user and (barred := self._barred(now, user)):
            return self._refuse(now, user, barred)
        if user is None and self.membership.all_unscorable:
            return self._refuse(now, None, _UNSCORABLE)
        self._emit(Event(Kind.DENY, user, reason))
        if user is None:
            self._lockout.unknown_face(now.monotonic)
        elif user in self.membership.members:
            self._lockout.wrong_guess(now.monotonic, user, by_keypad)
        return Decision(signal=self._denial_signal(now))

    def _refuse(
        self, now: Instant, user: str | None, reason: str, signal: Signal | None = None
    ) -> Decision:
        self.excuse(now, str(reason), user)
        return Decision(signal=signal or self._denial_signal(now))

    def _denial_signal(self, now: Instant) -> Signal:
        """The same for all, or it would tell a visitor whose face the door took theirs for."""
        waiting = self._lockout.waits(now.monotonic).keys() - {CARDS}
        return Signal.WAIT if waiting else Signal.DENIED

    def _has_lapsed(self, now: Instant, member: Member) -> bool:
        if member.keep_until is None or member.credentials.method is not EntryMethod.LIPS:
            return False
        today: date | None = now.local.date() if now.local else None
        last_used = self._last_used.get(member.id)
        return today is not None and self.membership.lapsed(member, today, last_used)

    def _expire_claim(self, now: Instant) -> None:
        if (claim := self._claim) and now.monotonic >= claim.expires:
            self._claim = None
            lack = "a card, but no code" if claim.by_keypad else "a card, but no password"
            if not self.door.passable(now.monotonic):
                self._log.add(now.monotonic, Event(Kind.NO_ATTEMPT, claim.user, lack))

    # Orders

    def _check(self, now: Instant, order: Order) -> None:
        if order.action.opens and not self.door.owns_lock:
            raise OrderError("this door's lock is driven by its access panel")
        if order.action.opens and self._lockdown:
            raise OrderError("the door is in lockdown; end that first")
        if order.until is None:
            return
        if now.unix is None:
            raise OrderError("the door does not know the time, so it could not end the hold")
        if not order.until > now.unix:
            raise OrderError("by the door's clock, that time has passed")
        if order.until - now.unix > MAX_HOLD_SECONDS:
            raise OrderError(f"a hold lasts at most {MAX_HOLD_SECONDS // 3600} hours")

    def _lock(self, now: Instant, reason: str) -> None:
        self._holds.end(now, reason)
        self.door.lock(now.monotonic, reason)

    def _set_lockdown(self, lockdown: bool) -> None:
        if lockdown != self._lockdown:
            self._lockdown = lockdown
            self._emit(Event(Kind.LOCKDOWN if lockdown else Kind.LOCKDOWN_ENDED))

"""What slows down guessing, without letting one visitor shut out the others.

Wrong guesses with one user's face or card make that user wait, and in the end suspend them.
Faces and cards that belong to nobody each draw on an allowance that the whole door shares.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from device.access.allowance import Allowance
from device.access.credentials import Card
from device.access.events import Event, Kind
from device.access.saved_state import Counts, Guesses

FREE_FAILURES = 5
FIRST_WAIT = 30.0
LONGEST_WAIT = 300.0
MAX_RECENT = 9  # at which the wait is longest
DECAY_SECONDS = 3600.0  # without a wrong guess, for each one that is forgotten
SUSPEND_AFTER = 50
SUSPEND_AFTER_CODES = 10  # a code may have only four digits

# An attempt and its answer take over 3 s, so ten minutes of chatter cannot spend them all.
UNKNOWN_FACES, UNKNOWN_FACE_SECONDS = 200, 300.0
UNKNOWN_CARDS, UNKNOWN_CARD_SECONDS = 10, 60.0
REMEMBERED_CARDS = 64  # more unknown ones than anybody carries
RETRY_SECONDS = 30.0  # an unknown face this soon before a grant was likely that member's own miss

FACES, CARDS = "unknown faces", "unknown cards"


class Lockout:
    """Waits are not stored, so no clock can shorten one: a restart begins each again in full."""

    def __init__(self, counts: Counts, emit: Callable[[Event], None], now: float) -> None:
        self._emit = emit
        self._guesses = {user: (guesses, now) for user, guesses in counts.guesses.items()}
        """With the time of the last."""
        self._resumptions = dict(counts.resumptions)
        self._begin_allowances(now, counts.unknown_faces, counts.unknown_cards)
        self._assumed = 0
        self._restart_wait_until = self._unknown_face_at = -math.inf
        self._unknown_cards: deque[Card] = deque(maxlen=REMEMBERED_CARDS)
        for user in self._guesses:
            self._announce(self.user_wait(now, user), user)
        self._announce(self.face_wait(now), cause=FACES)
        self._announce(self.card_wait(now), cause=CARDS)

    def assume_unsaved_guesses(self, now: float) -> None:
        """For a door that cannot write, where cutting the power would otherwise buy more tries."""
        self._assumed = FREE_FAILURES
        self._restart_wait_until = now + FIRST_WAIT
        self._begin_allowances(now, UNKNOWN_FACES - FREE_FAILURES, UNKNOWN_CARDS - 1)
        self._announce(FIRST_WAIT)

    def user_wait(self, now: float, user: str) -> float:
        """Each wait is in seconds from now, and 0 if there is none."""
        guesses, last = self._guesses.get(user, (Guesses(), now))
        excess = min(guesses.recent + self._assumed, MAX_RECENT) - FREE_FAILURES
        if guesses.suspended or not guesses.recent or excess < 0:
            return 0.0
        return max(last + min(FIRST_WAIT * 2**excess, LONGEST_WAIT) - now, 0.0)

    def face_wait(self, now: float) -> float:
        """For everyone who comes without a card."""
        return max(self._faces.wait(now), self._restart_wait_until - now)

    def card_wait(self, now: float) -> float:
        return max(self._cards.wait(now), self._restart_wait_until - now)

    def waits(self, now: float) -> dict[str, float]:
        """Those that are running, by user ID, FACES and CARDS."""
        waits = {user: self.user_wait(now, user) for user in self._guesses}
        waits |= {FACES: self.face_wait(now), CARDS: self.card_wait(now)}
        return {whose: seconds for whose, seconds in waits.items() if seconds}

    def suspends(self, user: str) -> bool:
        return user in self._guesses and self._guesses[user][0].suspended

    def suspended(self) -> list[str]:
        return list(filter(self.suspends, self._guesses))

    def wrong_guess(self, now: float, user: str, by_keypad: bool = False) -> None:
        before = self._decayed(now, user)
        limit, what = (SUSPEND_AFTER_CODES, "codes") if by_keypad else (SUSPEND_AFTER, "passwords")
        in_a_row = before.in_a_row + 1
        guesses = Guesses(in_a_row, min(before.recent + 1, MAX_RECENT), in_a_row >= limit)
        self._guesses[user] = guesses, now
        if guesses.suspended:
            self._emit(Event(Kind.SUSPEND, user, f"{in_a_row} wrong {what} in a row"))
        self._announce(self.user_wait(now, user), user)

    def unknown_face(self, now: float) -> None:
        self._faces.spend(now)
        self._unknown_face_at = now
        self._announce(self.face_wait(now), cause=FACES)

    def unknown_card(self, now: float, card: Card) -> None:
        if card not in self._unknown_cards:  # the same one again is no new guess
            self._unknown_cards.append(card)
            self._cards.spend(now)
            self._announce(self.card_wait(now), cause=CARDS)

    def succeed(self, now: float, user: str, by_face_alone: bool) -> None:
        self._guesses.pop(user, None)
        if by_face_alone and now - self._unknown_face_at <= RETRY_SECONDS:
            self._unknown_face_at = -math.inf
            self._faces.refund(now)

    def clear_waits(self, now: float) -> None:
        for user, (guesses, _) in self._guesses.items():
            self._guesses[user] = replace(guesses, recent=0), now
        self._restart_wait_until = -math.inf
        self._begin_allowances(now, 0, 0)

    def follow_roster(self, resumptions: Mapping[str, int], removed: Collection[str]) -> None:
        """Forget removed users, and the wrong guesses of those who have been resumed."""
        for user, count in resumptions.items():
            if count != self._resumptions.get(user, 0):
                self._resumptions[user] = count
                self._guesses.pop(user, None)
        for user in removed:
            self._resumptions.pop(user, None)
            self._guesses.pop(user, None)

    def counts(self, now: float) -> Counts:
        guesses = {user: self._decayed(now, user) for user in self._guesses}
        spent = self._faces.spent(now), self._cards.spent(now)
        return Counts(guesses, dict(self._resumptions), *spent)

    def _decayed(self, now: float, user: str) -> Guesses:
        """`in_a_row` never decays, or a patient guesser would never be suspended."""
        guesses, last = self._guesses.get(user, (Guesses(), now))
        return replace(guesses, recent=max(guesses.recent - int((now - last) / DECAY_SECONDS), 0))

    def _begin_allowances(self, now: float, faces: int, cards: int) -> None:
        self._faces = Allowance(UNKNOWN_FACES, UNKNOWN_FACE_SECONDS, now, faces)
        self._cards = Allowance(UNKNOWN_CARDS, UNKNOWN_CARD_SECONDS, now, cards)

    def _announce(self, wait: float, user: str | None = None, cause: str | None = None) -> None:
        if wait:
            after = f" after {cause}" if cause else ""
            self._emit(Event(Kind.LOCKOUT, user, f"wait {wait:.0f} s{after}"))

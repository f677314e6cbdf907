"""The answer that a door would give someone, and every reason for it."""

from dataclasses import dataclass
from datetime import datetime

from device.access.credentials import EntryMethod
from device.access.roster import DoorMode, Member, Roster


@dataclass(frozen=True, slots=True)
class Explanation:
    refusal: str | None
    """As the log would give it; None if they are admitted."""
    reasons: tuple[str, ...]
    """Sentences."""


def explain(member: Member, roster: Roster, local: datetime | None) -> Explanation:
    """For someone who shows all that is asked of them. The roster's members are not looked at.

    A lockdown, and waits and suspensions after wrong guesses, are the door's own to report.
    """
    mode = roster.door.mode_at(local, roster.calendar)
    reasons = [*member.rules.reasons(local, roster.calendar), _way_in(member, mode)]
    if lack := lacking(member, mode):
        reasons.append(f"But they have {lack}.")
    hours = roster.door.open_hours
    if local and hours and hours.admits(local, roster.calendar):
        reasons.append("These are open hours: once a member has come in, the door is open to all.")
    return Explanation(member.rules.refusal(local, roster.calendar) or lack, tuple(reasons))


def lacking(member: Member, mode: DoorMode) -> str | None:
    credentials = member.credentials
    by_lips = credentials.method is EntryMethod.LIPS
    if by_lips and not member.profile:
        return "no profile"
    if not credentials.cards and (mode is DoorMode.CARD_AND_LIPS or not by_lips):
        return "no card"
    if credentials.method is EntryMethod.CARD_AND_CODE and not credentials.code:
        return "no keypad code"
    return None


def _way_in(member: Member, mode: DoorMode) -> str:
    match member.credentials.method, mode:
        case EntryMethod.CARD, _:
            return "They come in by card alone."
        case EntryMethod.CARD_AND_CODE, _:
            return "They come in by card and keypad code."
        case _, DoorMode.CARD_AND_LIPS:
            return "At this time the door asks for their card, and then their password."
        case _:
            return "At this time the door asks only for their password."

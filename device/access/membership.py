"""A roster as the policy consults it: by user, by card, and by the minute."""

from dataclasses import replace
from datetime import date

from device.access.credentials import Card
from device.access.instant import Instant
from device.access.roster import DoorMode, Member, Roster, zone_named


class Membership:
    """It keeps no profiles. Building one takes a while, and changes nothing at the door."""

    def __init__(self, roster: Roster, unscorable: dict[str, str] | None = None) -> None:
        self.unscorable = unscorable or {}
        """Why, for each user whose profile the matcher lacks."""
        enrolled = (each.id for each in roster.members if each.profile)
        self.all_unscorable = bool(unscorable) and all(id in self.unscorable for id in enrolled)
        self.erased = [each.id for each in roster.members if each.keep_until and not each.profile]
        """Those whose profile the door has erased as unused."""
        self.members = {each.id: replace(each, profile=b"") for each in roster.members}
        self.roster = replace(roster, members=())
        self.zone = zone_named(roster.time_zone)
        self._holders: dict[Card, set[str]] = {}
        self._revoked: dict[Card, str] = {}
        for member in roster.members:
            for card in member.credentials.cards:
                self._holders.setdefault(card, set()).add(member.id)
            self._revoked |= dict.fromkeys(member.credentials.revoked, member.id)
        self._minute: float | None = None
        self._rules_then = roster.door.mode_at(None), False

    def holder(self, card: Card) -> Member | None:
        """Whose it is. One that is revoked, or that two people could claim, is nobody's."""
        holders = {id for form in _forms(card) for id in self._holders.get(form, ())}
        if len(holders) != 1 or self.former_holder(card):
            return None
        return self.members[holders.pop()]

    def former_holder(self, card: Card) -> str | None:
        return next((self._revoked[form] for form in _forms(card) if form in self._revoked), None)

    def mode(self, now: Instant) -> DoorMode:
        return self._rules_at(now)[0]

    def in_open_hours(self, now: Instant) -> bool:
        return self._rules_at(now)[1]

    def lapsed(self, member: Member, today: date, last_used: date | None) -> bool:
        """Whether the profile has gone unused for longer than the site keeps one."""
        days = self.roster.retention.profile_days
        if days is None or member.keep_until is None or today <= member.keep_until:
            return False
        return last_used is None or (today - last_used).days > days

    def _rules_at(self, now: Instant) -> tuple[DoorMode, bool]:
        """Asked on every tick, and worked out once a minute."""
        minute = now.unix and now.unix // 60
        if minute != self._minute:
            # `now` may still be in the zone of the roster before.
            local = now._replace(zone=self.zone).local
            door, calendar = self.roster.door, self.roster.calendar
            is_open = bool(local and door.open_hours and door.open_hours.admits(local, calendar))
            self._minute, self._rules_then = minute, (door.mode_at(local, calendar), is_open)
        return self._rules_then


def _forms(card: Card) -> tuple[Card, ...]:
    """The ways in which a card that was read may have been enrolled."""
    return (card, Card(None, card.number)) if card.number else (card,)

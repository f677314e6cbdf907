"""What the site holds about a person, for programs and in words."""

from datetime import UTC, datetime
from typing import Any

from device.access.credentials import EntryMethod
from enroll_tool.site.index import User
from enroll_tool.site.site import Site


def of(user: User) -> dict[str, Any]:
    """As JSON can hold it. Doors, hours and dates are their own, before any group's."""
    training, rules, credentials = user.training, user.rules, user.credentials
    return {
        "user": user.name,
        "id": user.id,
        "consented": _text(user.consented),
        "takes": training.takes if training else 0,
        "strength": training.strength if training else None,
        "doors": None if user.doors is None else sorted(user.doors),
        "card": user.card,
        "schedule": _text(rules.schedule),
        "valid_from": _text(rules.valid_from),
        "valid_until": _text(rules.valid_until),
        "unlock_seconds": rules.unlock_seconds,
        "suspended": rules.suspended,
        "groups": None if user.groups is None else sorted(user.groups),
        "enrolled": training is not None,
        "whole_face": bool(training and training.whole_face),
        "fault": training.fault if training else None,
        "duress": bool(training and training.duress_takes),
        "duress_card": user.duress_card,
        "entry": credentials.method.value,
        "door_cards": [str(card) for card in credentials.cards],
        "revoked_cards": [str(card) for card in credentials.revoked],
        "has_code": credentials.code is not None,
        "last_entry": timestamp(user.usage.last_grant),
        "recent_attempts": len(user.usage.recent),
        "refusal_rate": user.usage.refusal_rate,
    }


def notes(site: Site, user: User) -> list[str]:
    """A few words for each thing that sets them apart."""
    rules, training, method = user.rules, user.training, user.credentials.method
    doors = site.index.doors.values()
    stopped = ", ".join(sorted(door.name for door in doors if user.id in door.suspended))
    candidates = (
        any(user.id in door.bars for door in doors) and "removed, as a door remembers",
        rules.suspended and "suspended",
        stopped and f"suspended by {stopped}",
        method is EntryMethod.LIPS and not training and "not enrolled",
        method is not EntryMethod.LIPS and f"by {method.replace('-', ' ')}",
        user.groups and f"in {' + '.join(sorted(user.groups))}",
        rules.own.limited and str(rules.own),
        rules.unlock_seconds and f"unlocks for {rules.unlock_seconds:g} s",
        user.card and f"card {user.card}",
        training and training.duress_takes and "duress password",
        training and training.fault and "no usable profile",
        training and not (training.fault or training.whole_face) and "mouth only",
    )
    return [str(note) for note in candidates if note]


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _text(value: object) -> str | None:
    return None if value is None else str(value)

"""How each person fares at the doors, tallied as logs arrive so that no list has to read them."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from device.access.events import Entry, Kind

RECENT_ATTEMPTS = 20
MIN_ATTEMPTS = 5
"""Fewer say too little for a rate."""
OFTEN = 0.3
VISIT_SECONDS = 60
"""An unknown face this shortly before someone is recognised is taken to have been theirs."""
GRANTED, REFUSED = "+", "-"
_UNKNOWN_FACE, _WRONG_PASSWORD = "unknown face", "wrong password"


@dataclass(frozen=True, slots=True)
class Usage:
    last_grant: float | None = None
    """Unix seconds."""
    recent: str = ""
    """GRANTED or REFUSED for each attempt since takes were last given, the latest last.

    Refusals by hours, dates or the lamp are left out, since more takes would not help those.
    """

    @property
    def refusals(self) -> int:
        return self.recent.count(REFUSED)

    @property
    def refusal_rate(self) -> float | None:
        return self.refusals / len(self.recent) if len(self.recent) >= MIN_ATTEMPTS else None

    @property
    def often_refused(self) -> bool:
        return (self.refusal_rate or 0) >= OFTEN

    def after(self, when: float, granted: bool) -> "Usage":
        recent = (self.recent + (GRANTED if granted else REFUSED))[-RECENT_ATTEMPTS:]
        return Usage(max(self.last_grant or 0, when) if granted else self.last_grant, recent)


def attempts(entries: Iterable[Entry]) -> Iterator[tuple[str, float, bool]]:
    """From a run of one door's log: whose attempt, when, and whether it was granted."""
    unknown: list[float] = []
    for entry in entries:
        event = entry.event
        granted = event.kind is Kind.GRANT
        reason = (event.reason or "") if event.kind is Kind.DENY else ""
        if reason.startswith(_UNKNOWN_FACE) and not event.user:
            unknown.append(entry.time)
        elif event.user and (granted or reason.startswith((_WRONG_PASSWORD, _UNKNOWN_FACE))):
            # A door that has lost the time must not make a regular look long gone.
            when = entry.time if entry.time_trusted else time.time()
            theirs = sum(0 <= entry.time - earlier <= VISIT_SECONDS for earlier in unknown)
            yield from [(event.user, when, False)] * theirs
            yield event.user, when, granted
            unknown.clear()

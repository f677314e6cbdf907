"""The time, as the policy is handed it."""

from datetime import UTC, datetime, tzinfo
from typing import NamedTuple


class Instant(NamedTuple):
    monotonic: float
    """Seconds that only run forwards. Every timer uses these."""
    unix: float | None = None
    """Seconds since 1970, or None if the date is not trusted."""
    zone: tzinfo = UTC

    @property
    def local(self) -> datetime | None:
        return None if self.unix is None else self.local_at(self.unix)

    def local_at(self, unix: float) -> datetime:
        return datetime.fromtimestamp(unix, self.zone)

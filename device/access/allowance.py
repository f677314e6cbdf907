"""A leaky bucket: so many at once, and then one more in each period."""

import math


class Allowance:
    """Only `spent` need be stored. A restart begins the period again, and so shortens no wait."""

    def __init__(self, capacity: int, period: float, now: float, spent: int = 0) -> None:
        self._capacity, self._period = capacity, period
        self._spent, self._since = min(spent, capacity), now

    def spent(self, now: float) -> int:
        return max(self._spent - math.floor((now - self._since) / self._period), 0)

    def wait(self, now: float) -> float:
        """Seconds until there is one to spend."""
        return self._since + self._period - now if self.spent(now) == self._capacity else 0.0

    def spend(self, now: float) -> None:
        self._add(now, 1)

    def refund(self, now: float) -> None:
        self._add(now, -1)

    def _add(self, now: float, count: int) -> None:
        spent = self.spent(now)
        self._since = self._since + (self._spent - spent) * self._period if spent else now
        self._spent = min(max(spent + count, 0), self._capacity)

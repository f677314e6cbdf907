"""Entries and refusals by day, as bars for a template to draw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

MAX_BARS = 62
_ROUND = 1, 2, 3, 4, 5, 6, 8, 10


@dataclass(frozen=True, slots=True)
class Bar:
    first: date
    last: date
    entries: int
    refusals: int


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    top: int
    """A round, even number that no bar exceeds."""
    days_per_bar: int

    @property
    def entries(self) -> int:
        return sum(bar.entries for bar in self.bars)

    @property
    def refusals(self) -> int:
        return sum(bar.refusals for bar in self.bars)


def chart(counts: Mapping[date, tuple[int, int]], first: date, last: date) -> Chart:
    days = (last - first).days + 1
    step = 1 if days <= MAX_BARS else 7 * math.ceil(days / (7 * MAX_BARS))
    sums = [[0, 0] for _ in range(0, days, step)]
    for day, (entries, refusals) in counts.items():
        if first <= day <= last:
            total = sums[(day - first).days // step]
            total[:] = total[0] + entries, total[1] + refusals
    bars = [
        Bar(first + timedelta(start), first + timedelta(min(start + step, days) - 1), *total)
        for start, total in zip(range(0, days, step), sums, strict=True)
    ]
    tallest = max(2, *map(sum, sums)) if sums else 2
    scale = 10 ** math.floor(math.log10(tallest))
    top = next(each * scale for each in _ROUND if each * scale >= tallest and each * scale % 2 == 0)
    return Chart(bars, top, step)

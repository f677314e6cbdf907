"""A schedule as a grid of hours, and back. Minutes outside the painted hours stay as they were."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from device.access.schedule import DAY, DAYS, HOLIDAY, Schedule

ROWS = (*DAYS, HOLIDAY)
_HOUR = (1 << 60) - 1
_WEEK = len(DAYS)


def cells(schedule: Schedule | None) -> list[list[int]]:
    """How many minutes of each hour of each of ROWS it admits."""
    masks = schedule.minutes if schedule else (0,) * len(ROWS)
    shown = (mask | masks[_day_before(row)] >> DAY for row, mask in enumerate(masks))
    return [[(mask >> 60 * hour & _HOUR).bit_count() for hour in range(24)] for mask in shown]


def paint(schedule: Schedule | None, rows: Iterable[int], hours: Iterable[int], on: bool) -> str:
    """Its text with these hours added or taken out. Empty if none is left."""
    masks = list(schedule.minutes) if schedule else [0] * len(ROWS)
    brush = sum(_HOUR << 60 * hour for hour in hours)
    for row in rows:
        masks[row] = masks[row] | brush if on else masks[row] & ~brush
        masks[_day_before(row)] &= ~(brush << DAY)
    for row in range(len(ROWS)):
        before = _day_before(row)
        # Hours past midnight can be written only as the end of a span that is under a day long.
        for start, end in _spans(masks[before]):
            if end > DAY and (start >= DAY or end - start >= DAY):
                spilt = masks[before] & (1 << end) - (1 << max(start, DAY))
                masks[before] &= ~spilt
                masks[row] |= spilt >> DAY
    return _text(masks)


def _day_before(row: int) -> int:
    return (row - 1) % _WEEK if row < _WEEK else row


def _spans(mask: int) -> Iterator[tuple[int, int]]:
    return (run.span() for run in re.finditer("1+", f"{mask:b}"[::-1]))


def _text(masks: list[int]) -> str:
    days_of: dict[str, list[int]] = {}
    for row, mask in enumerate(masks):
        if mask:
            days_of.setdefault(",".join(_written(*span) for span in _spans(mask)), []).append(row)
    return "; ".join(f"{_days(rows)} {hours}" for hours, rows in days_of.items())


def _written(start: int, end: int) -> str:
    if end - start >= DAY and end > DAY:
        return f"{_written(start, DAY)},{_written(0, end - DAY)}"
    ends = start, end - DAY if end > DAY else end
    return "-".join(f"{each // 60:02}:{each % 60:02}" for each in ends) + "+1" * (end > DAY)


def _days(rows: list[int]) -> str:
    runs = groupby(enumerate(rows), lambda pair: (pair[1] - pair[0], pair[1] < _WEEK))
    names = ([ROWS[row] for _, row in run] for _, run in runs)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run) for run in names)

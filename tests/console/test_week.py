from datetime import datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from device.access.schedule import Schedule
from enroll_tool.console import week

MONDAY = datetime(2031, 6, 30)
STARTS = [None, "mon-fri 08:30-17:45", "fri,sun,hol 22:15-02:30+1", "mon-sun 20:00-19:00+1"]
strokes = st.tuples(
    st.sets(st.integers(0, 7), min_size=1),
    st.builds(lambda a, b: range(min(a, b), max(a, b) + 1), st.integers(0, 23), st.integers(0, 23)),
    st.booleans(),
)


@given(st.sampled_from(STARTS), st.lists(strokes, min_size=1, max_size=3))
def test_painting_changes_the_painted_hours_and_no_others(start, strokes):
    schedule = start and Schedule.parse(start)
    expected = week.cells(schedule)
    for rows, hours, on in strokes:
        text = week.paint(schedule, rows, hours, on)
        schedule = Schedule.parse(text) if text else None
        for row in rows:
            for hour in hours:
                expected[row][hour] = 60 * on
        assert week.cells(schedule) == expected


def test_the_grid_shows_what_the_door_admits():
    for schedule in map(Schedule.parse, STARTS[1:]):
        admitted = [schedule.admits(MONDAY + timedelta(minutes=n)) for n in range(7 * 24 * 60)]
        hours = [sum(admitted[start : start + 60]) for start in range(0, len(admitted), 60)]
        assert [each for row in week.cells(schedule)[:7] for each in row] == hours


def test_minutes_and_night_shifts_are_written_as_they_were():
    before = Schedule.parse("mon-fri 08:30-17:45; sat 22:00-02:00+1")
    assert week.paint(before, [7], [10], True) == f"{before}; hol 10:00-11:00"

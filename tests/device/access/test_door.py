import pytest

from device.access.door import Door, DoorSettings, Inputs


class Bench:
    """A door that is ticked ten times a second, and what it has said."""

    def __init__(self, owns_lock=True, **inputs):
        self.now, self.events = 0.0, []
        self.inputs = Inputs(False, False, False, False, False)._replace(**inputs)
        self.door = Door(DoorSettings(), self._hear, 0.0, owns_lock)
        self.door.sense(0.0, self.inputs)

    def _hear(self, event):
        self.events.append(f"{self.now:g} {event}")

    def hold(self, seconds, **inputs):
        self.inputs = self.inputs._replace(**inputs)
        for _ in range(round(seconds * 10)):
            self.door.sense(self.now, self.inputs)
            self.now = round(self.now + 0.1, 1)
        return self

    def grant(self, unlock_seconds=None):
        self.door.admit(self.now, "ann", unlock_seconds)
        return self


@pytest.mark.parametrize(("own", "seconds"), [(None, 5), (20, 20), (2, 5)])
def test_a_grant_unlocks_for_the_longer_of_the_two_times(own, seconds):
    assert Bench().grant(own).hold(30).events == [
        "0 unlock ann", f"{seconds} lock time up",
    ]  # fmt: skip


def test_it_relocks_once_the_door_has_opened_and_closed():
    bench = Bench().grant().hold(1).hold(2, door_contact=True).hold(9, door_contact=False)
    assert bench.events[1:] == ["1 open", "3 close", "3 lock door closed"]


def test_a_door_swinging_shut_behind_someone_else_does_not_cut_a_grant_short():
    bench = Bench().grant().hold(1, door_contact=True).grant().hold(9, door_contact=False)
    assert bench.events[2:] == ["1 close", "6 lock time up"]


def test_the_exit_button_does_not_shorten_a_longer_unlock():
    bench = Bench().grant(20).hold(1, exit_button=True).hold(30, exit_button=False)
    assert bench.events[1:] == ["0 exit", "20 lock time up"]


def test_a_stuck_exit_button_gives_one_pulse_and_a_fault():
    bench = Bench().hold(100, exit_button=True).hold(1, exit_button=False)
    assert bench.events == [
        "0 exit",
        "0 unlock",
        "5 lock time up",
        "20 fault exit button: stuck down",
        "100 fault-cleared exit button",
    ]


def test_a_button_that_is_down_at_the_start_gives_no_pulse():
    assert Bench(exit_button=True).hold(100).events == ["20 fault exit button: stuck down"]


@pytest.mark.parametrize(("own", "held_at"), [(None, 30), (20, 45)])
def test_a_held_door_raises_the_alarm_until_it_shuts(own, held_at):
    bench = Bench().grant(own).hold(100, door_contact=True)
    assert (bench.events[-1], bench.door.alarm) == (f"{held_at} held", "held")
    assert not bench.hold(1, door_contact=False).door.alarm


def test_forced_means_opened_with_no_unlock_and_no_handle():
    def forced(bench):
        return any("forced" in event for event in bench.hold(1, door_contact=True).events)

    assert forced(Bench())
    assert forced(Bench().hold(1, handle=True).hold(6, handle=False))
    assert forced(Bench().grant().hold(7))
    assert not forced(Bench().hold(1, handle=True).hold(3, handle=False))
    assert not forced(Bench().grant().hold(5.5))
    assert not forced(Bench(handle=None))
    assert not forced(Bench(door_contact=True))


def test_tamper_is_reported_from_the_start():
    assert Bench(tamper=True).hold(1).hold(1, tamper=False).events == [
        "0 tamper",
        "1 tamper-cleared",
    ]


def test_a_reader_leaves_the_lock_and_its_alarms_to_the_panel():
    bench = Bench(owns_lock=False).grant().hold(100, exit_button=True, door_contact=True)
    assert (bench.events, bench.door.unlocked_until) == (["0 open"], None)


@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_stuck_handle_switch_is_a_fault_and_hides_no_forced_entry(from_the_start):
    bench = Bench(handle=from_the_start).hold(60, handle=True).hold(1, door_contact=True)
    assert bench.hold(1, handle=False).events == [
        "0 handle",
        "20 fault handle: stuck down",
        "60 open",
        "60 forced",
        "61 fault-cleared handle",
    ]

"""The daemon and its guard on the real gpiozero, lgpio and libgpiod, over a stand-in kernel."""

import fcntl
import os
import signal
import time
from importlib.util import find_spec

import pytest

from device.access.credentials import Card
from device.sim.mock_wiegand import card_frame

pytestmark = pytest.mark.skipif(
    not (find_spec("lgpio") and find_spec("gpiod")), reason="lgpio or gpiod is not installed"
)

RELAY, EXIT_BUTTON, LAMP = 17, 27, 18
SAY_CARDS = """
import sys
from device.runtime.controller import Controller
Controller.card = lambda _, card: print("shown", card, file=sys.stderr)
"""


def start(rig, prelude=""):
    rig.start(prelude, wait=False).expect("start")
    rig.wait(lambda: rig.count("fault start-up:") or rig.count("fault link:"))


def test_the_relay_is_high_only_for_the_exit_button_and_a_stopped_guard_is_replaced(rig, board):
    rig.configure(door={"unlock_seconds": 60})
    start(rig)
    assert board.history(RELAY) == ["input", "0"]
    board.ground(EXIT_BUTTON)
    rig.wait(lambda: board.history(RELAY)[-1] == "1")
    os.kill(rig.guard(), signal.SIGSTOP)
    rig.expect("fault-cleared relay")
    assert rig.stop() == 0
    by_the_guard, by_the_daemon = ["input", "0", "1"], ["input", "0"]
    assert board.history(RELAY) == [*by_the_guard, *by_the_daemon, "input", "0", "input"]
    assert "1" not in board.history(LAMP)
    assert rig.run("lock").returncode == 0


def test_cut_wires_raise_alarms_and_a_card_is_read_from_the_kernels_edges(rig, board):
    rig.configure(pins={"wiegand_d0": 5, "wiegand_d1": 6})
    start(rig, SAY_CARDS)
    board.release(22)
    board.release(23)
    rig.expect("forced")
    rig.expect("tamper")
    rig.wait(lambda: board.history(5) == ["falling"])

    def shown():  # the first may come before the reader's task has begun to listen
        board.send(card_frame(Card(123, 45678), 37))
        time.sleep(0.4)
        return rig.count("shown 123:45678")

    rig.wait(shown)
    board.ground(6)
    rig.expect("fault card reader: DATA1 held low:")
    assert (rig.stop(), board.history(RELAY)) == (0, ["input", "0", "input"])


def test_a_busy_pin_is_named_and_there_is_no_fallback(rig, board):
    with (board.folder / "owner24").open("w") as owner:
        fcntl.flock(owner, fcntl.LOCK_EX)
        assert "GPIO 24 (light): 'GPIO busy'" in rig.run().stderr
    (board.folder / "dev/gpiochip15").unlink()
    assert "no Raspberry Pi GPIO chip" in rig.run().stderr
    assert "1" not in board.history(RELAY)

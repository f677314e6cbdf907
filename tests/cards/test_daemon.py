"""The real daemon, with Wiegand frames on its pins and drawn faces at its camera."""

import signal
from dataclasses import replace

import pytest

from device.access.credentials import Card
from device.access.roster import Credentials, DoorMode, DoorRules
from device.sim.mock_wiegand import card_frame
from tests.device.access.bench import CARDS, CODE, LOST_CARD, MEMBERS
from tests.hil.rig import Rig
from tests.usb.provision import provision

OWNERS_CARD, LONG_CARD = Card(42, 1), Card(4242, 500_000)
# So that the test need not sit through each denial's signal.
QUICK_SIGNALS = "import device.access.signals as signals; signals.BEAT = 0.01"


@pytest.fixture
def door(tmp_path, models, roster):
    owner = replace(roster.members[0], credentials=Credentials(cards=(OWNERS_CARD,)))
    carder = MEMBERS["carder"]
    cards = replace(carder.credentials, cards=(CARDS["carder"], LONG_CARD))
    members = owner, replace(carder, credentials=cards), MEMBERS["coder"], MEMBERS["ann"]
    with Rig(tmp_path, models, pins={"wiegand_d0": 5, "wiegand_d1": 6}) as rig:
        served = replace(roster, members=members, door=DoorRules(DoorMode.CARD_AND_LIPS))
        provision(rig.state / "link", served)
        yield rig.start(QUICK_SIGNALS)


def pulses(door):
    """The relay's whole history, which must start and end off: each pulse's length in seconds."""
    history = door.history()
    assert [level for _, level in history] == [0, 1] * (len(history) // 2) + [0]
    return [round(off - on) for (on, _), (off, _) in zip(history[1::2], history[2::2], strict=True)]


def answers(door):
    return [str(event) for event in door.log() if event.kind in ("grant", "deny")]


def test_card_and_lips_opens_for_both_and_for_nothing_less(door, clips):
    door.show(clips.right)
    door.expect("no-attempt no card")
    for card, clip in (CARDS["ann"], "right"), (OWNERS_CARD, "stranger"), (OWNERS_CARD, "wrong"):
        denials = door.count("deny")
        door.present(card)
        door.show(getattr(clips, clip))
        door.expect("deny", denials + 1)
    assert door.levels() == [0]
    door.present(OWNERS_CARD)
    door.show(clips.right)
    door.expect("lock")
    assert (door.stop(), pulses(door)) == (0, [1])
    assert answers(door)[1:] == [
        "deny owner unknown face",
        "deny owner wrong password",
        "grant owner",
    ]


def test_a_card_alone_and_a_card_with_its_code(door):
    frame = card_frame(CARDS["carder"], 26)
    door.send(frame[:-1], frame[:-1] + "10"[int(frame[-1])], "0" * 26, "1" * 26)
    door.present(LOST_CARD)
    door.type(f"{CODE}#")
    door.present(CARDS["coder"])
    door.type("000000#")
    door.expect("deny coder")
    assert door.levels() == [0]
    for opened, (card, length) in enumerate([(CARDS["carder"], 26), (LONG_CARD, 37)], 1):
        door.present(card, length)
        door.expect("lock", opened)
    door.present(CARDS["coder"], 34)
    door.type(f"{CODE}#", 8)
    door.expect("lock", 3)
    assert (door.stop(), pulses(door)) == (0, [1, 1, 1])
    assert answers(door) == [
        "deny carder revoked card", "deny coder wrong code",
        "grant carder", "grant carder", "grant coder",
    ]  # fmt: skip
    written = [path.read_bytes() for path in door.state.rglob("*") if path.is_file()]
    assert not any(CODE.encode() in each for each in [*written, "".join(door.output()).encode()])


def test_guessing_cards_brings_a_wait_that_outlasts_a_power_cut_and_stops_nobody_leaving(door):
    for number in range(1, 11):
        door.present(Card(42, 1000 + number))
        door.expect("deny", number)
    door.wait(lambda: '"unknown_cards": 10' in (door.state / "lockout.json").read_text())
    door.stop(signal.SIGKILL)
    door.start().present(CARDS["carder"])
    door.expect("deny waiting after unknown cards")
    door.press_exit()
    door.expect("lock")
    assert (door.stop(), pulses(door), door.count("grant")) == (0, [1], 0)

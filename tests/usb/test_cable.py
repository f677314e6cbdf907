import base64
import random
import time
from contextlib import closing
from threading import Thread
from types import SimpleNamespace

import pytest

from device.access.events import Event, Kind
from device.link import cable as door_end
from device.link.channel import Channel, tls_context
from device.link.door import Glimpse
from device.link.errors import Disconnected, LinkError
from device.link.keys import PrivateKey
from device.link.line import Deframer, Line, Packet, SerialPipe
from device.link.messages import (
    CameraUse,
    Checkup,
    Greeting,
    Op,
    Status,
    dump,
    read_reply,
    request_for,
)
from device.link.request_handler import RequestHandler
from device.link.session import Session
from device.vision.phase import Phase
from enroll_tool.usb import cable as laptop_end
from enroll_tool.usb import connection
from enroll_tool.usb.cable import Cable
from tests.usb.bare_door import UNSCORABLE
from tests.usb.support import Laptop, wait_for


def connect(laptop, door):
    return Cable(laptop.site, str(door.wire.laptop))


def test_push_status_doctor_clock_and_log(laptop, front):
    laptop.add("Ада", "李雷")
    assert "front: up to date; 2 new log events" in laptop("push", *front.port)
    assert front.names == ["Ада", "李雷"]
    status = laptop("doors", "status", *front.port)
    assert "admits: Ада, 李雷" in status
    assert "camera: fine \\x1b[2J" in status
    assert laptop("doors", "doctor", *front.port, status=1) == "camera: fine\nlamp: dead\n"
    front.clock, before = None, time.time()
    laptop("doors", "clock", "front", *front.port)
    assert before <= front.clock <= time.time()
    front.note(Event(Kind.TAMPER))
    assert "front  tamper" in laptop("log", "--fetch", *front.port)


def test_push_sets_only_a_clock_that_is_not_trusted(laptop, front):
    front.clock = 5.0
    laptop("push", *front.port)
    assert front.clock == 5.0
    front.clock = None
    laptop("push", *front.port)
    assert front.clock > 5.0


def test_a_clock_that_cannot_be_set_holds_up_no_push(laptop, front):
    front.clock, front.set_clock = None, lambda now: 1 / 0
    assert "up to date" in laptop("push", *front.port)


def test_pairing_needs_the_jumper(laptop, new_door):
    door = new_door()
    assert "jumper is not set" in laptop("doors", "pair", "front", *door.port, status=2)
    assert door.store.trust.site is None
    assert laptop.site.doors == []


def test_a_forgotten_jumper_allows_no_second_pairing(laptop, new_door, tmp_path):
    door = new_door()
    door.jumper = True
    laptop("doors", "pair", "front", *door.port)
    other = Laptop(tmp_path / "other")
    assert "jumper has been used" in other("doors", "pair", "mine", *door.port, status=2)
    assert door.store.trust.site == laptop.site.index.key.public


def test_the_jumper_resets_erases_and_logs(laptop, front, tmp_path):
    laptop.add("ada")
    laptop("push", *front.port)
    front.pair(Laptop(tmp_path / "other"), "mine")
    assert front.names == []
    assert front.logged(Kind.RESET) == ["by jumper; the roster is erased"]
    assert not list(front.wire.door.parent.glob("link/*roster*"))
    assert "not paired with this site" in laptop("push", *front.port, status=2)


def test_a_name_or_a_door_is_not_reused_unasked(laptop, front, new_door):
    second = new_door()
    second.jumper = front.jumper = True
    assert "already a door named front" in laptop("doors", "pair", "Front", *second.port, status=2)
    assert "already paired, as front" in laptop("doors", "pair", "back", *front.port, status=2)
    assert front.logged(Kind.RESET) == []
    laptop("doors", "pair", "front", "--replace", *second.port)
    assert laptop.site.door("front").key == second.store.trust.key.public


def test_the_wrong_door_is_noticed(laptop, front, new_door):
    new_door().pair(laptop, "back")
    assert "is front, not back" in laptop("push", "back", *front.port, status=2)


@pytest.mark.parametrize("op", sorted(set(Op) - {Op.HELLO, Op.PAIR}))
def test_another_site_is_not_obeyed(front, tmp_path, op):
    clock = front.clock
    with connect(Laptop(tmp_path / "other"), front) as cable:
        for _ in range(2):
            with pytest.raises(LinkError, match="not paired with this site"):
                cable.ask(Status, op, 1.0)
    assert (front.clock, front.recording) == (clock, False)
    assert front.logged(Kind.REFUSE) == ["the door is not paired with this site"]


def test_a_stranger_may_not_send_much_or_pair_in_another_name(laptop, front):
    front.jumper = True
    with closing(Line(str(front.wire.laptop), at_door=False)) as line:
        channel = Channel(SerialPipe(line, b"stranger"), tls_context(PrivateKey()))
        channel.shake_hands()
        channel.send(request_for(Op.PAIR, PrivateKey().public.raw))
        with pytest.raises(LinkError, match="not paired with this site"):
            read_reply(Greeting, channel.receive(1000))
        channel.send(request_for(Op.HELLO, bytes(30_000)))
        with pytest.raises(Disconnected, match="hung up"):
            channel.receive(1000)
    assert front.store.trust.site == laptop.site.index.key.public


def test_a_device_without_the_doors_key_gets_nothing(laptop, front, monkeypatch):
    monkeypatch.setattr(door_end, "tls_context", lambda key: tls_context(PrivateKey()))
    laptop.add("ada")
    assert "does not hold this door's key" in laptop("push", *front.port, status=2)
    assert front.names == []


def test_nothing_readable_crosses_the_cable(laptop, front):
    (ada,) = laptop.add("Adalheidis")
    laptop("push", *front.port)
    laptop("doors", "status", *front.port)
    heard = b"".join(front.wire.heard.values())
    payloads = b"".join(packet.payload for packet in Deframer().feed(heard))
    assert len(payloads) > 2000
    for secret in (
        b"Adalheidis",
        ada.id.encode(),
        b"camera",
        laptop.site.index.key.public.raw[:32],
    ):
        assert secret not in payloads


def test_a_recorded_session_does_nothing_when_played_again(laptop, front):
    front.wire.heard["to door"].clear()
    laptop("doors", "clock", *front.port)
    recording = bytes(front.wire.heard["to door"])
    front.clock = None
    with closing(Line(str(front.wire.laptop), at_door=False)) as line:
        line.send(Packet(False, 0, b"anything", 1))  # so that the door forgets the session's ID
        for packet in Deframer().feed(recording):
            line.send(packet)
    laptop("doors", "status", *front.port)
    assert front.clock is None


def test_chatter_and_echo_between_packets_are_skipped(laptop, front):
    def chatter(direction, data):
        noise = b"\nAT+GCAP\r\x00\xff" + base64.b64encode(bytes(40)) + b"\n"
        echo = Packet(direction == "to door", 2, b"whatever", 0).encode()
        return data.replace(b"\n\n", b"\n" + noise + echo + b"\n")

    front.wire.meddle = chatter
    laptop.add("ada", profile=bytes(100_000))
    laptop("push", *front.port)
    assert front.names == ["ada"]


@pytest.mark.parametrize("direction", ["to door", "to laptop"])
@pytest.mark.parametrize("where", [0.0, 0.5, 0.85])
def test_a_flipped_bit_costs_only_a_retry(laptop, front, direction, where):
    laptop.add("ada", profile=random.Random(0).randbytes(60_000))
    heard = front.wire.heard[direction]
    heard.clear()
    laptop("push", *front.port)
    target, flips = len(heard) + int(where * len(heard)) + 20, []

    def flip(way, data):
        if way != direction or flips or len(heard) <= target:
            return data
        flips.append(place := max(0, len(data) - (len(heard) - target)))
        return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]

    front.wire.meddle = flip
    laptop.add("bo", profile=random.Random(1).randbytes(60_000))
    assert "up to date" in laptop("push", *front.port)
    assert flips
    assert front.names == ["ada", "bo"]


def test_unplugging_ends_recording_and_plugging_in_again_goes_on(laptop, front):
    with connect(laptop, front) as cable:
        cable.glimpse()
        assert front.recording
        front.wire.close()
        wait_for(lambda: not front.recording)
        replug = Thread(target=lambda: (time.sleep(0.5), front.wire.plug()))
        replug.start()
        assert not cable.ask(Checkup, Op.DOCTOR).healthy
        replug.join()


def test_a_cable_that_stays_out_is_reported(laptop, front, monkeypatch):
    monkeypatch.setattr(connection, "RECONNECT_SECONDS", 0)
    with connect(laptop, front) as cable, pytest.raises(LinkError, match="cannot reach the door"):
        front.wire.close()
        cable.ask(Status, Op.STATUS)


def test_recording_ends_when_the_laptop_falls_silent(laptop, front, monkeypatch):
    monkeypatch.setattr(Channel.receive, "__defaults__", (2.0,))
    with connect(laptop, front) as cable:
        cable.glimpse()
        wait_for(lambda: not front.recording)
        assert cable.ask(Status, Op.STATUS).report.time


def test_recording_ends_sixty_seconds_after_the_last_take(front):
    now = 0.0
    session = Session(RequestHandler(front.store, front), lambda key: True, lambda: now)
    session.handle(Op.RECORD, dump(CameraUse()))
    now = 50.0
    front.glimpses.append(Glimpse(Phase.SETTLING, take=b"take"))
    assert session.handle(Op.RECORD, dump(CameraUse())).take == b"take"
    now = 109.0
    session.handle(Op.RECORD, dump(CameraUse()))
    assert front.recording
    now = 110.0
    with pytest.raises(LinkError, match="no take for 60 s"):
        session.handle(Op.RECORD, dump(CameraUse()))
    assert not front.recording


def test_a_profile_that_the_door_cannot_score_costs_that_user_alone(laptop, front):
    laptop.add("ada", "cy")
    laptop("push", *front.port)
    laptop.add("bo", profile=UNSCORABLE)
    laptop("users", "remove", "cy")
    output = laptop("push", *front.port, status=1)
    assert "it cannot recognise bo: cannot score this profile" in output
    assert front.names == ["ada"]
    assert "behind" in laptop("doors")
    assert "admits: ada\n" in laptop("doors", "status", *front.port)


def test_a_fault_in_the_door_is_reported_and_the_link_lives_on(laptop, front):
    front.doctor = lambda: 1 / 0
    assert "ZeroDivisionError" in laptop("doors", "doctor", *front.port, status=2)
    laptop("push", *front.port)


def test_the_port_is_found_among_others(monkeypatch):
    def plugged(*ports):
        found = [SimpleNamespace(device=name, vid=vid, pid=pid) for name, vid, pid in ports]
        monkeypatch.setattr(laptop_end, "comports", lambda: found)
        return laptop_end.find_port()

    others = ("COM1", None, None), ("COM3", 0x2341, 0x0043)
    assert plugged(*others, ("COM7", 0x0525, 0xA4A7)) == "COM7"
    with pytest.raises(LinkError, match="no door is on the cable"):
        plugged(*others)
    with pytest.raises(LinkError, match="--port COM7 or COM8"):
        plugged(("COM7", 0x0525, 0xA4A7), ("COM8", 0x0525, 0xA4A7))

"""The network link, between doors and laptops that all live on loopback."""

import shutil
import socket
import time
from contextlib import ExitStack, closing, suppress
from threading import Barrier

import pytest

from device.access.events import Event, Kind
from device.config import Config
from device.link import network
from device.link.channel import Channel, TcpPipe, tls_context
from device.link.errors import LinkError
from device.link.handover import hand_over
from device.link.keys import PrivateKey, PublicKey
from device.link.messages import Op
from enroll_tool.admin import doors, pairing, push
from enroll_tool.admin.connect import connect
from enroll_tool.usb import cable
from enroll_tool.usb.network import Network
from tests.usb.support import Laptop, free_port, wait_for


@pytest.fixture
def online(laptop, new_door, monkeypatch):
    monkeypatch.setattr(cable, "comports", list)

    def add(name, **details):
        door, site = new_door(**{"cable": False, "network": True} | details), laptop.site
        site.save()
        with door.link._handler.turn:
            door.store.pair(site.index.key.public)
        pairing.by_key(site, name, door.store.trust.key.public.to_text("door"))
        doors.configure(site, name, address=door.address)
        return door

    return add


def dial(door):
    return socket.create_connection((door.network.address, door.network.port), 10)


def is_closed(connection):
    with suppress(ConnectionResetError):
        while connection.recv(4096):
            pass
    return True


def test_it_is_off_unless_configured():
    assert Config().network is None


def test_every_command_works_with_no_lead(laptop, online):
    door = online("front")
    laptop.add("ada")
    assert "front: up to date" in laptop("push")
    assert "admits: ada" in laptop("doors", "status")
    assert "lamp: dead" in laptop("doors", "doctor", "front", status=1)
    laptop("doors", "unlock", "front")
    door.note(Event(Kind.TAMPER))
    assert "front  tamper" in laptop("log", "--fetch")
    with connect(laptop.site, "front") as link:
        assert link.glimpse(picture=True).picture and door.recording
    wait_for(lambda: not door.recording)
    assert len(door.orders) == 1


def test_with_several_doors_and_no_lead_one_must_be_named(laptop, front, online):
    online("shed")
    assert "add a door's name, such as shed" in laptop("doors", "status", status=2)


def test_one_push_reaches_the_cable_and_the_network_and_names_the_rest(laptop, front, online):
    back, shed = online("back"), online("shed")
    shed.stop()
    laptop.add("ada")
    output = laptop("push", *front.port, status=2)
    assert front.names == back.names == ["ada"]
    assert "shed: cannot reach the door" in output and "need `lipgate push`: shed." in output
    assert "not on the cable" in laptop("push", "front", "back", status=2)
    output = laptop("doors", "lockdown", status=2)
    assert back.lockdown and "front: NOT CONFIRMED" in output and "shed: NOT CONFIRMED" in output


def test_the_cable_stands_in_for_a_network_that_is_down(laptop, front, monkeypatch):
    monkeypatch.setattr(cable, "plugged_in", lambda: [str(front.wire.laptop)])
    laptop("doors", "set", "front", "--address", f"127.0.0.1:{free_port()}")
    for command in "push", "doors status front", "doors lockdown":
        laptop(*command.split())
    assert front.lockdown


def test_two_administrators_of_one_site_may_push_at_the_same_time(laptop, online, monkeypatch):
    door, real = online("front"), push.ask_each
    laptop.add("ada")
    laptop("push")

    def overtaken(links, question):
        answers = real(links, question)
        monkeypatch.setattr(push, "ask_each", real)
        laptop.add("bo")
        push.push_everywhere(laptop.site)
        laptop.add("cy")
        return answers

    monkeypatch.setattr(push, "ask_each", overtaken)
    assert "up to date" in laptop("push")
    assert door.names == ["ada", "bo", "cy"]


def test_a_removal_or_suspension_goes_straight_to_the_doors_in_reach(laptop, front, online):
    back, shed = online("back"), online("shed")
    laptop.add("ada", "bo")
    laptop("push", *front.port)
    shed.stop()
    assert "Still admitted until you push: front, shed." in laptop("users", "remove", "ada")
    laptop("users", "set", "bo", "--suspend")
    assert [(each.name, each.rules.suspended) for each in back.roster.members] == [("bo", True)]


def test_fifty_doors_are_pushed_to_at_once(laptop, online):
    fifty, together = [online(f"door {number}") for number in range(50)], Barrier(50, timeout=60)
    for door in fifty:
        door.set_clock = lambda now: together.wait()
    laptop.add("ada", "bo")
    assert laptop("push").count("up to date") == 50
    assert all(door.names == ["ada", "bo"] for door in fifty)
    for door in fifty:
        door.link._supervisor.close(0)  # or each is waited for in turn


@pytest.mark.parametrize("direction", ["read", "write"])
def test_a_connection_that_is_lost_at_any_step_is_made_again(
    laptop, online, monkeypatch, direction
):
    door, real, countdown = online("front"), getattr(TcpPipe, direction), 0

    def flaky(pipe, argument):
        nonlocal countdown
        if not pipe.at_door and (countdown := countdown - 1) == 0:
            pipe.socket.shutdown(socket.SHUT_RDWR)
            raise ConnectionResetError
        return real(pipe, argument)

    monkeypatch.setattr(TcpPipe, direction, flaky)
    monkeypatch.setattr("enroll_tool.usb.connection.RETRY_PAUSE_SECONDS", 0)
    for step in range(1, 40):
        laptop.add(f"user {step}")
        countdown = step
        assert "up to date" in laptop("push")
        was_cut, countdown = countdown <= 0, step
        laptop("doors", "unlock", "front")
        assert len(door.names) == len(door.orders) == step
        if not was_cut:
            break
    assert 6 < step < 39


def test_only_the_paired_site_gets_past_the_handshake(laptop, online, monkeypatch):
    door = online("front")
    door.jumper, sessions = True, []
    monkeypatch.setattr(network, "Session", lambda *arguments: sessions.append(arguments))
    site, stranger = laptop.site.index.key, PrivateKey()
    forged = hand_over(b"", stranger, stranger.public).replace(
        stranger.public.raw, site.public.raw, 1
    )
    genuine_but_not_theirs = hand_over(b"", site, PrivateKey().public)
    for chain in b"", forged, genuine_but_not_theirs:
        with closing(
            Channel(TcpPipe(dial(door), at_door=False), tls_context(stranger, chain))
        ) as talk:
            talk.shake_hands()
            with pytest.raises(LinkError, match="not paired with this site"):
                talk.receive(100)
    with dial(door) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert is_closed(connection)
    assert (sessions, door.entries) == ([], [])


def test_nobody_pairs_over_the_network_even_with_the_jumper(laptop, online, new_door):
    door = online("front")
    wait_for(lambda: not door.store.trust.jumper_spent)
    door.jumper, key = True, door.store.trust.key
    with connect(laptop.site, "front") as link, pytest.raises(LinkError, match="not by network"):
        link.ask(PublicKey, Op.PAIR, laptop.site.index.key.public.raw)
    assert door.store.trust.key == key
    with dial(new_door(cable=False, network=True)) as unpaired:
        assert is_closed(unpaired)


def test_a_new_site_key_is_followed_and_the_old_one_shut_out(laptop, online, tmp_path):
    door = online("front")
    lost = Laptop(shutil.copytree(laptop.folder, tmp_path / "lost"))
    with connect(lost.site, "front") as still_open:
        laptop("site", "rekey")
        laptop("site", "rekey")
        assert "up to date" in laptop("push")
        with pytest.raises(LinkError, match="not paired with this site"):
            still_open.glimpse()
    assert "not paired with this site" in lost("doors", "unlock", "front", status=2)
    assert door.orders == []


def test_another_door_at_the_address_gets_nothing(laptop, online):
    online("front")
    back = online("back")
    laptop("doors", "set", "front", "--address", back.address)
    assert "does not hold this door's key" in laptop("doors", "unlock", "front", status=2)
    assert back.orders == []


def test_a_door_that_never_answers_holds_up_no_other(laptop, online, monkeypatch):
    monkeypatch.setattr(Network, "handshake_timeout", 1.5)
    front, _ = online("front"), online("mute")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        laptop("doors", "set", "mute", "--address", f"127.0.0.1:{mute.getsockname()[1]}")
        laptop.add("ada")
        assert "mute: cannot reach the door: there is no answer" in laptop("push", status=2)
    assert front.names == ["ada"]


def test_slow_callers_keep_out_nobody_and_are_dropped(laptop, online, monkeypatch):
    monkeypatch.setattr(network, "HANDSHAKE_TIMEOUT", 60)
    door = online("front")
    with ExitStack() as stack:
        slow = [stack.enter_context(dial(door)) for _ in range(network.MAX_HANDSHAKES + 20)]
        for connection in slow:
            with suppress(OSError):
                connection.sendall(b"\x16\x03")
        laptop("doors", "unlock", "front")
        assert door.orders and is_closed(slow[0])
        monkeypatch.setattr(network, "HANDSHAKE_TIMEOUT", 0.1)
        assert is_closed(stack.enter_context(dial(door)))


def test_many_handshakes_get_only_their_share_of_the_processor(online):
    door, context = online("front"), tls_context(PrivateKey())
    (listener, *_) = (task for task in door.link._tasks if task.name == "network")
    clock = time.pthread_getcpuclockid(listener._thread.ident)
    began, used = time.monotonic(), time.clock_gettime(clock)
    for _ in range(60):
        with closing(Channel(TcpPipe(dial(door), at_door=False), context)) as talk:
            talk.shake_hands()
    share = (time.clock_gettime(clock) - used) / (time.monotonic() - began)
    assert share < 1.5 * network.HANDSHAKE_SHARE  # a busy machine can only lower it


def test_a_port_that_is_taken_is_a_fault_and_is_tried_again(laptop, online):
    door = online("front")
    door.stop()
    with socket.create_server((door.network.address, door.network.port)):
        door.start()
        assert "cannot listen" in wait_for(lambda: door.link._supervisor.faults()["network"])
    wait_for(lambda: not door.link._supervisor.faults()["network"])
    assert "up to date" in laptop("push")

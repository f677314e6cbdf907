"""The real tool and the real daemon, as processes of their own, over a pty and over a folder."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import pytest

from device.access.credentials import Card
from device.link.keys import PrivateKey
from device.link.messages import Op
from device.link.stick import MAX_ROSTER_FILE_BYTES as LIMIT
from device.storage.trust import Store
from enroll_tool.admin.connect import connect
from enroll_tool.site.site import Site
from tests.hil.rig import Rig
from tests.usb.clips import OTHER_PHRASES, clip, takes
from tests.usb.provision import sealed
from tests.usb.support import PASSPHRASE, free_port
from tests.usb.wire import Wire

FULL = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
# Permissions do not stop root, as whom tests often run.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event == "open" and arguments[2] & os.O_WRONLY and ".receipt" in str(arguments[0]):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""


class Tool:
    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {"LIPGATE_PASSPHRASE": PASSPHRASE, "LIPGATE_SITE": str(folder)}

    def start(self, *arguments):
        command = [sys.executable, "-m", "enroll_tool", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=self.env, encoding="utf-8", **pipes)

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output


@pytest.fixture
def lipgate(tmp_path):
    return Tool(tmp_path / "site")


@pytest.fixture
def rig(tmp_path, models):
    with Rig(tmp_path / "door", models, pins={"lamp": False}) as rig:
        yield rig


@pytest.fixture
def wire(tmp_path, rig, lipgate):
    with closing(Wire(tmp_path)) as wire:
        rig.configure(usb={"cable": wire.door})
        lipgate.env["LIPGATE_PORT"] = str(wire.laptop)
        yield wire


@pytest.fixture
def attempt(tmp_path):
    return clip(tmp_path / "attempt", take=9)


def opens_for(rig, attempt):
    """Checked against the relay's whole history."""
    before, verdicts, grants = (
        rig.levels(),
        rig.count("grant") + rig.count("deny"),
        rig.count("grant"),
    )
    rig.show(attempt)
    rig.wait(lambda: rig.count("grant") + rig.count("deny") > verdicts)
    granted = rig.count("grant") > grants
    rig.wait(lambda: rig.levels() == before + [1, 0] * granted)
    return granted


def insert(rig, stick, prelude=""):
    """What the stick's unit does between mounting and signalling."""
    result = rig.run("stick", stick, prelude=prelude)
    return result.returncode, result.stdout + result.stderr


def framed(update):
    return b"LIPGATER\x02" + len(update).to_bytes(4) + update + bytes(4)


def install(rig, lipgate, stick, tmp_path):
    """A door paired at install that admits Ада, by a roster that is still on the stick."""
    door_key = rig.run("pair", lipgate("site", "key").split()[-1]).stdout
    lipgate("doors", "pair", "front", "--key", door_key)
    lipgate("enroll", "Ада", "--takes", takes(tmp_path / "takes"))
    lipgate("push", "--stick", stick)
    rig.start()
    assert insert(rig, stick) == (0, "the roster is applied\n")


def test_by_cable_pair_enrol_unlock_remove_refused(rig, lipgate, wire, attempt, tmp_path):
    rig.start()
    assert "jumper is not set" in lipgate("doors", "pair", "front", status=2)
    rig.switch("jumper", True)
    lipgate("doors", "pair", "front")
    rig.switch("jumper", False)

    said, decoys = [], iter(OTHER_PHRASES)
    with lipgate.start("enroll", "Ада", "--door", "front") as enrolling:
        for number, line in enumerate(enrolling.stdout):
            said.append(line)
            if line.startswith("Take"):
                rig.expect("record began")
                rig.show(clip(tmp_path, take=number), wait=False)
            elif line.startswith("Decoy"):
                rig.show(clip(tmp_path, phrase=next(decoys)), wait=False)
            elif line.startswith("Now a real attempt"):
                assert (rig.levels(), rig.count("grant"), rig.count("deny")) == ([0], 0, 0)
                rig.show(attempt)
    assert enrolling.returncode == 0, "".join(said)
    assert "Take 3 of 5: say the password.\n" in said
    assert "Trial: Ада is granted.\n" in said
    rig.wait(lambda: rig.levels() == [0, 1, 0])

    assert "admits: Ада" in lipgate("doors", "status")
    assert (
        json.loads(lipgate("log", "--event", "grant", "--json", "--fetch").splitlines()[-1])["user"]
        == "Ада"
    )
    assert "Still admitted until you push: front." in lipgate("users", "remove", "Ада")
    assert "front: up to date" in lipgate("push")
    assert not opens_for(rig, attempt)


def test_by_stick_unlock_survive_bad_sticks_remove_refused(rig, lipgate, stick, attempt, tmp_path):
    install(rig, lipgate, stick, tmp_path)
    (roster,) = stick.glob("lipgate/*.roster")
    receipt, rolled_back = roster.with_suffix(".receipt"), roster.read_bytes()
    assert "front: up to date" in lipgate("push", "--stick", stick)
    good = roster.read_bytes()
    assert insert(rig, stick)[0] == 0
    held = Store(rig.state / "link").roster()

    site = Site.open(lipgate.folder, PASSPHRASE)
    key, door = site.index.key, site.door("front").key
    empty = replace(held, serial=held.serial + 1, members=())
    (tmp_path / "elsewhere").write_bytes(sealed(empty, key, door))
    for complaint, plant in (
        ("not signed with the paired key", framed(sealed(empty, PrivateKey(), door))),
        ("altered", good[:500] + bytes([good[500] ^ 1]) + good[501:]),
        ("incomplete", good[:-100]),
        ("no newer", rolled_back),
        ("addressed to another key", framed(sealed(empty, key, PrivateKey().public))),
        ("never made", framed(sealed(empty, key, door, follows={}))),
        ("newer version", b"LIPGATER\x03"),
        ("over the limit", lambda: (roster.touch(), os.truncate(roster, LIMIT + 1))),
        ("not a plain file", lambda: roster.symlink_to(tmp_path / "elsewhere")),
        ("not a plain file", lambda: os.mkfifo(roster)),
        ("no roster for this door", lambda: None),
    ):
        roster.unlink()
        plant() if callable(plant) else roster.write_bytes(plant)
        status, output = insert(rig, stick)
        assert status == 2 and complaint in output, output
        assert Store(rig.state / "link").roster() == held
    assert "no roster for this door" in lipgate("doors", "collect", stick, status=1)
    rig.expect("refuse", 11)
    assert "refuse  the roster is altered" in lipgate("log", "--door", "front")

    roster.write_bytes(good)
    for prelude, complaint in (READ_ONLY, "Read-only"), (FULL, "too large"):
        status, output = insert(rig, stick, prelude)
        assert status == 2 and "roster is applied" in output and complaint in output, output
        assert not list(stick.glob("lipgate/*receipt*"))

    trust = rig.state / "link" / "trust"
    for link in receipt, receipt.with_name(f".{receipt.name}.draft"):
        link.symlink_to(trust)
    assert insert(rig, stick)[0] == 0
    assert not receipt.is_symlink() and trust.read_bytes().startswith(b"LIPGATET")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "lipgate").symlink_to(trust.parent)
    assert "is a link" in insert(rig, tmp_path / "linked")[1]

    assert opens_for(rig, attempt)
    lipgate("users", "remove", "Ада")
    lipgate("push", "--stick", stick)
    assert insert(rig, stick)[0] == 0
    assert rig.run("stick-done", "success").returncode == 0
    assert "front: up to date" in lipgate("doors", "collect", stick)
    roster.write_bytes(good)
    assert "no newer" in insert(rig, stick)[1]
    assert not opens_for(rig, attempt)


def test_a_kill_at_each_write_step_leaves_a_working_door(rig, lipgate, stick, attempt, tmp_path):
    install(rig, lipgate, stick, tmp_path)
    link = rig.state / "link"
    rig.wait(lambda: not Store(link).trust.jumper_spent)  # the last write that it makes unasked
    rig.stop()
    before = shutil.copytree(link, tmp_path / "before")
    lipgate("users", "set", "Ада", "--rename", "Ada")
    lipgate("push", "--stick", stick)
    outcomes = []
    for step in count(1):
        shutil.rmtree(link)
        shutil.copytree(before, link)
        rig.start(f"from tests.usb.power_cut import cut_power; cut_power({str(link)!r}, {step})")
        finished = insert(rig, stick)[0] == 0
        assert (rig.stop() if finished else rig.process.wait()) == (
            0 if finished else -signal.SIGKILL
        )
        outcomes += [member.name for member in Store(link).roster().members]
        if finished:
            break
        if outcomes[-2:] == ["Ада", "Ada"] or step == 4:  # just after the commit, and well before
            assert opens_for(rig.start(), attempt)
            rig.stop()
    old = outcomes.count("Ада")
    assert 4 <= old < step
    assert outcomes == ["Ада"] * old + ["Ada"] * (step - old)


def test_by_network_orders_a_card_a_live_picture_and_a_removal_on_a_full_disk(
    rig, laptop, attempt, tmp_path
):
    port = free_port()
    rig.configure(
        network={"address": "127.0.0.1", "port": port}, pins={"wiegand_d0": 5, "wiegand_d1": 6}
    )
    door_key = rig.run("pair", laptop("site", "key").split()[-1]).stdout
    laptop("doors", "pair", "front", "--key", door_key)
    laptop("doors", "set", "front", "--address", f"127.0.0.1:{port}")
    laptop("enroll", "Ада", "--takes", takes(tmp_path / "takes"))
    rig.start()
    assert "front: up to date" in laptop("push")

    laptop("doors", "unlock", "front")
    rig.wait(lambda: rig.levels() == [0, 1, 0])
    laptop(
        "doors", "hold", "front", "--until", time.strftime("%H:%M", time.gmtime(time.time() + 600))
    )
    assert "lock: unlocked, held until" in laptop("doors", "status")
    laptop("doors", "lockdown")
    assert "lockdown" in laptop("doors", "unlock", "front", status=2)
    assert "lock: locked, in lockdown" in laptop("doors", "status")
    laptop("doors", "lockdown", "--end")
    laptop("doors", "clear")
    assert rig.levels() == [0, 1, 0, 1, 0]

    with connect(laptop.site, "front") as link:
        assert link.ask(Card | None, Op.CARD) is None
        rig.present(Card(12, 345))
        assert rig.wait(lambda: link.ask(Card | None, Op.CARD)) == Card(12, 345)

    stored = set(rig.state.rglob("*"))
    with connect(laptop.site, "front") as link:
        link.glimpse(aiming=True)
        rig.show(attempt, wait=False)
        seen = rig.wait(lambda: (each := link.glimpse(True, aiming=True)).face and each)
        assert 0 < seen.face.x < 1 and 0 < seen.face.size < 1
        jpeg = seen.picture
        assert max(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape) <= 480
        rig.wait(lambda: link.glimpse(aiming=True) and rig.count("played"))
    rig.expect("record ended")
    assert (rig.count("grant"), set(rig.state.rglob("*"))) == (0, stored)
    assert opens_for(rig, attempt)

    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    laptop("users", "remove", "Ада")
    assert "cannot write to its disk" in laptop("doors", "status")
    assert not opens_for(rig, attempt)
    rig.stop()
    rig.start()
    assert "admits: nobody" in laptop("doors", "status")
    assert "front: up to date" in laptop("push")

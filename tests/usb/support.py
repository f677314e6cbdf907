"""Fixtures for running `lipgate` in this process, against bare doors."""

import secrets
import socket
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path

import pytest
from click.testing import CliRunner

from device.access.roster import Roster
from device.link import cable, courier
from device.link.service import Link
from device.link.settings import LinkSettings, NetworkSettings
from device.storage.trust import Store
from enroll_tool.cli.main import main
from enroll_tool.site import vault
from enroll_tool.site.index import Training, User
from enroll_tool.site.site import Site
from tests.usb.bare_door import BareDoor
from tests.usb.wire import Wire

PASSPHRASE = "correct horse battery"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def add_user(site, name, profile=None, material=b"takes"):
    """Within an edit. The site and the link carry a profile without looking inside it."""
    blobs = site.vault.put(profile or f"profile of {name}".encode()), site.vault.put(material)
    user = User(secrets.token_hex(8), name, date(2030, 1, 2), Training(*blobs, 5, None, "fair"))
    site.users[user.id] = user
    return user


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Laptop:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"LIPGATE_PASSPHRASE": PASSPHRASE, "LIPGATE_SITE": str(folder), "TZ": "UTC"}

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(main, map(str, arguments), env=self.env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        self.stderr = result.stderr
        # The log says how fresh it is on stderr, apart from its rows.
        return result.stdout if arguments[0] == "log" and not status else result.output

    @property
    def site(self):
        return (Site.open if self.folder.exists() else Site.new)(self.folder, PASSPHRASE)

    def add(self, *names, **details):
        site = self.site
        with site.edit():
            return [add_user(site, name, **details) for name in names]


class Bench(BareDoor):
    """A bare door with a stick socket, and a lead or a port on loopback or both."""

    def __init__(self, stack, cable=True, network=False, state=None):
        super().__init__()
        # Not under tmp_path, which can be too long for a socket's address.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if cable:
            self.wire = stack.enter_context(closing(Wire(folder)))
            self.port = "--port", self.wire.laptop
        self.settings = LinkSettings(self.wire.door if cable else None, folder / "stick")
        self.network = NetworkSettings("127.0.0.1", free_port()) if network else None
        self.address = network and f"127.0.0.1:{self.network.port}"
        self.folder = state or folder / "link"
        self.link = None
        stack.callback(self.stop)
        self.start()

    def start(self):
        self.stop()
        self.store, self.roster = Store(self.folder), Roster()
        self.link = Link(self.settings, self.store, self, self.network).__enter__()
        if self.network:
            wait_for(self._listens)

    def stop(self):
        if self.link:
            self.link.__exit__()
        self.link = None

    def _listens(self):
        with socket.socket() as probe:
            return not probe.connect_ex((self.network.address, self.network.port))

    def pair(self, laptop, name):
        self.jumper = True
        laptop("doors", "pair", name, *self.port)
        self.jumper = False
        wait_for(lambda: not self.store.trust.jumper_spent)

    def insert(self, stick):
        return courier.carry(self.settings, stick)


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    monkeypatch.setattr(vault, "KIBIBYTES", 64)
    return Laptop(tmp_path / "site")


@pytest.fixture
def new_door(monkeypatch):
    monkeypatch.setattr(cable, "STRANGER_PAUSE_SECONDS", 0)
    with ExitStack() as stack:
        yield lambda **details: Bench(stack, **details)


@pytest.fixture
def front(laptop, new_door):
    door = new_door()
    door.pair(laptop, "front")
    return door


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"

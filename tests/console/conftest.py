import pytest

from tests.console.client import Client
from tests.usb.support import laptop, new_door, stick  # noqa: F401


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def locked(laptop):  # noqa: F811
    client = Client(laptop.folder)
    yield client
    client.console.end_sitting()
    client.console.lock()


@pytest.fixture
def client(locked, laptop):  # noqa: F811
    laptop.site.save()
    locked.console.unlock(laptop.site)
    return locked

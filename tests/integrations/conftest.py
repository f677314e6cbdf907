from contextlib import closing

import pytest

from tests.hil.conftest import clips, roster  # noqa: F401 (fixtures)
from tests.integrations.broker import MOSQUITTO, Broker
from tests.integrations.panel import Bus


@pytest.fixture
def broker(tmp_path):
    """Not started yet."""
    if not MOSQUITTO:
        pytest.skip("Mosquitto is not installed")
    with closing(Broker(tmp_path)) as broker:
        yield broker


@pytest.fixture
def bus(tmp_path):
    bus = Bus(tmp_path / "rs485")
    yield bus
    bus.unplug()

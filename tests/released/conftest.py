import pytest

from tests.released.archive import unpack
from tests.usb.support import new_door  # noqa: F401


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path)

import importlib
import sys
from pathlib import Path

import pytest


@pytest.fixture
def fake(monkeypatch):
    """Import a fresh stand-in for a library that exists only on a Pi."""
    monkeypatch.syspath_prepend(Path(__file__).with_name("fakes"))
    yield importlib.import_module
    for name in "picamera2", "libcamera":
        sys.modules.pop(name, None)

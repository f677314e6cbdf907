import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.hil.rig import Rig
from tests.pi.board import Board


@pytest.fixture(scope="session")
def kernel(tmp_path_factory):
    if built := os.environ.get("PI_KERNEL"):  # by try_real_libraries.sh, for another processor
        return Path(built)
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    library, source = (
        tmp_path_factory.mktemp("pi") / "kernel.so",
        Path(__file__).parent / "kernel.c",
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def board(tmp_path, kernel):
    return Board(tmp_path / "board", kernel)


@pytest.fixture
def rig(tmp_path, board):
    """A daemon on that board. It has no models, and so opens no camera."""
    with Rig(tmp_path, tmp_path / "no-models") as rig:
        rig.environment = board.environment
        rig.configure(camera={"kind": "picamera2"}, pins={"factory": "lgpio", "lamp": 18})
        yield rig

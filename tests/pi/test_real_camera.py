"""The camera's code on the real picamera2 and libcamera, with stand-ins for kernel and sensor.

libcamera is not on PyPI, so these are skipped unless try_real_libraries.sh runs them.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.hil.rig import CHECKOUT

pytestmark = pytest.mark.skipif(not find_spec("libcamera"), reason="libcamera is not installed")

PRELUDE = """
import os, sys, time
from pathlib import Path
from device.hardware.camera import CameraError
from device.hardware.exposure import FaceExposure
from device.hardware.settings import CameraSettings
from device.runtime.backends import live_frames

board, exposure = Path(os.environ["PI_BOARD"]), FaceExposure()

def descriptors():
    return len(os.listdir("/proc/self/fd"))

def failure(frames):
    try:
        for _ in zip(range(10), frames):
            pass
    except CameraError as error:
        return str(error)
    finally:
        frames.close()

def camera():
    return live_frames(CameraSettings(), exposure)
"""


def run(board, program):
    paths = [str(Path(__file__).with_name("sensor")), str(CHECKOUT), *sys.path]
    environment = os.environ | board.environment | {"PYTHONPATH": os.pathsep.join(paths)}
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + program], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_it_sees_the_whole_view_in_the_right_colours_and_outlives_a_pulled_cable(board):
    board.plug("dev/video0", b"pispbe")
    run(
        board,
        """
frames = camera()
first, second = next(frames), next(frames)
assert first.image.shape == (360, 640, 3) and (first.image == (0, 0, 200)).all()
assert 0 < second.time - first.time < 2 and abs(time.monotonic() - second.time) < 2
assert (first.tone.name, exposure.current) == ("PI_5", 0.01)
exposure.wanted = 0.05
for _ in range(5):
    next(frames)
(board / "silent").touch()
assert "no picture" in failure(frames)
(board / "silent").unlink()
assert failure(camera()) is None
before = descriptors()
assert [failure(camera()) for _ in range(3)] == [None] * 3
import gc; gc.collect()
assert descriptors() <= before, (before, descriptors())
""",
    )
    controls = (board.folder / "controls").read_text().splitlines()
    assert {"Mode (2304, 1296)", "LensPosition 2.0", "AeFlickerPeriod 10000"} <= set(controls)
    assert {"ExposureTime 20000", "AnalogueGain 2.5", "ExposureTimeMode 1"} <= set(controls)


def test_a_pi_5_whose_drivers_come_late_finds_its_camera_and_one_that_goes_leaks_nothing(board):
    run(
        board,
        """
assert failure(camera()) == "none found"
(board / "dev/video0").write_bytes(b"pispbe")
import device.hardware.camera_probe as probe; probe._failure_stands_until = 0
assert failure(camera()) is None
(board / "dev/video0").unlink()
before = descriptors()
assert all(failure(camera()) for _ in range(50))
assert descriptors() <= before, (before, descriptors())
""",
    )

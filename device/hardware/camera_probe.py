"""Look for a Pi camera from a child process, so that this one imports picamera2 only after it.

picamera2 decides once, when it is imported, whether the board is a Pi 5. Before the camera's
drivers are up it decides wrongly, and that process never finds the camera.
"""

import os
import subprocess
import sys
import time

from device.hardware.camera import CameraError

TIMEOUT = 60.0  # seconds, for a cold start on the slowest board
_REST = 3  # times as long as a search took, before the next
_SEARCH = "from picamera2 import Picamera2; raise SystemExit(not Picamera2.global_camera_info())"

_failure, _failure_stands_until = "", 0.0


def require_pi_camera() -> None:
    """Raise CameraError unless it is safe to import picamera2."""
    global _failure, _failure_stands_until
    if "picamera2" in sys.modules:
        return
    began = time.monotonic()
    if began >= _failure_stands_until:
        if not (_failure := _search()):
            return
        _failure_stands_until = began + (1 + _REST) * (time.monotonic() - began)
    raise CameraError(_failure)


def _search() -> str:
    """What is wrong, if anything."""
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-c", _SEARCH],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return f"libcamera did not answer for {TIMEOUT:g} s"
    if child.returncode == 0:
        return ""
    last_line = child.stderr.strip().rpartition("\n")[2]
    if last_line.startswith("ModuleNotFoundError"):
        return f"{last_line.partition(': ')[2]}; apt install python3-picamera2"
    return last_line if "Traceback" in child.stderr else "none found"

"""Where the two MediaPipe face models live, and proof that they are the right ones."""

import hashlib
import os
from pathlib import Path

import platformdirs

from device.errors import LipgateError

DETECTOR = "face_detection_short_range.tflite"
LANDMARKER = "face_landmark.tflite"
SHA256 = {
    DETECTOR: "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    LANDMARKER: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
}


class ModelError(LipgateError):
    pass


def default_folder() -> Path:
    return Path(
        os.environ.get("LIPGATE_MODELS") or platformdirs.user_cache_path("lipgate") / "models"
    )


def read_model(folder: Path, name: str) -> bytes:
    path = folder / name
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the face model: {error.strerror}") from error
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise ModelError(f"{path}: the face model is damaged")
    return content

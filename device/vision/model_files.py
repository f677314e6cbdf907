"""Where the face models live, and proof that they are the right ones."""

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
# Made on this machine from dlib's file. Its bytes depend on the library that lays them out, so it
# ends with their SHA-256 instead of having a known one.
FACE_NETWORK = "dlib_face_recognition_resnet_model_v1.tflite"
_DIGEST_SIZE = 32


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


def with_digest(model: bytes) -> bytes:
    return model + hashlib.sha256(model).digest()


def check_face_network(folder: Path) -> Path:
    """The path of the face network, once it is known to be whole."""
    path, digest = folder / FACE_NETWORK, hashlib.sha256()
    try:
        with path.open("rb") as file:
            remaining = path.stat().st_size - _DIGEST_SIZE
            while remaining > 0 and (block := file.read(min(remaining, 1 << 20))):
                digest.update(block)
                remaining -= len(block)
            whole = file.read() == digest.digest()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the face network: {error.strerror}") from error
    if not whole:
        raise ModelError(f"{path}: the face network is damaged")
    return path

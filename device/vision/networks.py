"""MediaPipe's face detector and landmark network, on LiteRT with XNNPACK."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from device.vision.model_files import DETECTOR, LANDMARKER, read_model
from device.vision.pose import Pose, points

_DETECTOR_SIDE = 128
_LANDMARKER_SIDE = 192
_CROP_PER_FACE = 1.5
RIGHT_EYE, LEFT_EYE = 33, 263  # outer corners


@dataclass(frozen=True, slots=True)
class FaceBox:
    """A square about a face, in frame pixels, with points as x + iy."""

    centre: complex
    side: complex
    """The top edge, from the picture's left to its right: its length and its tilt."""

    @classmethod
    def around(cls, landmarks: np.ndarray) -> "FaceBox":
        flat = points(landmarks)
        eye_line = flat[LEFT_EYE] - flat[RIGHT_EYE]
        tilt = eye_line / abs(eye_line)
        level = flat / tilt
        low = complex(level.real.min(), level.imag.min())
        high = complex(level.real.max(), level.imag.max())
        return cls((low + high) / 2 * tilt, max((high - low).real, (high - low).imag) * tilt)


_announcement = threading.Lock()
_announced = threading.Event()


@contextlib.contextmanager
def _first_announcement_hidden() -> Iterator[None]:
    """LiteRT announces XNNPACK on descriptor 2, once a process, and has no switch for it."""
    if _announced.is_set():
        yield
        return
    with _announcement, os.fdopen(os.dup(2), "w") as errors, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(errors.fileno(), 2)
            _announced.set()


class Network:
    """Safe to share between threads. LiteRT lets the others run while it works."""

    def __init__(self, model: Path | bytes) -> None:
        source = {"model_path": str(model)} if isinstance(model, Path) else {"model_content": model}
        self._interpreter = Interpreter(**source, num_threads=1)
        with _first_announcement_hidden():
            self._interpreter.allocate_tensors()
        self._mutex = threading.Lock()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self, picture: np.ndarray) -> list[np.ndarray]:
        """Every output for one (rows, columns, 3) float32 picture."""
        with self._mutex:
            self._interpreter.set_tensor(self._input, picture[None])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def _scaled(picture: np.ndarray, low: float) -> np.ndarray:
    """A B, G, R uint8 picture as R, G, B from `low` to 1."""
    scaled = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB).astype(np.float32)
    scaled *= (1 - low) / 255
    scaled += low
    return scaled


def _anchors(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _DETECTOR_SIDE / cells
    return np.repeat((centres[None, :] + 1j * centres[:, None]).ravel(), per_cell)


class Detector:
    _ANCHORS = np.concatenate([_anchors(16, 2), _anchors(8, 6)])

    def __init__(self, models: Path) -> None:
        self._network = Network(read_model(models, DETECTOR))

    def faces(self, image: np.ndarray) -> list[FaceBox]:
        """Every face in the picture, the largest first."""
        height, width = image.shape[:2]
        scale = max(height, width) / _DETECTOR_SIDE
        corner = complex(width, height) / 2 - (1 + 1j) * scale * _DETECTOR_SIDE / 2
        # Twice the size and then halved: nearly as smooth as a true area filter, and far cheaper.
        size = (2 * _DETECTOR_SIDE, 2 * _DETECTOR_SIDE)
        boxed = cv2.resize(
            Pose(corner, scale / 2).sample(image, size, cv2.BORDER_CONSTANT, cv2.INTER_NEAREST),
            (_DETECTOR_SIDE, _DETECTOR_SIDE),
            interpolation=cv2.INTER_AREA,
        )
        boxes, logits = self._network.run(_scaled(boxed, low=-1))

        faces: list[FaceBox] = []
        found = np.flatnonzero(logits[:, 0] > 0)
        for index in found[np.argsort(-logits[found, 0])]:
            offset, extent, right_eye, left_eye = points(boxes[index, :8].reshape(4, 2))
            centre = corner + scale * (self._ANCHORS[index] + offset)
            if all(abs(centre - face.centre) > abs(face.side) / 2 for face in faces):
                tilt = np.exp(1j * np.angle(left_eye - right_eye))
                faces.append(FaceBox(centre, scale * extent.real * tilt))
        return sorted(faces, key=lambda face: -abs(face.side))


class Landmarker:
    def __init__(self, models: Path) -> None:
        self._network = Network(read_model(models, LANDMARKER))

    def landmarks(self, image: np.ndarray, box: FaceBox) -> np.ndarray | None:
        """(468, 3) points in frame pixels, depth on the same scale; None if no face is there."""
        side = box.side * _CROP_PER_FACE
        crop = Pose(box.centre - side * (0.5 + 0.5j), side / _LANDMARKER_SIDE)
        mesh, logit = self._network.run(
            _scaled(crop.sample(image, (_LANDMARKER_SIDE, _LANDMARKER_SIDE)), low=0)
        )
        if not logit.item() > 0:
            return None
        mesh = mesh.reshape(-1, 3)
        flat = crop.place(points(mesh))
        return np.column_stack([flat.real, flat.imag, mesh[:, 2] * abs(crop.step)])

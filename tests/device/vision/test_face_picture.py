import cv2
import numpy as np
import pytest

from device.vision import face_picture
from device.vision.face_picture import FacePicture

FRAME = cv2.resize(np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8), (1280, 720))


@pytest.mark.parametrize("centre", [640 + 360j, 30 + 20j, 1270 + 700j])
@pytest.mark.parametrize("size", [250, 300 + 80j, 520 - 100j])
def test_a_near_face_is_cut_as_if_the_whole_frame_were_shrunk(centre, size, monkeypatch):
    places = centre + size * (face_picture._UNIT_SQUARE - 0.5 - 0.5j)
    landmarks = np.zeros((468, 2))
    landmarks[face_picture._LANDMARKS] = np.column_stack([places.real, places.imag])
    found = FacePicture.cut(FRAME, landmarks).pixels
    monkeypatch.setattr(face_picture, "_about", lambda image, pose: (image, pose))
    assert cv2.absdiff(found, FacePicture.cut(FRAME, landmarks).pixels).max() <= 1

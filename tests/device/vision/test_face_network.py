import gc
import weakref
from pathlib import Path

import cv2
import numpy as np
import pytest

from device.vision.face_network import load_face_network
from device.vision.face_picture import FacePicture
from device.vision.model_files import FACE_NETWORK, ModelError
from enroll_tool.drawn_faces import PEOPLE, photo
from tests.speech import network, said


def test_the_outputs_are_dlibs_own():
    expected = np.loadtxt(Path(__file__).with_name("dlib_outputs.txt"))
    chips = [next(photo(person)).image[70:220, 105:255] for person in PEOPLE[:3]]
    found = np.array([network().activations(chip)[:128] for chip in chips])
    assert np.linalg.norm(found - expected, axis=1).max() < 0.025  # the deep layers are int8
    assert np.linalg.norm(expected[0] - expected[1:], axis=1).min() > 0.3


def test_a_picture_is_described_once_and_not_kept():
    picture = FacePicture(said().pictures[0].pixels.copy())
    assert network().describe(picture) is network().describe(picture)
    watched = weakref.ref(picture)
    del picture
    gc.collect()
    assert watched() is None


def test_a_missing_network_is_none_and_a_damaged_one_is_an_error(models, tmp_path):
    assert load_face_network(tmp_path) is None
    content = bytearray((models / FACE_NETWORK).read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in content, content[:1000], b"":
        (tmp_path / FACE_NETWORK).write_bytes(damaged)
        with pytest.raises(ModelError, match="damaged"):
            load_face_network(tmp_path)


@pytest.mark.parametrize(("scale", "degrees"), [(0.7, 0), (1.5, 20), (5, -10)])
def test_a_picture_is_the_same_however_near_or_tilted_the_face(scale, degrees):
    image = next(photo(PEOPLE[0])).image
    landmarks = np.zeros((468, 2))
    landmarks[[263, 362, 33, 133, 2]] = (222, 122), (196, 123), (138, 122), (164, 123), (180, 169)
    move = cv2.getRotationMatrix2D((0, 0), degrees, scale) + np.array([[0, 0, 50], [0, 0, 150]])
    moved = cv2.warpAffine(image, move, (2000, 2000), flags=cv2.INTER_CUBIC)
    picture = FacePicture.cut(moved, landmarks @ move[:, :2].T + move[:, 2])
    assert cv2.absdiff(picture.chip, FacePicture.cut(image, landmarks).chip).mean() < 3

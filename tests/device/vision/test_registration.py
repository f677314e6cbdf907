import numpy as np
import pytest

from device.vision.pose import Pose
from device.vision.registration import Keyframe, RigidPart


@pytest.mark.parametrize("level", [3, 128, 250])
def test_the_misfit_of_a_faint_face_does_not_depend_on_its_brightness(level):
    rng = np.random.default_rng(0)
    face, noise = rng.integers(0, 5, (42, 72)), rng.random((42, 72)) < 0.3
    keyframe = Keyframe((level + face).astype(np.uint8), RigidPart(np.ones((42, 72), bool)))
    seen = (level + face + noise).astype(np.uint8)
    _, misfit = keyframe.align(lambda pose: seen, Pose(0j, 1))
    assert misfit == pytest.approx(noise.std() / seen.std(), abs=0.003)

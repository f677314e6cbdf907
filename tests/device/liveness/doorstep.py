"""The lamp and a face patch, without the tracker: quick enough for thousands of trials."""

import random

import cv2
import numpy as np

from device.liveness.lamp import Lamp
from device.liveness.settings import LampSettings
from device.vision.frame import Frame
from device.vision.pose import Pose
from device.vision.sighting import FACE_SHAPE, Sighting

SCENE = np.full((48, 64, 3), 110, np.uint8)
_rng = np.random.default_rng(0)
SKIN = 0.2 * np.exp(4 * cv2.GaussianBlur(_rng.standard_normal(FACE_SHAPE), (0, 0), 3))
GRAIN = _rng.normal(0, 1, (64, *FACE_SHAPE))


def sighting(time, light=SKIN, track=1, problem=None):
    grain = GRAIN[random.Random(time).randrange(len(GRAIN))]
    face = (255 * light ** (1 / 2.2) + grain).clip(0, 255).astype(np.uint8)
    return Sighting(time, track, face, face, Pose(0j, 1), None, face.mean(), problem)


def stand(light, seconds=1.8, seed=0, fps=25, delay=2, lamp=None, dropped=0, start=0):
    """Show a lamp the linear `light(time, duty)`. Returns the lamp and the duties that it set."""
    lamp = lamp or Lamp(LampSettings(), seed)
    duties = [lamp.duty] * delay
    drops = random.Random(seed)
    for time in np.arange(start, start + seconds, 1 / fps).tolist():
        if drops.random() < dropped:
            duties.append(lamp.duty)
            continue
        seen = sighting(time, light(time, duties[-delay]))
        duties.append(lamp.update(Frame(time, SCENE), seen, [seen]))
    return lamp, duties[delay:]


def skin(strength):
    return lambda _, duty: SKIN * (1 + strength * duty)

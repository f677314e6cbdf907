"""Sightings from clips that show only a mouth, as some corpora do. A door always sees a face."""

from collections.abc import Container

import cv2

from device.vision.frame import Frame
from device.vision.pose import Pose
from device.vision.sighting import FACE_SHAPE, MOUTH_SHAPE, Sighting


class MouthTracker:
    def faces(
        self, frame: Frame, ignored: Container[int] = (), pictured: Container[int] = ()
    ) -> list[Sighting]:
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        mouth = cv2.resize(grey, MOUTH_SHAPE[::-1], interpolation=cv2.INTER_AREA)
        face = cv2.resize(grey, FACE_SHAPE[::-1], interpolation=cv2.INTER_AREA)
        return [Sighting(frame.time, 1, mouth, face, Pose(0j, 1), None, cv2.mean(mouth)[0], None)]

"""Takes at the desk, seen by the same reader that a door uses."""

import time
from collections.abc import Generator
from pathlib import Path

import cv2

from device.errors import LipgateError
from device.link.door import IDLE_SECONDS, Glimpse
from device.matching.matcher import Matcher
from device.recognition.reader import Reader
from device.recognition.reading import Mode
from device.vision.frame import Frame


class WebcamError(LipgateError):
    pass


def through_webcam(number: int, models: Path) -> Generator[Glimpse, None, None]:
    reader, camera = Reader(models, Matcher({})), cv2.VideoCapture(number)
    try:
        last_take = time.monotonic()
        while True:
            delivered, image = camera.read()
            if not delivered:
                raise WebcamError(
                    f"webcam {number} gives no picture; is it in use, or not allowed?"
                )
            now = time.monotonic()
            reading = reader.step(Frame(now, image), Mode.RECORD)
            if reading.take:
                last_take = now
            elif now - last_take > IDLE_SECONDS:
                raise WebcamError(f"the webcam saw no take for {IDLE_SECONDS} s")
            take = reading.take.to_bytes() if reading.take else None
            yield Glimpse(reading.phase, reading.problem or reading.aborted, take)
    finally:
        camera.release()

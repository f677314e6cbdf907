"""The one clip decoder: a video file to a stream of upright frames."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from device.errors import LipgateError
from device.vision.frame import Frame

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg"})
MAX_SECONDS = 60
SHORT_SIDE = 720
TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class ClipError(LipgateError):
    pass


def read_clip(path: Path) -> Iterator[Frame]:
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise ClipError(f"{path}: not a video")
            first = None
            for picture in container.decode(video=0):
                first = picture.time if first is None else first
                if picture.time - first > MAX_SECONDS:
                    raise ClipError(f"{path}: longer than {MAX_SECONDS} s")
                yield Frame(picture.time - first, _upright(picture))
    except (OSError, av.FFmpegError) as error:
        raise ClipError(f"{path}: {error.strerror}") from error


def _upright(picture: av.VideoFrame) -> np.ndarray:
    scale = min(1, SHORT_SIDE / min(picture.width, picture.height))
    image = picture.to_ndarray(
        format="bgr24", width=round(picture.width * scale), height=round(picture.height * scale)
    )
    turns = round(picture.rotation / 90) % 4
    return cv2.rotate(image, TURNS[turns]) if turns else image

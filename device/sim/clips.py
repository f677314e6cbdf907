"""The one clip decoder: a video file, as phones and webcams save it, to upright frames."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from device.errors import LipgateError
from device.hardware.hdr import to_standard_range
from device.vision.frame import Frame

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts"}
)
MAX_SECONDS = 60
MAX_FRAMES = 240 * MAX_SECONDS
MAX_PIXELS = 4096 * 3072
SHORT_SIDE = 720
"""Larger pictures are scaled down to this, which is more than the mouth patch can use."""

# FFmpeg also "plays" text, pictures, and playlists that name other files and URLs.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts"}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_SHORTEST_INTERVAL = 1 / 125  # slow motion is thinned to this
_MISSING_SECONDS = 0.25  # headers and streams may disagree by this much
_TOO_LONG = f"longer than the limit of {MAX_SECONDS} s or {MAX_FRAMES:,} frames"
_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # (across, down): OpenCV's code


class ClipError(LipgateError):
    pass


class _Unfit(Exception):
    """What is wrong with a clip, before its name is added."""


def read_clip(path: Path) -> Iterator[Frame]:
    """The clip's frames, one in memory at a time, with rising times from 0.

    A file that is cut short or too long is refused before its first frame.
    """
    try:
        if not path.is_file():
            raise _Unfit("not a file" if path.exists() else "no such file")
        if not path.stat().st_size:
            raise _Unfit("the file is empty")
        # Unparsed, a packet keeps the mark of a short read: in MPG, the only sign of a cut.
        with _open(path, fflags="noparse") as container:
            _survey(container)
        with _open(path) as container:
            yield from _decode(container)
    except _Unfit as error:
        raise ClipError(f"{path}: {error}") from None
    except av.FFmpegError as error:
        raise ClipError(f"{path}: not a video, or damaged or cut short") from error
    except OSError as error:
        raise ClipError(f"{path}: {error.strerror}") from error


def is_clip(path: Path) -> bool:
    """Whether a file in a folder is meant as video, by its name or else by its content.

    A damaged file with a video's name is one, so that `read_clip` gets to say what is wrong.
    """
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with _open(path) as container:
            # A phone's still picture is a video container with one frame.
            return any(video.frames != 1 for video in container.streams.video)
    except (av.FFmpegError, OSError):
        return False


@contextmanager
def _open(path: Path, **options: str) -> Iterator[InputContainer]:
    # Given a name, FFmpeg would take "http:" or "%d" in it for a protocol or a pattern.
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as file,
        av.open(file, "r", container_options=_CONTAINERS | options, **_ANY_TAGS) as container,
    ):
        yield container


def _survey(container: InputContainer) -> None:
    """Hold the packets to the limits and to the header's promise, without decoding them."""
    if not container.streams.video:
        raise _Unfit("holds no video")
    video = container.streams.video[0]
    coded = video.codec_context
    if coded is None:
        raise _Unfit("its video codec is unknown; save it as H.264")
    if coded.width * coded.height > MAX_PIXELS:
        raise _Unfit(f"{coded.width}×{coded.height} is larger than 4K")
    pictures, first, last = 0, math.inf, -math.inf
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if packet.is_corrupt:
            raise _Unfit("the file is cut short")
        if stamp is None or packet.time_base is None or packet.is_discard:
            continue
        first = min(first, float(stamp * packet.time_base))
        last = max(last, float((stamp + (packet.duration or 0)) * packet.time_base))
        pictures += packet.stream is video
        if last - first > MAX_SECONDS + _MISSING_SECONDS or pictures > MAX_FRAMES:
            raise _Unfit(_TOO_LONG)
    promised = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens its duration to fit a cut file
        promised = float(video.frames * (video.time_base or 0))
    if last - min(first, 0) < promised - _MISSING_SECONDS:
        raise _Unfit("the file is cut short")
    if pictures < 2:
        raise _Unfit("holds no video")


def _decode(container: InputContainer) -> Iterator[Frame]:
    video = container.streams.video[0]
    coded = video.codec_context
    if coded.width * coded.height > 1920 * 1088:
        coded.thread_type, coded.thread_count = "AUTO", 2  # each thread holds more pictures
    coded.options = {"max_pixels": str(MAX_PIXELS)}  # whatever the header said
    interval = float(1 / (video.guessed_rate or 25))
    # AVI keeps no presentation times, and what FFmpeg makes up is shuffled by B-frames.
    stamps = "dts" if container.format.name == "avi" else "pts"
    developer, start, time, shown = None, 0.0, -interval, -math.inf
    for picture in container.decode(video):
        if picture.is_corrupt:
            raise _Unfit(f"damaged after {max(time, 0):.1f} s")
        stamp = getattr(picture, stamps)
        time = time + interval if stamp is None else float(stamp * video.time_base)
        if developer is None:
            developer, start = _Developer(picture, float(video.sample_aspect_ratio or 1)), time
        if time - start > MAX_SECONDS + _MISSING_SECONDS:
            raise _Unfit(_TOO_LONG)
        if time - shown >= _SHORTEST_INTERVAL:
            shown = time
            yield Frame(time - start, developer.develop(picture))
    if developer is None:
        raise _Unfit("none of its pictures can be decoded")


class _Developer:
    """Turns coded pictures into what a player shows, all at the size of the first."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        width, height = first.width * pixel_aspect, first.height
        scale = min(1, SHORT_SIDE / min(width, height), 4 * SHORT_SIDE / max(width, height))
        self._size = max(round(width * scale), 1), max(round(height * scale), 1)
        self._scaler = VideoReformatter()
        # The display matrix sends (x, y) to (ax + cy, bx + dy): quarter turns and mirrors.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else struct.unpack_from("5i", matrix)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = _FLIPS.get((across < 0, down < 0))

    def develop(self, picture: av.VideoFrame) -> np.ndarray:
        image = self._scaler.reformat(
            picture, *self._size, "bgr24", interpolation="AREA"
        ).to_ndarray()
        image = to_standard_range(image, picture.color_trc)
        if self._transposed:
            image = cv2.transpose(image)
        return np.ascontiguousarray(image) if self._flip is None else cv2.flip(image, self._flip)

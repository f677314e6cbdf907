"""From a probe to its frames, and to what the door's own vision makes of them."""

import bisect
import functools
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from device.errors import LipgateError
from device.sim.clips import read_clip
from device.vision.face_network import FaceNetwork, load_face_network
from device.vision.frame import Frame
from enroll_tool.evaluation import recording_format
from enroll_tool.evaluation.attacks import ATTACKS, BABBLE_PHRASES
from enroll_tool.evaluation.cache import Cache
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.protocol import Presentation
from enroll_tool.evaluation.shots import Shot
from enroll_tool.recording import Recording, record

_Entry = TypeVar("_Entry")

MAX_SHOT_BYTES = 1_000_000_000  # a clip is decoded whole to be altered: 12 s of 720p at 30 fps


@dataclass(frozen=True)
class Footage:
    models: Path
    cache: Cache

    @property
    def network(self) -> FaceNetwork | None:
        return load_face_network(self.models)

    def frames(self, probe: Presentation) -> Iterable[Frame]:
        if not probe.alteration:
            return read_clip(probe.clip.path)
        shot, extras = self.shot(probe.clip), map(self.shot, probe.extras)
        # Seeded by the picture, so that a result depends on nothing that the cache's key lacks.
        seed = zlib.crc32(shot.images[0].tobytes() + probe.alteration.encode())
        alter = {**CONDITIONS, **ATTACKS}[probe.alteration]
        return alter(shot, np.random.default_rng(seed), *extras)

    def recording(self, probe: Presentation) -> Recording:
        def make() -> bytes:
            recording = record(self.frames(probe), self.models, probe.clip.view)
            return recording_format.to_bytes(recording)

        return self.cached(recording_format.__name__, probe, make, recording_format.from_bytes)

    def cached(
        self,
        module: str,
        probe: Presentation,
        make: Callable[[], bytes],
        parse: Callable[[bytes], _Entry],
    ) -> _Entry:
        """What the named module makes of the probe."""
        clips = (probe.clip, *probe.extras)
        modules: tuple[str, ...] = (module,)
        settings: list[object] = [module, probe.clip.view]
        if probe.alteration:
            modules += (__name__,)
            settings += [probe.alteration, *((clip.phrase, clip.word_starts) for clip in clips)]
        return self.cache.fetch(modules, [clip.path for clip in clips], settings, make, parse)

    def shot(self, clip: Clip) -> Shot:
        status = clip.path.stat()
        return _shot(self, clip, (status.st_mtime_ns, status.st_size))


# One clip's alterations come one after another, and draw on the same few other clips.
@functools.lru_cache(maxsize=BABBLE_PHRASES + 1)
def _shot(footage: Footage, clip: Clip, edition: object) -> Shot:
    frames = []
    for frame in read_clip(clip.path):
        frames.append(frame)
        if len(frames) * frame.image.nbytes > MAX_SHOT_BYTES:
            raise LipgateError(f"{clip.path}: too long to alter; cut it to {frame.time:.0f} s")
    if not frames:
        raise LipgateError(f"{clip.path}: has no frames")
    speech = speech_in([frame.time for frame in frames], footage.recording(Presentation(clip)))
    return Shot(clip, frames, speech, footage.models)


def speech_in(times: Sequence[float], recording: Recording) -> slice:
    """Which of a clip's frames hold its take: at least one, and all if there is no take."""
    if recording.take is None:
        return slice(0, len(times))
    start, end = recording.take.start - recording.offset, recording.take.end - recording.offset
    first = min(bisect.bisect_left(times, start - 1e-6), len(times) - 1)
    return slice(first, max(bisect.bisect_right(times, end + 1e-6), first + 1))

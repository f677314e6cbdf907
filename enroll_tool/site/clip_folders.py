"""From folders of clips, as people really fill them, to takes."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from device.sim.clips import ClipError, is_clip
from device.vision.utterance import Utterance
from enroll_tool.recording import record_clip
from enroll_tool.site.errors import SiteError

MAX_WORKERS = 4
"""Each may hold several 4K frames."""


def list_clips(folder: Path, limit: int) -> tuple[list[Path], list[Path]]:
    """The clips, and whatever else is there apart from hidden files."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    clips = [path for path in paths if not path.is_dir() and is_clip(path)]
    if not clips:
        raise SiteError(f"{folder} holds no clips")
    if len(clips) > limit:
        raise SiteError(f"{folder} holds {len(clips)} clips, and the limit is {limit}")
    return clips, [path for path in paths if path not in clips]


def track(clips: Sequence[Path], models: Path) -> Iterator[Utterance | str]:
    """Each clip's take, or why it has none. Decoding and the networks release the GIL."""
    first_seen: dict[bytes, Path] = {}
    pool = ThreadPoolExecutor(min(MAX_WORKERS, os.cpu_count() or 1))
    try:
        for clip, take in zip(clips, pool.map(partial(_take_in, models), clips), strict=True):
            if isinstance(take, Utterance):
                # A copy would make the password look more repeatable than it is.
                if original := first_seen.get(track := take.mouths.tobytes()):
                    take = f"a copy of {original}"
                first_seen.setdefault(track, clip)
            yield take
    finally:
        pool.shutdown(cancel_futures=True)


def _take_in(models: Path, clip: Path) -> Utterance | str:
    try:
        recording = record_clip(clip, models)
    except ClipError as error:
        return str(error).removeprefix(f"{clip}: ")
    return recording.take or str(recording.problem)

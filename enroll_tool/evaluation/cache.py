"""Tracked clips on disk, under a key made of everything that could change them."""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import av
import cv2
import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from device.errors import LipgateError
from device.files import private_folder, write_private
from device.vision.model_files import SHA256

_Entry = TypeVar("_Entry")

DEFAULT_FOLDER = user_cache_path("lipgate") / "tracks"
KEPT_DAYS = 7
_ROOT = Path(__file__).parents[2]
# `recording` imports these to judge what it has tracked. Changing them must cost no tracking.
_AFTER_TRACKING = {"device.matching.matcher", "device.matching.probe", "device.matching.verdict"}


@dataclass(frozen=True)
class Cache:
    folder: Path

    def fetch(
        self,
        modules: tuple[str, ...],
        clips: Sequence[Path],
        settings: object,
        make: Callable[[], bytes],
        parse: Callable[[bytes], _Entry],
    ) -> _Entry:
        """What `make` gives, which may depend on the modules' code, the clips and the settings."""
        key = hashlib.sha256(f"{fingerprint(modules)} {settings!r}".encode())
        for clip in clips:
            with clip.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        path = self.folder / f"{key.hexdigest()}.track"
        with contextlib.suppress(FileNotFoundError, LipgateError):  # a damaged entry is remade
            entry = parse(path.read_bytes())
            path.touch(0o600)
            return entry
        content = make()
        with FileLock(private_folder(self.folder) / "writing.lock"):
            write_private(path, content)
        return parse(content)

    def forget_unused(self) -> None:
        for path in self.folder.glob(f"{'[0-9a-f]' * 64}.track"):
            with contextlib.suppress(FileNotFoundError):  # another run may be at it too
                if time.time() - path.stat().st_mtime > KEPT_DAYS * 86400:
                    path.unlink()


@functools.cache
def fingerprint(modules: tuple[str, ...], root: Path = _ROOT) -> str:
    """A digest of the modules, all of ours that they import, the face models and the libraries."""
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        path = root.joinpath(*name.split(".")).with_suffix(".py")
        if name in sources or name in _AFTER_TRACKING or not path.is_file():
            continue
        tree = ast.parse(path.read_bytes())
        sources[name] = ast.dump(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                pending += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                pending += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    litert = importlib.metadata.version("ai-edge-litert")
    libraries = (np.__version__, cv2.__version__, av.__version__, av.library_versions, litert)
    everything = (sorted(sources.items()), SHA256, libraries, platform.machine())
    return hashlib.sha256(repr(everything).encode()).hexdigest()

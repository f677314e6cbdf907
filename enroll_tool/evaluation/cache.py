"""Tracked clips on disk, found by a hash of everything that could change them.

An entry shows a face, so it is encrypted with a key that only the clip's own bytes give. Deleting
a corpus therefore leaves nothing readable, and the corpus's folder is never written to.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import platform
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import av
import cv2
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock
from platformdirs import user_cache_path

from device.errors import LipgateError
from device.files import erase, private_folder, write_private
from device.vision.model_files import SHA256

_Entry = TypeVar("_Entry")

DEFAULT_FOLDER = user_cache_path("lipgate") / "tracks"
KEPT_DAYS = 7
_NONCE_BYTES = 12
_NAME = "[0-9a-f]" * 64
_ROOT = Path(__file__).parents[2]
# `recording` imports these to judge what it has tracked. Changing them must cost no tracking,
# so they count only for an entry that names them.
JUDGING = (
    "device.matching.matcher",
    "device.matching.probe",
    "device.matching.verdict",
    "device.recognition.attempt",
)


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
        name, cipher = _name_and_cipher(f"{fingerprint(modules)} {settings!r}", clips)
        path = self.folder / f"{name}.sealed"
        # An entry that is missing or damaged is made again.
        with contextlib.suppress(OSError, InvalidTag, ValueError, LipgateError):
            sealed = path.read_bytes()
            entry = parse(cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
            path.touch(0o600)
            return entry
        content, nonce = make(), secrets.token_bytes(_NONCE_BYTES)
        with FileLock(private_folder(self.folder) / "writing.lock"):
            write_private(path, nonce + cipher.encrypt(nonce, content, None))
        return parse(content)

    def forget_unused(self) -> None:
        for path in self.folder.glob(f"{_NAME}.sealed"):
            with contextlib.suppress(FileNotFoundError):  # another run may be at it too
                if time.time() - path.stat().st_mtime > KEPT_DAYS * 86400:
                    path.unlink()

    def erase_unencrypted(self) -> None:
        """Overwrite and remove release 0.1.0's entries, and the drafts of its killed runs."""
        drafts = self.folder.glob(f".{_NAME}.track.draft")
        names = {path.name for path in self.folder.glob(f"{_NAME}.track")}
        for name in names | {path.stem.removeprefix(".") for path in drafts}:
            with contextlib.suppress(FileNotFoundError):
                erase(self.folder / name)


def _name_and_cipher(context: str, clips: Sequence[Path]) -> tuple[str, AESGCM]:
    """The two halves of one hash, so that an entry's name says nothing of its key.

    The context is hashed ahead of each clip: a corpus's published checksums do not give the key.
    """
    state = hashlib.sha512(context.encode())
    for clip in clips:
        with clip.open("rb") as file:
            state.update(hashlib.file_digest(file, state.copy).digest())
    digest = state.digest()
    return digest[:32].hex(), AESGCM(digest[32:])


@functools.cache
def fingerprint(modules: tuple[str, ...], root: Path = _ROOT) -> str:
    """A digest of the modules, all of ours that they import, the face models and the libraries."""
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        path = root.joinpath(*name.split(".")).with_suffix(".py")
        if name in sources or (name in JUDGING and name not in modules) or not path.is_file():
            continue
        tree = ast.parse(path.read_bytes())
        sources[name] = ast.dump(tree)
        for table in path.parent.glob("*.npz"):  # learned constants, which count as code
            sources[table.name] = hashlib.sha256(table.read_bytes()).hexdigest()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                pending += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                pending += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    litert = importlib.metadata.version("ai-edge-litert")
    libraries = (np.__version__, cv2.__version__, av.__version__, av.library_versions, litert)
    everything = (sorted(sources.items()), SHA256, libraries, platform.machine())
    return hashlib.sha256(repr(everything).encode()).hexdigest()

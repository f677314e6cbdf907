"""Private files that a power cut leaves whole, on the door and on the laptop."""

import os
from collections.abc import Iterable
from pathlib import Path


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_private(path: Path, content: bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """Replace the file, all of it or none, with one that by default only its owner can read.

    No link is followed. One writer at a time: the draft has a fixed name, so that whatever a
    power cut leaves behind is cleared by the next write or erasure.
    """
    draft = _draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if mode != 0o600:  # whatever the umask
                draft.chmod(mode)
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def erase(path: Path) -> None:
    """Overwrite and remove the file, if it is there.

    Flash memory may keep old blocks regardless, so what is secret must also be encrypted.
    """
    # Moved aside first, so that a power cut cannot leave zeros under the real name.
    draft = _draft_of(path)
    _shred(draft)
    if os.path.lexists(path):
        path.replace(draft)
        sync_folder(path.parent)
        _shred(draft)


def _shred(path: Path) -> None:
    if path.is_file() and not path.is_symlink():
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
            file.flush()
            os.fsync(file.fileno())
    path.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and NTFS journals the rename itself
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

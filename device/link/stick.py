"""The files on a USB stick, which is trusted no more than whoever last held it.

    ID.roster    "LIPGATER" | version | (length | sealed part)... | a length of 0

The first part is the update, and the rest are batches of profiles. In version 1 the whole file is
one sealed update.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from device.access.roster import MAX_ROSTER_BYTES
from device.files import write_private
from device.formats import versions
from device.formats.errors import FormatError
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.updates import MAX_PART_BYTES

HANDOVER = "handover"
INVITATION = "invitation"
"""A site's key as text, for a door whose jumper is set."""
MAX_INVITATION_BYTES = 1024
MAX_ROSTER_FILE_BYTES = 512 * 2**20
_MAGIC, _VERSION = b"LIPGATER", 2


def roster_file(door: PublicKey) -> str:
    return f"{door.id}.roster"


def receipt_file(door: PublicKey) -> str:
    return f"{door.id}.receipt"


class Stick:
    def __init__(self, mount: Path) -> None:
        self.folder = mount / "lipgate"
        if not mount.is_dir():
            raise LinkError(f"{mount} is not a folder; is the stick mounted?")
        if self.folder.is_symlink():
            raise LinkError(f"{self.folder} is a link")

    def read(self, name: str, limit: int) -> bytes | None:
        with self._open(name, limit) as file:
            return file.read(limit) if file else None

    def read_roster(self, door: PublicKey) -> Iterator[bytes]:
        """Its sealed parts, one at a time, or none if there is no such file."""
        with self._open(roster_file(door), MAX_ROSTER_FILE_BYTES) as file:
            if file is None:
                return
            start = file.read(len(_MAGIC) + 1)
            if start[:-1] != _MAGIC:
                raise LinkError("the file is no roster, or is cut short")
            if versions.check("roster", start[-1], _VERSION) == 1:
                yield start + file.read(MAX_ROSTER_BYTES - len(start))
                return
            while (length := file.read(4)) != bytes(4):
                size = int.from_bytes(length)
                if not 0 < size <= MAX_PART_BYTES or len(part := file.read(size)) < size:
                    raise LinkError("the roster is altered or incomplete")
                yield part
            if file.read(1):
                raise LinkError("the roster is altered: it has bytes left over")

    def write(self, name: str, content: bytes) -> None:
        self._write(name, [content])

    def write_roster(self, door: PublicKey, parts: Iterable[bytes]) -> None:
        framed = (len(part).to_bytes(4) + part for part in parts)
        self._write(roster_file(door), chain([_MAGIC, bytes([_VERSION])], framed, [bytes(4)]))

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    @contextmanager
    def _open(self, name: str, limit: int) -> Iterator[BinaryIO | None]:
        """Links, devices and pipes are refused unopened, and large files unread."""
        path = self.folder / name
        try:
            if not os.path.lexists(path):
                yield None
                return
            facts = path.lstat()
            if not stat.S_ISREG(facts.st_mode):
                raise LinkError(f"{name} on the stick is not a plain file")
            if facts.st_size > limit:
                raise LinkError(f"{name} on the stick is over the limit of {limit:,} bytes")
            with path.open("rb") as file:
                yield file
        except OSError as error:
            raise LinkError(f"cannot read {name} on the stick: {error.strerror}") from error
        except FormatError as error:
            raise LinkError(str(error)) from error

    def _write(self, name: str, pieces: Iterable[bytes]) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
            write_private(self.folder / name, pieces)
        except OSError as error:
            raise LinkError(f"cannot write {name} to the stick: {error.strerror}") from error

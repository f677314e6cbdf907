"""The files on a USB stick, which is trusted no more than whoever last held it."""

import stat
from pathlib import Path

from device.files import write_private
from device.link.errors import LinkError
from device.link.keys import PublicKey

HANDOVER = "handover"
INVITATION = "invitation"
"""A site's key as text, for a door whose jumper is set."""
MAX_INVITATION_BYTES = 1024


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
        """Links, devices and pipes are refused unopened, and large files unread."""
        path = self.folder / name
        try:
            facts = path.lstat()
            if not stat.S_ISREG(facts.st_mode):
                raise LinkError(f"{name} on the stick is not a plain file")
            if facts.st_size > limit:
                raise LinkError(f"{name} on the stick is over the limit of {limit:,} bytes")
            with path.open("rb") as file:
                return file.read(facts.st_size)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise LinkError(f"cannot read {name} on the stick: {error.strerror}") from error

    def write(self, name: str, content: bytes) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
            write_private(self.folder / name, content)
        except OSError as error:
            raise LinkError(f"cannot write {name} to the stick: {error.strerror}") from error

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

"""The files in which a door keeps its own key, whom it obeys, and the roster.

    trust          "LIPGATET" | version | Trust | SHA-256
    roster-HASH    a sealed Update
    reserve        room that is given up when the card is full, and taken back later
    withheld-HASH  empty: this user's access changed, and the change could not be stored
    withheld-SITE.SERIAL    empty: the roster that changed it

`trust` names the roster's file by its hash. Replacing `trust` is therefore the single step at
which anything changes, be it a new roster, a new site key or a reset. Each has a spare, since SD
cards lose data. A spare is never older than its original, so falling back on one cannot bring
back a removed user.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from device.files import erase, private_folder, sync_folder, write_private
from device.formats import versions
from device.formats.codec import Document
from device.formats.errors import DamagedError
from device.link.keys import PrivateKey, PublicKey

MIN_RESERVE_BYTES = 256 * 2**10
_MAGIC = b"LIPGATET"


@dataclass(frozen=True, slots=True)
class Held:
    """What the door must know of its roster, even if that is damaged."""

    serial: int = 0
    edition: str = ""
    removed: frozenset[str] = frozenset()
    barred: frozenset[str] = frozenset()
    """Those of `removed` whom the site has sent again."""
    guarded: bool = False
    """It came from a release that says which rosters each one may replace."""
    hours_withheld: bool = False


@dataclass(frozen=True, slots=True)
class Trust:
    key: PrivateKey = field(default_factory=PrivateKey)
    site: PublicKey | None = None
    jumper_spent: bool = False
    """The jumper has allowed its one pairing, and has not been seen off since."""
    roster_hash: str | None = None
    holding: Held = field(default_factory=Held)


def _upgrade_trust(old: dict[str, Any]) -> dict[str, Any]:
    return old | {"holding": {key: old["holding"][key] for key in ("serial", "edition", "removed")}}


TRUST = Document("door's pairing", Trust, 2, {1: _upgrade_trust}, first_release_bytes={"raw"})


class TrustFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read_trust(self) -> Trust:
        data = self._read("trust", lambda data: hashlib.sha256(data[:-32]).digest() == data[-32:])
        if data is None and not any(self.folder.glob("trust*")):
            return Trust()
        if data is None or not data.startswith(_MAGIC):
            raise DamagedError(f"{self.folder / 'trust'} is damaged; pair the door again")
        versions.check(TRUST.name, data[len(_MAGIC)], TRUST.version)
        return TRUST.load(data[len(_MAGIC) + 1 : -32])

    def read_roster(self, digest: str) -> bytes:
        envelope = self._read(f"roster-{digest}", lambda data: hash_of(data) == digest)
        if envelope is None:
            raise DamagedError("the stored roster is damaged")
        return envelope

    def write(self, trust: Trust, roster: bytes | None) -> None:
        """`roster` is the one that `trust` names, unless it is already stored."""
        content = _MAGIC + bytes([TRUST.version]) + TRUST.dump(trust)
        private_folder(self.folder)
        if roster is not None:
            self._write(f"roster-{trust.roster_hash}", roster)
        self._write("trust", content + hashlib.sha256(content).digest())

    def erase_rosters_but(self, digest: str | None) -> None:
        """Including any that a power cut stranded."""
        keep = self._copies(f"roster-{digest}")
        for path in set(self.folder.glob("*roster-*")).difference(keep):
            with suppress(OSError):  # the change stands, and the next one tries again
                erase(path)

    def keep_reserve(self) -> None:
        """Room to write the roster and `trust` again with their spares, and as much to grow."""
        with suppress(OSError):
            paths = (*self.folder.glob("roster-*"), *self.folder.glob("trust*"))
            size = max(MIN_RESERVE_BYTES, 2 * sum(path.stat().st_size for path in paths))
            reserve = self.folder / "reserve"
            if reserve.exists() and reserve.stat().st_size >= size:
                return
            descriptor = os.open(reserve, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.posix_fallocate(descriptor, 0, size)
            finally:
                os.close(descriptor)

    def give_up_reserve(self) -> None:
        with suppress(OSError):
            (self.folder / "reserve").unlink()
            sync_folder(self.folder)  # ext4 hands out freed blocks only after a commit

    def withhold(self, users: Iterable[str], trust: Trust) -> None:
        """An empty file takes no block, so a full card can usually still note this."""
        with suppress(OSError):
            for user in users:
                (self.folder / _mark(user)).touch(0o600)
            (self.folder / f"{_serial_mark(trust)}.{trust.holding.serial}").touch(0o600)
            sync_folder(self.folder)

    def unstored_serial(self, trust: Trust) -> int:
        """Of the latest roster from this site's key that was in force and is not stored, or 0."""
        marks = self.folder.glob(f"{_serial_mark(trust)}.*")
        return max((int(path.suffix[1:]) for path in marks), default=0)

    def withheld(self, users: Iterable[str]) -> set[str]:
        marks = {path.name for path in self.folder.glob("withheld-*")}
        return {user for user in users if _mark(user) in marks} if marks else set()

    def clear_withheld(self) -> None:
        for path in list(self.folder.glob("withheld-*")):
            with suppress(OSError):
                path.unlink()

    def _copies(self, name: str) -> tuple[Path, Path]:
        return self.folder / name, self.folder / f"{name}.spare"

    def _read(self, name: str, intact: Callable[[bytes], bool]) -> bytes | None:
        for path in self._copies(name):
            with suppress(OSError):
                if intact(data := path.read_bytes()):
                    return data
        return None

    def _write(self, name: str, content: bytes) -> None:
        for path in reversed(self._copies(name)):
            write_private(path, content)


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _serial_mark(trust: Trust) -> str:
    return f"withheld-{trust.site and trust.site.id}"


def _mark(user: str) -> str:
    return f"withheld-{hash_of(user.encode())[:32]}"

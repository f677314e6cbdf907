"""A door's profiles: one encrypted file and a spare for each, so that a change touches no other.

    "LIPGATEF" | version | nonce | ChaCha20-Poly1305 of the profile, bound to its name

A file counts only while the roster names it. Its key comes from the door's, which a reset replaces.
"""

import hashlib
import hmac
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from device.files import erase, private_folder, sync_folder
from device.link.errors import LinkError
from device.link.keys import PrivateKey
from device.link.updates import Profiles

_MAGIC = b"LIPGATEF\x01"
_NONCE_END = len(_MAGIC) + 12


class ProfileFiles:
    def __init__(self, folder: Path, key: PrivateKey) -> None:
        self._folder = folder
        self._cipher = ChaCha20Poly1305(hmac.digest(key.raw, _MAGIC, "sha256"))

    def read(self, name: bytes) -> bytes:
        for copy in _copies(name):
            with suppress(OSError, InvalidTag, ValueError):
                data = (self._folder / copy).read_bytes()
                nonce, sealed = data[len(_MAGIC) : _NONCE_END], data[_NONCE_END:]
                return self._cipher.decrypt(nonce, sealed, data[: len(_MAGIC)] + name)
        raise LinkError("the door lacks the profile; push again")

    def has(self, name: bytes) -> bool:
        try:
            self.read(name)
        except LinkError:
            return False
        return True

    def write(self, profiles: Profiles) -> None:
        """No draft is needed, since a file that is cut short does not decrypt."""
        private_folder(self._folder)
        for name, profile in profiles.items():
            nonce = secrets.token_bytes(_NONCE_END - len(_MAGIC))
            content = _MAGIC + nonce + self._cipher.encrypt(nonce, profile, _MAGIC + name)
            for copy in _copies(name):
                with open(self._folder / copy, "wb", opener=_private) as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        sync_folder(self._folder)

    def erase_all_but(self, names: Iterable[bytes]) -> None:
        kept = {copy for name in names for copy in _copies(name)}
        with suppress(FileNotFoundError):
            for file in set(os.listdir(self._folder)) - kept:  # noqa: PTH208 (ten times faster)
                with suppress(OSError):  # the change stands, and the next one tries again
                    erase(self._folder / file)


def _copies(name: bytes) -> tuple[str, str]:
    file = hashlib.sha256(name).hexdigest()[:32]
    return file, f"{file}.spare"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)

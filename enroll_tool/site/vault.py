"""The site's folder, in which nothing is readable without the passphrase.

    index        magic | salt | nonce | ciphertext | SHA-256     key: Argon2id of the passphrase
    blobs/NAME   magic | nonce | ciphertext                      key: its own, kept in the index

Blobs are written once and count only when the index names them, so replacing the index is the
single step at which anything changes. Dropping a blob's key leaves whatever the disk retains
of it unreadable.
"""

import hashlib
import re
import secrets
import shutil
import stat
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from device.files import erase, private_folder, write_private
from device.formats.versions import too_new
from enroll_tool.site.errors import SiteError

INDEX, BLOBS, LOCK = "index", "blobs", "lock"
RESTORING = "restoring"
"""A file that marks a folder into which a backup is being unpacked."""
KIBIBYTES = 2**16
"""With three passes and four lanes, RFC 9106's second recommended option."""
# Release 0.1.0 looks only at the magic to tell a newer index from a damaged one.
_INDEX_MAGICS = b"LIPGATEI\x01", b"LIPGATEI\x02"
_INDEX_MAGIC, _BLOB_MAGIC = _INDEX_MAGICS[-1], b"LIPGATEB\x01"
_SALT_BYTES, _NONCE_BYTES = 16, 12
_BLOB_FILE = re.compile(r"\.*[0-9a-f]{32}(\.draft)*")
_CONFLICTED_INDEX = re.compile(r"index(.*conflict.*| \(?[0-9]+\)?|-[A-Z0-9-]+)")
"""What file-syncing services call the losing side of two changes."""


@dataclass(frozen=True, slots=True)
class Blob:
    name: str
    key: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if not self.name.isalnum():
            raise ValueError("a blob's name is not a plain word")


class Vault:
    def __init__(self, folder: Path, passphrase: str) -> None:
        self.folder = folder
        # Keyboards differ in how they compose the same accented letter.
        self._passphrase = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
        self._salt = secrets.token_bytes(_SALT_BYTES)
        self._keys: dict[bytes, bytes] = {}

    @property
    def file_mode(self) -> int:
        """Private, unless the folder has been shared with a group."""
        shared = stat.S_ISGID | stat.S_IWGRP
        return 0o660 if self.folder.stat().st_mode & shared == shared else 0o600

    def sealed_index(self) -> bytes:
        if (self.folder / RESTORING).exists() and not (self.folder / INDEX).exists():
            raise SiteError(f"a restore into {self.folder} was cut short; run it again")
        return _read(self.folder / INDEX)

    def read_index(self) -> bytes:
        return self.unseal_index(self.sealed_index())

    def unseal_index(self, sealed: bytes) -> bytes:
        # The checksum is only there to tell damage from a wrong passphrase.
        content, checksum = sealed[:-32], sealed[-32:]
        if hashlib.sha256(content).digest() != checksum:
            raise _damaged(self.folder / INDEX)
        if (magic := content[: len(_INDEX_MAGIC)]) not in _INDEX_MAGICS:
            raise too_new(f"site in {self.folder}", "its encryption is unknown")
        self._salt = salt = content[len(magic) :][:_SALT_BYTES].ljust(_SALT_BYTES)
        try:
            return _decrypt(self._key(salt), magic + salt, content)
        except (InvalidTag, ValueError):
            raise SiteError(f"wrong passphrase for the site in {self.folder}") from None

    def write_index(self, plain: bytes) -> bytes:
        """Gives it as it was sealed."""
        salt = self._salt
        content = _encrypt(self._key(salt), _INDEX_MAGIC + salt, plain)
        self.write(self.folder / INDEX, sealed := content + hashlib.sha256(content).digest())
        return sealed

    def share(self, group: str) -> None:
        """Let the accounts in a Unix group use the site, and whatever is later written in it."""
        for folder in self.folder, private_folder(self.folder / BLOBS):
            shutil.chown(folder, group=group)
            folder.chmod(0o2770)
        for path in self.folder / INDEX, self.folder / LOCK, *(self.folder / BLOBS).iterdir():
            shutil.chown(path, group=group)
            path.chmod(0o660)

    def check_not_synced(self) -> None:
        """Locks do not cross a syncing service, which then keeps one change and drops the other."""
        for path in self.folder.glob(f"{INDEX}?*"):
            if _CONFLICTED_INDEX.fullmatch(path.name):
                raise SiteError(
                    f"{path} looks like a change that a file-syncing service has dropped; move "
                    "the site out of the synced folder, delete that file and check recent changes"
                )

    def path_of(self, blob: Blob) -> Path:
        return self.folder / BLOBS / blob.name

    def get(self, blob: Blob) -> bytes:
        return self.unseal(blob, _read(self.path_of(blob)))

    def sealed(self, blob: Blob) -> bytes:
        """The blob's file as it is, once it has been found intact."""
        self.unseal(blob, content := _read(self.path_of(blob)))
        return content

    def unseal(self, blob: Blob, content: bytes) -> bytes:
        try:
            return _decrypt(blob.key, _BLOB_MAGIC, content)
        except (InvalidTag, ValueError):
            raise _damaged(self.path_of(blob)) from None

    def put(self, plain: bytes) -> Blob:
        blob = Blob(secrets.token_hex(16), ChaCha20Poly1305.generate_key())
        private_folder(self.folder / BLOBS)
        self.write(self.path_of(blob), _encrypt(blob.key, _BLOB_MAGIC, plain))
        return blob

    def write(self, path: Path, content: bytes) -> None:
        try:
            write_private(path, content, self.file_mode)
        except OSError as error:
            error.filename = str(path)  # a full disk names none
            raise

    def erase_all_but(self, blobs: Iterable[Blob]) -> None:
        names = {blob.name for blob in blobs}
        for path in list((self.folder / BLOBS).glob("*")):
            if path.name not in names and _BLOB_FILE.fullmatch(path.name):
                erase(path)

    def _key(self, salt: bytes) -> bytes:
        if salt not in self._keys:
            kdf = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=KIBIBYTES)
            self._keys[salt] = kdf.derive(self._passphrase)
        return self._keys[salt]


def holds_site(folder: Path) -> bool:
    """Blobs count too: a site that has lost its index is damaged, and not to be begun anew."""
    return any((folder / name).exists() for name in (INDEX, BLOBS, RESTORING))


def _encrypt(key: bytes, header: bytes, plain: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return header + nonce + ChaCha20Poly1305(key).encrypt(nonce, plain, header)


def _decrypt(key: bytes, header: bytes, content: bytes) -> bytes:
    start, end = len(header), len(header) + _NONCE_BYTES
    return ChaCha20Poly1305(key).decrypt(content[start:end], content[end:], content[:start])


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SiteError(f"cannot read the site file {path}: {error.strerror}") from error


def _damaged(path: Path) -> SiteError:
    return SiteError(f"the site file {path} is damaged")

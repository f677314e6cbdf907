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
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from device.files import erase, private_folder, write_private
from enroll_tool.site.errors import SiteError

INDEX, BLOBS = "index", "blobs"
KIBIBYTES = 2**16
"""With three passes and four lanes, RFC 9106's second recommended option."""
_INDEX_MAGIC, _BLOB_MAGIC = b"LIPGATEI\x01", b"LIPGATEB\x01"
_SALT_BYTES, _NONCE_BYTES = 16, 12
_BLOB_FILE = re.compile(r"\.*[0-9a-f]{32}(\.draft)*")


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
        self.set_passphrase(passphrase)

    def set_passphrase(self, passphrase: str) -> None:
        """It takes effect when the index is next written."""
        # Keyboards differ in how they compose the same accented letter.
        self._passphrase = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
        self._salt = secrets.token_bytes(_SALT_BYTES)
        self._keys: dict[bytes, bytes] = {}

    def read_index(self) -> bytes:
        path = self.folder / INDEX
        data = _read(path)
        # The checksum is only there to tell damage from a wrong passphrase.
        content, checksum = data[:-32], data[-32:]
        if hashlib.sha256(content).digest() != checksum:
            raise _damaged(path)
        if not content.startswith(_INDEX_MAGIC):
            raise SiteError(f"{path} is from a newer version of Lipgate")
        self._salt = content[len(_INDEX_MAGIC) :][:_SALT_BYTES].ljust(_SALT_BYTES)
        try:
            return _decrypt(self._key(), _INDEX_MAGIC + self._salt, content)
        except (InvalidTag, ValueError):
            raise SiteError(f"wrong passphrase for the site in {self.folder}") from None

    def write_index(self, plain: bytes) -> None:
        content = _encrypt(self._key(), _INDEX_MAGIC + self._salt, plain)
        write_private(self.folder / INDEX, content + hashlib.sha256(content).digest())

    def path_of(self, blob: Blob) -> Path:
        return self.folder / BLOBS / blob.name

    def get(self, blob: Blob) -> bytes:
        try:
            return _decrypt(blob.key, _BLOB_MAGIC, _read(self.path_of(blob)))
        except (InvalidTag, ValueError):
            raise _damaged(self.path_of(blob)) from None

    def put(self, plain: bytes) -> Blob:
        blob = Blob(secrets.token_hex(16), ChaCha20Poly1305.generate_key())
        private_folder(self.folder / BLOBS)
        write_private(self.path_of(blob), _encrypt(blob.key, _BLOB_MAGIC, plain))
        return blob

    def erase_all_but(self, blobs: Iterable[Blob]) -> None:
        names = {blob.name for blob in blobs}
        for path in list((self.folder / BLOBS).glob("*")):
            if path.name not in names and _BLOB_FILE.fullmatch(path.name):
                erase(path)

    def _key(self) -> bytes:
        if self._salt not in self._keys:
            kdf = Argon2id(salt=self._salt, length=32, iterations=3, lanes=4, memory_cost=KIBIBYTES)
            self._keys[self._salt] = kdf.derive(self._passphrase)
        return self._keys[self._salt]


def holds_site(folder: Path) -> bool:
    """Blobs count too: a site that has lost its index is damaged, and not to be begun anew."""
    return (folder / INDEX).exists() or (folder / BLOBS).exists()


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

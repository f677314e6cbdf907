"""Who is who. A site and a door each have an Ed25519 key to sign and an X25519 key to receive."""

import base64
import hashlib
import secrets
from dataclasses import dataclass, field
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from device.formats.codec import Buffer
from device.link.errors import LinkError

KEY_BYTES = 64
SIGNATURE_BYTES = 64


@dataclass(frozen=True, slots=True)
class PublicKey:
    raw: bytes
    """The signing key, then the receiving key."""

    def __post_init__(self) -> None:
        if len(self.raw) != KEY_BYTES:
            raise LinkError("a key has the wrong length")

    @property
    def id(self) -> str:
        """Short enough to read out and to name files. Trust always rests on the whole key."""
        return hashlib.sha256(self.raw).hexdigest()[:16]

    @property
    def signing(self) -> Ed25519PublicKey:
        return Ed25519PublicKey.from_public_bytes(self.raw[:32])

    @property
    def receiving(self) -> X25519PublicKey:
        return X25519PublicKey.from_public_bytes(self.raw[32:])

    def signed(self, message: Buffer, signature: Buffer) -> bool:
        try:
            self.signing.verify(bytes(signature), message)
        except InvalidSignature:
            return False
        return True

    def to_text(self, role: Literal["site", "door"]) -> str:
        """For copying by hand between the laptop and the installer, with a checksum."""
        checked = self.raw + hashlib.sha256(self.raw).digest()[:6]
        return f"{role}1{base64.b32encode(checked).decode().lower()}"

    @classmethod
    def from_text(cls, role: Literal["site", "door"], text: str) -> "PublicKey":
        text = "".join(text.split()).lower()
        try:
            key = cls(base64.b32decode(text.removeprefix(f"{role}1"), casefold=True)[:KEY_BYTES])
            if key.to_text(role) == text:
                return key
        except (ValueError, LinkError):
            pass
        raise LinkError(f"that is not a whole {role} key, which starts with '{role}1'")


@dataclass(frozen=True, slots=True)
class PrivateKey:
    raw: bytes = field(default_factory=lambda: secrets.token_bytes(KEY_BYTES), repr=False)

    @property
    def signing(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.raw[:32])

    @property
    def receiving(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(self.raw[32:])

    @property
    def public(self) -> PublicKey:
        halves = self.signing.public_key(), self.receiving.public_key()
        return PublicKey(b"".join(half.public_bytes_raw() for half in halves))

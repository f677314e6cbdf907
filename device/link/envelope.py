"""A record that only one party can read, and that only one other can have written.

    "LIPGATE" | purpose | version | sender's key | recipient's key | HPKE ciphertext | signature

The Ed25519 signature covers all that precedes it. The header is also HPKE's `info` (RFC 9180),
so that a third party cannot strip the signature and pass the ciphertext off as its own.
"""

from enum import Enum

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke

from device.formats import versions
from device.formats.codec import Buffer
from device.link.errors import LinkError
from device.link.keys import KEY_BYTES, SIGNATURE_BYTES, PrivateKey, PublicKey

VERSION = 2
"""Version 1 is built the same. The number tells release 0.1.0 that the content is beyond it."""
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_SENDER = 9
_RECIPIENT = _SENDER + KEY_BYTES
_BODY = _RECIPIENT + KEY_BYTES


class Purpose(Enum):
    ROSTER = b"LIPGATER"
    RECEIPT = b"LIPGATEA"
    PROFILES = b"LIPGATEP"
    ORDER = b"LIPGATEO"

    def __str__(self) -> str:
        return "batch of profiles" if self is Purpose.PROFILES else self.name.lower()


def seal(purpose: Purpose, content: bytes, sender: PrivateKey, recipient: PublicKey) -> bytes:
    header = purpose.value + bytes([VERSION]) + sender.public.raw + recipient.raw
    try:
        signed = header + _SUITE.encrypt(content, recipient.receiving, info=header)
    except ValueError as error:
        raise LinkError(f"nothing can be encrypted to the key {recipient.id}") from error
    return signed + sender.signing.sign(signed)


def unseal(purpose: Purpose, envelope: Buffer, sender: PublicKey, recipient: PrivateKey) -> bytes:
    """Until the signature has passed, bytes at fixed offsets are compared and nothing is parsed."""
    view = memoryview(envelope)
    if claimed_sender(purpose, view) != sender:
        raise LinkError(f"the {purpose} is not signed with the paired key")
    signed = view[:-SIGNATURE_BYTES]
    if not sender.signed(signed, view[-SIGNATURE_BYTES:]):
        raise LinkError(f"the {purpose} is altered or incomplete")
    if view[_RECIPIENT:_BODY] != recipient.public.raw:
        raise LinkError(f"the {purpose} is addressed to another key")
    try:
        return _SUITE.decrypt(signed[_BODY:], recipient.receiving, info=view[:_BODY])
    except (InvalidTag, ValueError) as error:
        raise LinkError(f"the {purpose} cannot be decrypted") from error


def claimed_sender(purpose: Purpose, envelope: Buffer) -> PublicKey:
    if len(envelope) < _BODY + SIGNATURE_BYTES or envelope[: _SENDER - 1] != purpose.value:
        raise LinkError(f"the file is no {purpose}, or is cut short")
    versions.check(str(purpose), envelope[_SENDER - 1], VERSION)
    return PublicKey(bytes(envelope[_SENDER:_RECIPIENT]))

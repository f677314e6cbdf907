"""Whole messages between laptop and door, in mutually authenticated TLS 1.3.

Each end shows a self-signed certificate for its Ed25519 key. The handshake proves that it holds
that key, and the caller compares the key with the one that it was paired with. No authority or
date is involved, so a door with no clock can still be reached. Sessions are never resumed.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Protocol, TypeVar

from cryptography import x509
from OpenSSL import SSL

from device.link import handover
from device.link.errors import Disconnected, LinkError
from device.link.keys import PrivateKey, PublicKey

T = TypeVar("T")
WAIT_TIMEOUT = 10.0
"""A self-powered door may not notice the cable being pulled, so this much silence counts as it."""
CHUNK_BYTES = 2**14
# An arc made from a UUID, which needs no registration (ITU-T X.667).
_HANDOVER = x509.ObjectIdentifier("2.25.168734201955127449011397536181226348871")


class Pipe(Protocol):
    at_door: bool

    def write(self, data: bytes) -> None:
        """At most CHUNK_BYTES."""

    def read(self, timeout: float) -> bytes:
        """At least one byte, or else raise Disconnected."""

    def close(self) -> None: ...


class TcpPipe:
    def __init__(self, connection: socket.socket, *, at_door: bool) -> None:
        self.at_door = at_door
        self.socket = connection
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def write(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self, timeout: float) -> bytes:
        """With a timeout of 0, raises BlockingIOError if nothing has come."""
        self.socket.settimeout(timeout)
        try:
            data = self.socket.recv(4 * CHUNK_BYTES)
        except TimeoutError:
            raise Disconnected("there is no answer") from None
        if not data:
            raise Disconnected("the other end hung up")
        return data

    def close(self) -> None:
        self.socket.close()


class Channel:
    def __init__(self, pipe: Pipe, context: SSL.Context) -> None:
        self._pipe = pipe
        self._tls = SSL.Connection(context)
        if pipe.at_door:
            self._tls.set_accept_state()
        else:
            self._tls.set_connect_state()

    def shake_hands(self, timeout: float = WAIT_TIMEOUT) -> None:
        self._drive(self._tls.do_handshake, timeout)

    def peer_is(self, key: PublicKey | None) -> bool:
        certificate = self._tls.get_peer_certificate(as_cryptography=True)
        return bool(key and certificate and certificate.public_key() == key.signing)

    def send(self, message: bytes) -> None:
        self._tls.sendall(len(message).to_bytes(4))
        for start in range(0, len(message), CHUNK_BYTES):
            self._tls.sendall(message[start : start + CHUNK_BYTES])
            self._flush()

    def receive(self, limit: int, timeout: float = WAIT_TIMEOUT) -> bytearray:
        size = int.from_bytes(self._read(4, timeout))
        if size > limit:
            raise LinkError(f"a message of {size:,} bytes is over the limit of {limit:,}")
        return self._read(size, WAIT_TIMEOUT)

    def close(self) -> None:
        self._pipe.close()

    def _read(self, size: int, timeout: float) -> bytearray:
        data = bytearray()
        while len(data) < size:
            step = partial(self._tls.recv, min(size - len(data), CHUNK_BYTES))
            data += self._drive(step, timeout)
        return data

    def _drive(self, step: Callable[[], T], timeout: float) -> T:
        while True:
            try:
                result = step()
            except SSL.WantReadError:
                self._flush()
                self._tls.bio_write(self._pipe.read(timeout))
            except SSL.Error as error:
                if not self._pipe.at_door and "alert unknown ca" in str(error):
                    raise LinkError("the door is not paired with this site's present key") from None
                with suppress(OSError):
                    self._flush()  # our alert
                raise Disconnected("the encrypted link failed") from error
            else:
                self._flush()
                return result

    def _flush(self) -> None:
        with suppress(SSL.WantReadError):
            while True:
                self._pipe.write(self._tls.bio_read(CHUNK_BYTES))


def tls_context(key: PrivateKey, chain: bytes = b"", only: PublicKey | None = None) -> SSL.Context:
    """With `only`, the handshake fails unless the peer has that key or a successor of it.

    A site shows its handover `chain` in its certificate, for a door that has not met its new key.
    """
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "lipgate")])
    always = datetime(2000, 1, 1), datetime(9999, 12, 31)
    certificate = x509.CertificateBuilder(name, name, key.public.signing, 1, *always)
    if chain:
        certificate = certificate.add_extension(x509.UnrecognizedExtension(_HANDOVER, chain), False)
    context = SSL.Context(SSL.TLS_METHOD)
    context.set_min_proto_version(SSL.TLS1_3_VERSION)
    context.set_options(SSL.OP_NO_TICKET)
    context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
    context.use_certificate(certificate.sign(key.signing, None))
    context.use_privatekey(key.signing)

    def verify(_: SSL.Connection, shown: Any, error: int, depth: int, ok: int) -> bool:
        return only is None or (depth == 0 and _succeeds(shown, only))

    context.set_verify(SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT, verify)
    return context


def _succeeds(shown: Any, trusted: PublicKey) -> bool:
    try:
        certificate = shown.to_cryptography()
        chains = [each.value.value for each in certificate.extensions if each.oid == _HANDOVER]
        chain = b"".join(chains)[: handover.MAX_HANDOVER_BYTES]
        return certificate.public_key() == handover.follow(chain, trusted).signing
    except Exception:  # a stranger wrote it, and the library has many ways to object
        return False

"""Whole messages between laptop and door, in mutually authenticated TLS 1.3.

Each end shows a self-signed certificate for its Ed25519 key. The handshake proves that it holds
that key, and the caller compares the key with the one that it was paired with. No authority or
date is involved, so a door with no clock can still be reached. Sessions are never resumed.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TypeVar

from cryptography import x509
from OpenSSL import SSL

from device.link.errors import Disconnected, LinkError
from device.link.keys import PrivateKey, PublicKey
from device.link.line import MAX_PAYLOAD, Line, Packet, PacketType

T = TypeVar("T")
PING_SECONDS = 1.0
WAIT_TIMEOUT = 10.0
"""A self-powered door may not notice the cable being pulled, so this much silence counts as it."""


class Channel:
    def __init__(self, line: Line, session: bytes, key: PrivateKey) -> None:
        self._line = line
        self._session = session
        self._sent = self._received = 0
        self._tls = SSL.Connection(_context(key))
        if line.at_door:
            self._tls.set_accept_state()
        else:
            self._tls.set_connect_state()

    def shake_hands(self, patience: float = WAIT_TIMEOUT) -> None:
        self._drive(self._tls.do_handshake, patience)

    def peer_is(self, key: PublicKey | None) -> bool:
        certificate = self._tls.get_peer_certificate(as_cryptography=True)
        return bool(key and certificate and certificate.public_key() == key.signing)

    def send(self, message: bytes) -> None:
        self._tls.sendall(len(message).to_bytes(4))
        for start in range(0, len(message), MAX_PAYLOAD):
            self._tls.sendall(message[start : start + MAX_PAYLOAD])
            self._flush()

    def receive(self, limit: int, patience: float = WAIT_TIMEOUT) -> bytearray:
        size = int.from_bytes(self._read(4, patience))
        if size > limit:
            raise LinkError(f"a message of {size:,} bytes is over the limit of {limit:,}")
        return self._read(size, WAIT_TIMEOUT)

    def close(self) -> None:
        with suppress(OSError):
            self._put(PacketType.CLOSE)

    def _read(self, size: int, patience: float) -> bytearray:
        data = bytearray()
        while len(data) < size:
            data += self._drive(
                partial(self._tls.recv, min(size - len(data), MAX_PAYLOAD)), patience
            )
        return data

    def _drive(self, step: Callable[[], T], patience: float) -> T:
        while True:
            try:
                result = step()
            except SSL.WantReadError:
                self._flush()
                self._tls.bio_write(self._next_data(patience))
            except SSL.Error as error:
                raise Disconnected("the encrypted link failed") from error
            else:
                self._flush()
                return result

    def _flush(self) -> None:
        with suppress(SSL.WantReadError):
            while True:
                self._put(PacketType.DATA, self._tls.bio_read(MAX_PAYLOAD))

    def _put(self, kind: PacketType, payload: bytes = b"") -> None:
        self._line.send(Packet(self._line.at_door, kind, self._session, self._sent, payload))
        self._sent += 1

    def _next_data(self, patience: float) -> bytes:
        line, deadline = self._line, time.monotonic() + patience
        while time.monotonic() < deadline:
            packet = line.receive(PING_SECONDS)
            if packet is None:
                if not line.at_door:
                    self._put(PacketType.PING)
            elif packet.session != self._session:
                if line.at_door and packet.number == 0:
                    line.waiting.appendleft(packet)
                    raise Disconnected("the laptop began again")
            elif packet.kind == PacketType.CLOSE:
                raise Disconnected("the other end hung up")
            elif packet.number != self._received:
                raise Disconnected("data was lost on the cable")
            else:
                self._received += 1
                if packet.kind == PacketType.DATA and packet.payload:
                    return packet.payload
                if line.at_door:
                    self._put(PacketType.PING)
        raise Disconnected("there is no answer")


def _context(key: PrivateKey) -> SSL.Context:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "lipgate")])
    always = datetime(2000, 1, 1), datetime(9999, 12, 31)
    certificate = x509.CertificateBuilder(name, name, key.public.signing, 1, *always)
    context = SSL.Context(SSL.TLS_METHOD)
    context.set_min_proto_version(SSL.TLS1_3_VERSION)
    context.set_options(SSL.OP_NO_TICKET)
    context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
    context.use_certificate(certificate.sign(key.signing, None))
    context.use_privatekey(key.signing)
    # Demand a certificate and proof of its key. Whose key it is, `peer_is` decides.
    context.set_verify(SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT, lambda *_: True)
    return context

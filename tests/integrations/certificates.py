"""A private authority, and a broker's certificate signed by it."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.integrations.broker import HOST

LOOPBACK = x509.IPAddress(ip_address(HOST))
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


class Authority:
    def __init__(self, path):
        self.path = path
        self._key = ec.generate_private_key(ec.SECP256R1())
        extensions = x509.BasicConstraints(ca=True, path_length=0), _SIGNS_CERTIFICATES
        path.write_bytes(self._sign("authority", self._key, 1, extensions))

    def broker_options(self, name=LOOPBACK, days_left=1):
        key = ec.generate_private_key(ec.SECP256R1())
        both = self.path.with_suffix(".broker")
        both.write_bytes(
            self._sign("broker", key, days_left, [x509.SubjectAlternativeName([name])])
            + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        return f"certfile {both}", f"keyfile {both}"

    def _sign(self, subject, key, days_left, extensions):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=7),
            not_valid_after=now + timedelta(days=days_left),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        for identifier in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(identifier, critical=False)
        return builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM)

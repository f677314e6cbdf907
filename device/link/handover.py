"""How a door learns a site's new key: each old key signs for its successor.

    ("LIPGATEH" | version | old key | new key | signature by the old key), oldest first

The laptop can then destroy the old key at once, and a door may catch up years later.
"""

from device.link.errors import LinkError
from device.link.keys import KEY_BYTES, SIGNATURE_BYTES, PrivateKey, PublicKey

_MAGIC = b"LIPGATEH\x01"
STEP_BYTES = len(_MAGIC) + 2 * KEY_BYTES + SIGNATURE_BYTES
MAX_HANDOVER_BYTES = 100 * STEP_BYTES


def hand_over(chain: bytes, old: PrivateKey, new: PublicKey) -> bytes:
    if len(chain) >= MAX_HANDOVER_BYTES:
        raise LinkError(f"a site can change its key {MAX_HANDOVER_BYTES // STEP_BYTES} times")
    statement = _MAGIC + old.public.raw + new.raw
    return chain + statement + old.signing.sign(statement)


def follow(chain: bytes, trusted: PublicKey) -> PublicKey:
    """The newest key that `trusted` vouches for, which is itself if the chain is no kin to it."""
    for start in range(0, len(chain) - STEP_BYTES + 1, STEP_BYTES):
        step = chain[start : start + STEP_BYTES]
        statement, signature = step[:-SIGNATURE_BYTES], step[-SIGNATURE_BYTES:]
        if statement.startswith(_MAGIC + trusted.raw):
            if not trusted.signed(statement, signature):
                break
            trusted = PublicKey(statement[-KEY_BYTES:])
    return trusted

"""What a door keeps about its site: its own key, whom it obeys, and the roster.

One small file, `trust`, names the roster's file by its hash. Replacing `trust` is therefore the
single step at which anything changes, be it a new roster, a new site key or a reset. Each file
has a spare, since SD cards lose data. A spare is never older than its original, so falling back
on one cannot bring back a removed user.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from device.access.roster import MAX_ROSTER_BYTES, Roster
from device.errors import LipgateError
from device.files import erase, private_folder, write_private
from device.formats import records
from device.link.envelope import Purpose, claimed_sender, unseal
from device.link.errors import LinkError
from device.link.keys import PrivateKey, PublicKey
from device.link.messages import RosterStatus, Update

_MAGIC = b"LIPGATET\x01"


@dataclass(frozen=True, slots=True)
class Trust:
    key: PrivateKey = field(default_factory=PrivateKey)
    site: PublicKey | None = None
    jumper_spent: bool = False
    """The jumper has allowed its one pairing, and has not been seen off since."""
    roster_hash: str | None = None
    holding: RosterStatus = field(default_factory=RosterStatus)


class Store:
    """Not thread-safe: the clerk takes turns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.trust = Trust()
        self.damage: str | None = None
        """Why the stored roster cannot be served."""
        try:
            self.trust = self._read_trust()
        except LinkError as error:
            self.damage = str(error)

    def roster(self) -> Roster:
        if digest := self.trust.roster_hash:
            try:
                return self._read_roster(digest)
            except LipgateError as error:
                self.damage = f"{error}; push the roster again"
        if self.damage:
            raise LinkError(self.damage)
        return Roster()

    def resume(self, prepare: Callable[[Roster], records.T]) -> records.T:
        """Hand the stored roster to `prepare`, which may object to it after an upgrade."""
        try:
            return prepare(self.roster())
        except LipgateError as error:
            self.damage = str(error)
            raise

    def accept(
        self, envelope: records.Buffer, prepare: Callable[[Roster], records.T]
    ) -> tuple[Update, records.T]:
        """Check a sealed Update, let `prepare` object to its roster, and only then keep it."""
        trust = self.trust
        if trust.site is None:
            raise LinkError("the door is not paired")
        if len(envelope) > MAX_ROSTER_BYTES:
            raise LinkError(f"the roster is over {MAX_ROSTER_BYTES >> 20} MiB")
        update, digest = self._open(envelope, trust.site), _hash(envelope)
        serial = update.roster.serial
        # The very same roster is welcome: a reply may be lost, or the stored copy damaged.
        if serial <= trust.holding.serial and digest != trust.roster_hash:
            raise LinkError(f"roster {serial} is no newer than the door's {trust.holding.serial}")
        roster = self._without_removed(update.roster)
        prepared = prepare(roster)
        admits = frozenset(member.id for member in roster.members)
        holding = RosterStatus(serial, update.edition, admits, roster.removed)
        self.sweep()
        self._write(f"roster-{digest}", envelope)
        self.commit(replace(trust, roster_hash=digest, holding=holding))
        self.damage = None
        return replace(update, roster=roster), prepared

    def pair(self, site: PublicKey) -> None:
        """Start again with a new key, which every roster sealed before now is useless to."""
        self.commit(Trust(site=site, jumper_spent=True))
        self.damage = None

    def commit(self, trust: Trust) -> None:
        content = _MAGIC + records.dump(trust)
        self._write("trust", content + hashlib.sha256(content).digest())
        self.trust = trust
        self.sweep()

    def _open(self, envelope: records.Buffer, site: PublicKey) -> Update:
        return records.load(Update, unseal(Purpose.ROSTER, envelope, site, self.trust.key))

    def _without_removed(self, roster: Roster) -> Roster:
        removed = roster.removed | self.trust.holding.removed
        members = tuple(member for member in roster.members if member.id not in removed)
        return replace(roster, members=members, removed=removed)

    def _read_roster(self, digest: str) -> Roster:
        envelope = self._read(f"roster-{digest}", lambda data: _hash(data) == digest)
        if envelope is None:
            raise LinkError("the stored roster is damaged")
        # The hash vouches for the signer, who may since have handed over to a new key.
        update = self._open(envelope, claimed_sender(Purpose.ROSTER, envelope))
        return self._without_removed(update.roster)

    def _read_trust(self) -> Trust:
        data = self._read("trust", lambda data: hashlib.sha256(data[:-32]).digest() == data[-32:])
        if data is None and not any(self._folder.glob("trust*")):
            return Trust()
        if data is None:
            raise LinkError(f"{self._folder / 'trust'} is damaged; pair the door again")
        if not data.startswith(_MAGIC):
            raise LinkError(f"{self._folder / 'trust'} is from a newer version")
        return records.load(Trust, data[len(_MAGIC) : -32])

    def _copies(self, name: str) -> tuple[Path, Path]:
        return self._folder / name, self._folder / f"{name}.spare"

    def _read(self, name: str, intact: Callable[[bytes], bool]) -> bytes | None:
        for path in self._copies(name):
            with suppress(OSError):
                if intact(data := path.read_bytes()):
                    return data
        return None

    def _write(self, name: str, content: records.Buffer) -> None:
        try:
            private_folder(self._folder)
            for path in reversed(self._copies(name)):
                write_private(path, cast(bytes, content))
        except OSError as error:
            raise LinkError(f"the door cannot write to its disk: {error.strerror}") from error

    def sweep(self) -> None:
        """Erase every roster but the present one, including any that a power cut stranded."""
        if self.trust.site is None:
            return  # `trust` may be from a newer version, whose roster is not ours to judge
        keep = self._copies(f"roster-{self.trust.roster_hash}")
        for path in set(self._folder.glob("*roster-*")).difference(keep):
            with suppress(OSError):  # the change stands, and the next one tries again
                erase(path)


def pair_at_install(folder: Path, site_key: str) -> str:
    """Pair a door that has no site yet, and give its key. Running it again changes nothing."""
    site, store = PublicKey.from_text("site", site_key), Store(folder)
    if store.trust.site is None:
        store.pair(site)
    elif store.trust.site != site:
        raise LinkError("this door is paired with another site; only its jumper can reset it")
    return store.trust.key.public.to_text("door")


def _hash(data: records.Buffer) -> str:
    return hashlib.sha256(data).hexdigest()

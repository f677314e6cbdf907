"""A site: its users, its doors and its key, changed only in whole steps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from device.access.roster import Member, Roster
from device.files import private_folder
from device.formats import records
from device.link.handover import hand_over
from device.link.keys import PrivateKey, PublicKey
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import Index, PairedDoor, User
from enroll_tool.site.vault import INDEX, Vault, holds_site

Named = TypeVar("Named", User, PairedDoor)
LOCK_SECONDS = 30


class Site:
    def __init__(self, vault: Vault, index: Index) -> None:
        self.vault = vault
        self.index = index

    @classmethod
    def open(cls, folder: Path, passphrase: str) -> Self:
        vault = Vault(folder, passphrase)
        return cls(vault, _read_index(vault))

    @classmethod
    def new(cls, folder: Path, passphrase: str, time_zone: str = "UTC") -> Self:
        """Nothing is written until the first edit."""
        return cls(Vault(folder, passphrase), Index(time_zone))

    @contextmanager
    def edit(self) -> Iterator[Index]:
        """Keep all of the block's changes or none. Look users and doors up inside the block."""
        from filelock import FileLock, Timeout  # slow to import, and readers need no lock

        folder = private_folder(self.vault.folder)
        try:
            lock = FileLock(folder / "lock", mode=0o600).acquire(LOCK_SECONDS)
        except Timeout:
            raise SiteError(f"another command is changing the site in {folder}") from None
        with lock:
            if not holds_site(folder):
                self.vault.write_index(records.dump(self.index))
            self.index = _read_index(self.vault)
            try:
                yield self.index
                self.vault.write_index(records.dump(self.index))
            except BaseException:
                with suppress(SiteError, OSError):  # the first failure is the one to report
                    self.index = _read_index(self.vault)
                    self.vault.erase_all_but(self.index.blobs())
                raise
            self.vault.erase_all_but(self.index.blobs())

    def save(self) -> None:
        """Put a new site on disk."""
        with self.edit():
            pass

    @property
    def users(self) -> dict[str, User]:
        return self.index.users

    @property
    def doors(self) -> list[PairedDoor]:
        return by_name(self.index.doors.values())

    def find_user(self, name: str) -> User | None:
        return _find(self.users.values(), name)

    def find_door(self, name: str) -> PairedDoor | None:
        return _find(self.doors, name)

    def door_with(self, key: PublicKey) -> PairedDoor | None:
        return next((door for door in self.doors if door.key == key), None)

    def user(self, name: str) -> User:
        if user := self.find_user(name):
            return user
        raise SiteError(f"there is no user named {names.printable(name)}")

    def door(self, name: str) -> PairedDoor:
        if door := self.find_door(name):
            return door
        raise SiteError(f"there is no door named {names.printable(name)}; see `lipgate doors`")

    def barred(self) -> set[str]:
        """Users whose removal a restored backup undid, but whom some door remembers.

        No roster has them. They are not erased unasked, since a stolen door could lie.
        """
        return set().union(*(door.bars for door in self.doors))

    def users_of(self, door: PairedDoor | None = None) -> list[User]:
        """Those who belong on the door's roster, or on any."""
        barred = self.barred()
        return [
            user
            for user in self.users.values()
            if user.id not in barred and (not door or user.doors is None or door.name in user.doors)
        ]

    def profile(self, user: User) -> bytes:
        try:
            return self.vault.get(user.training.profile)
        except SiteError as error:
            raise SiteError(
                f"{error} ({user.name}'s profile; see `lipgate users retrain`)"
            ) from error

    def roster(self, door: PairedDoor | None = None, serial: int = 0) -> Roster:
        members = tuple(
            Member(user.id, user.name, self.profile(user), user.rules, user.card)
            for user in self.users_of(door)
        )
        return Roster(serial, self.index.time_zone, members, frozenset(self.index.removed))

    def remove_user(self, name: str) -> list[PairedDoor]:
        """Erase all but the opaque ID, and give the doors that may still admit them."""
        with self.edit() as index:
            user = index.users.pop(self.user(name).id)
            index.removed.add(user.id)
        return [door for door in self.doors if user.id in door.admits]

    def check_door_name(self, name: str, key: PublicKey | None, replace: bool) -> None:
        named, same = self.find_door(name), key and self.door_with(key)
        if same and same is not named:
            raise SiteError(f"that door is already paired, as {same.name}")
        if named and not same and not replace:
            raise SiteError(f"there is already a door named {named.name}; --replace forgets it")

    def add_door(self, name: str, key: PublicKey) -> PairedDoor:
        """A door of that name is replaced, and passes on its users and its log."""
        with self.edit() as index:
            self.check_door_name(name, key, replace=True)
            if not self.door_with(key):
                door = self.find_door(name)
                name = door.name if door else names.tidy(name)
                index.doors[name] = PairedDoor(name, key, bars=door.bars if door else frozenset())
        return self.door(name)

    def remove_door(self, name: str) -> None:
        with self.edit() as index:
            door = index.doors.pop(self.door(name).name)
            for user in index.users.values():
                user.doors = user.doors and user.doors - {door.name}

    def rekey(self) -> None:
        with self.edit() as index:
            old, index.key = index.key, PrivateKey()
            index.handover = hand_over(index.handover, old, index.key.public)
            for door in index.doors.values():
                door.held = door.sent = 0

    def change_passphrase(self, passphrase: str) -> None:
        with self.edit():
            self.vault.set_passphrase(passphrase)


def by_name(things: Iterable[Named]) -> list[Named]:
    return sorted(things, key=lambda thing: names.folded(thing.name))


def _find(things: Iterable[Named], name: str) -> Named | None:
    wanted = names.folded(name)
    return next((thing for thing in things if names.folded(thing.name) == wanted), None)


def _read_index(vault: Vault) -> Index:
    try:
        return records.load(Index, vault.read_index())
    except records.RecordError as error:
        raise SiteError(f"{vault.folder / INDEX}: {error}") from error

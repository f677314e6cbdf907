"""A site: its people, its doors and its key, changed only in whole steps.

A `Site` is a snapshot. It goes stale when another process edits, and the blobs that it names may
then be gone, so a program that runs for long takes a `fresh()` one for each use.
"""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from device.access.events import Entry
from device.access.roster import Roster
from device.files import private_folder
from device.formats.errors import FormatError
from device.link.handover import hand_over
from device.link.keys import PrivateKey, PublicKey
from enroll_tool.site import history, names, usage
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import INDEX_DOCUMENT, Group, Index, User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.vault import INDEX, LOCK, Vault, holds_site

Named = TypeVar("Named", User, Group, PairedDoor)
LOCK_SECONDS = 30


@dataclass(slots=True)
class Memory:
    """What the snapshots of one site share."""

    latest: tuple[bytes, Index] | None = None
    """A sealed index and its content, which is never changed: an edit decodes its own."""
    unsaved: dict[str, bytes] = field(default_factory=dict)
    """Profiles that were trained again but could not be stored, by the name of their takes."""


class Site:
    def __init__(self, vault: Vault, index: Index, sealed_index: bytes = b"") -> None:
        self.vault = vault
        self.index = index
        self.sealed_index = sealed_index
        """The file that `index` was read from. Empty for a site that is not yet on disk."""
        self.memory = Memory()
        self.notify: Callable[[str], None] = logging.getLogger(__name__).warning
        """Is told of work that nobody asked for, and of people whom it had to leave out."""
        self.editing = False

    @classmethod
    def open(cls, folder: Path, passphrase: str) -> Self:
        site = cls.new(folder, passphrase)
        site.reload()
        return site

    @classmethod
    def new(cls, folder: Path, passphrase: str, time_zone: str = "UTC") -> Self:
        """Nothing is written until the first edit."""
        return cls(Vault(folder, passphrase), Index(time_zone))

    def fresh(self) -> "Site":
        """The site as it is now, for one use or one thread. It is quick, and needs no lock."""
        site = Site(self.vault, self.index)
        site.memory, site.notify = self.memory, self.notify
        if self.sealed_index or holds_site(self.vault.folder):
            sealed, latest = self.vault.sealed_index(), self.memory.latest
            if latest is None or latest[0] != sealed:
                latest = self.memory.latest = sealed, self._decode(sealed)
            site.sealed_index, site.index = latest
        return site

    def reload(self) -> None:
        sealed = self.vault.sealed_index()
        self.sealed_index, self.index = sealed, self._decode(sealed)

    def is_stale(self) -> bool:
        return holds_site(self.vault.folder) and self.vault.sealed_index() != self.sealed_index

    @contextmanager
    def edit(self) -> Iterator[Index]:
        """Keep all of the block's changes or none. Look users and doors up inside the block.

        An edit inside another is part of it.
        """
        if self.editing:
            yield self.index
            return
        with self._lock():
            self.vault.check_not_synced()
            if not holds_site(self.vault.folder):
                self.vault.write_index(INDEX_DOCUMENT.dump(self.index))
            self.reload()
            vault, self.editing = self.vault, True
            try:
                yield self.index
                if self.is_stale():
                    raise SiteError(
                        f"another computer changed the site at the same moment, so locks do not "
                        f"work in {vault.folder}; nothing was changed"
                    )
                self.sealed_index = self.vault.write_index(INDEX_DOCUMENT.dump(self.index))
            except BaseException:
                self.vault = vault
                with suppress(SiteError, FormatError, OSError):  # report the first failure
                    self.reload()
                    vault.erase_all_but(self.index.blobs())
                raise
            finally:
                self.editing = False
            vault.erase_all_but(self.index.blobs())

    @contextmanager
    def _lock(self) -> Iterator[None]:
        from filelock import FileLock, Timeout  # slow to import, and readers need no lock

        folder = private_folder(self.vault.folder)
        try:
            lock = FileLock(folder / LOCK, mode=self.vault.file_mode).acquire(LOCK_SECONDS)
        except Timeout:
            raise SiteError(f"another command is changing the site in {folder}") from None
        except OSError as error:
            raise SiteError(f"cannot change the site in {folder}: {error.strerror}") from error
        with lock:
            yield

    def _decode(self, sealed: bytes) -> Index:
        plain = self.vault.unseal_index(sealed)
        try:
            return INDEX_DOCUMENT.load(plain)
        except FormatError as error:
            raise type(error)(f"{self.vault.folder / INDEX}: {error}") from error

    def save(self) -> None:
        """Put a new site on disk. One that is there already is not touched."""
        if not self.sealed_index:
            with self.edit():
                pass

    def record(
        self, action: str, user: str | None = None, door: str | None = None, detail: str = ""
    ) -> None:
        """Note who is doing this. `user` is an ID, and `detail` holds no name, card or code."""
        with self.edit() as index:
            made = history.Record(time.time(), history.administrator(), action, user, door, detail)
            index.history.append(self.vault, made)

    def records(
        self, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[history.Record]:
        return self.index.history.read(self.vault, since, until)

    def note_usage(self, entries: Sequence[Entry]) -> None:
        """Inside an edit, with a run of one door's log that is new to the site."""
        for id, when, granted in usage.attempts(entries):
            if user := self.users.get(id):
                after = user.usage.after(when, granted)
                # Refusals from before the latest takes say nothing about today's profile.
                if not user.training or when < (user.training.recorded or 0):
                    after = replace(after, recent=user.usage.recent)
                user.usage = after

    @property
    def users(self) -> dict[str, User]:
        return self.index.users

    @property
    def groups(self) -> list[Group]:
        return by_name(self.index.groups.values())

    @property
    def doors(self) -> list[PairedDoor]:
        return by_name(self.index.doors.values())

    def find_user(self, name: str) -> User | None:
        return _find(self.users.values(), name)

    def find_group(self, name: str) -> Group | None:
        return _find(self.index.groups.values(), name)

    def find_door(self, name: str) -> PairedDoor | None:
        return _find(self.index.doors.values(), name)

    def door_with(self, key: PublicKey) -> PairedDoor | None:
        return next((door for door in self.doors if door.key == key), None)

    def user(self, name: str) -> User:
        if user := self.find_user(name):
            return user
        raise SiteError(f"there is no user named {names.printable(name)}")

    def group(self, name: str) -> Group:
        if group := self.find_group(name):
            return group
        raise SiteError(f"there is no group named {names.printable(name)}; see `lipgate groups`")

    def door(self, name: str) -> PairedDoor:
        if door := self.find_door(name):
            return door
        raise SiteError(f"there is no door named {names.printable(name)}; see `lipgate doors`")

    def barred(self) -> set[str]:
        """Users whose removal a restored backup undid, but whom some door remembers.

        No roster has them. They are not erased unasked, since a stolen door could lie.
        """
        return set().union(*(door.bars for door in self.index.doors.values()))

    def doors_of(self, user: User) -> frozenset[str] | None:
        """Where their own limits and their groups let them in, or None for every door."""
        given = [self.index.groups[name].doors for name in user.groups or ()]
        if user.groups is None or None in given:
            return user.doors
        doors = frozenset[str]().union(*filter(None, given))
        return doors if user.doors is None else doors & user.doors

    def users_at(self, door: PairedDoor | None = None) -> list[User]:
        """Those who may use the door, or the site, even if they have yet to enrol."""
        barred = self.barred()
        users = [user for user in self.users.values() if user.id not in barred]
        if door is None:
            return users
        groups = {name for name, group in self.index.groups.items() if group.includes(door.name)}
        return [
            user
            for user in users
            if (user.doors is None or door.name in user.doors)
            and (user.groups is None or not groups.isdisjoint(user.groups))
        ]

    def users_of(self, door: PairedDoor | None = None) -> list[User]:
        """Those who belong on the door's roster, or on any."""
        return [user for user in self.users_at(door) if user.has_way_in]

    def roster(self, door: PairedDoor | None = None, serial: int = 0) -> Roster:
        from enroll_tool.site import rosters  # which builds on this module

        return rosters.roster(self, door, serial)

    def profile(self, user: User) -> bytes:
        if user.training is None:
            raise SiteError(f"{user.name} is not enrolled")
        return self.vault.get(user.training.profile)

    def manifest(self, door: PairedDoor | None = None) -> Roster:
        from enroll_tool.site import rosters

        return rosters.manifest(self, door)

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
            for group in index.groups.values():
                group.doors = group.doors and group.doors - {door.name}

    def rekey(self) -> None:
        with self.edit() as index:
            old, index.key = index.key, PrivateKey()
            index.handover = hand_over(index.handover, old, index.key.public)
            for door in index.doors.values():
                door.held = door.sent = 0
            self.record("rekey")

    def change_passphrase(self, passphrase: str) -> None:
        with self.edit():
            self.record("passphrase")
            self.vault = Vault(self.vault.folder, passphrase)


def by_name(things: Iterable[Named]) -> list[Named]:
    return sorted(things, key=lambda thing: names.folded(thing.name))


def _find(things: Iterable[Named], name: str) -> Named | None:
    wanted = names.folded(name)
    return next((thing for thing in things if names.folded(thing.name) == wanted), None)

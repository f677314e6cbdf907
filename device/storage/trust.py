"""Whom a door obeys, and which rosters it takes.

A roster is in force as soon as it has been checked, and is stored afterwards, so that a full or
failing card cannot keep a removed user in. Nothing is written until something changes, which
leaves an upgraded door's files fit for a roll-back.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from device.access.roster import Roster
from device.errors import LipgateError
from device.formats.codec import Buffer
from device.formats.errors import FormatError, TooNewError
from device.link.door import ReadProfile
from device.link.envelope import Purpose, claimed_sender, seal, unseal
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import FIRST_RELEASE, RosterStatus, mismatch
from device.link.updates import PROFILES, UPDATE, Profiles, Update, is_among
from device.release import RELEASE
from device.storage.profile_files import ProfileFiles
from device.storage.trust_files import Held, Trust, TrustFiles, hash_of
from device.supervisor import describe

PROFILES_AT_ONCE = 200
Prepare = Callable[[Roster, ReadProfile], Callable[[], None]]


class Store:
    """Not thread-safe. Its rosters name their profiles, as in `device.link.updates`."""

    def __init__(self, folder: Path, doubt: str | None = None) -> None:
        """With a `doubt`, the stored roster is not served, and that is why."""
        self._files, self._doubt = TrustFiles(folder), doubt
        self.trust = Trust()
        self.damage: str | None = None
        """Why the stored roster cannot be served."""
        self.unsaved: str | None = None
        """Why what is in force is not stored."""
        self._unreadable: FormatError | None = None
        self._roster: Roster | None = None
        self._unwritten: bytes | None = None
        self._inline: Profiles = {}
        self._wanted: set[bytes] = set()
        self._staging_failure: str | None = None
        try:
            self.trust = self._files.read_trust()
        except FormatError as error:
            self._unreadable, self.damage = error, str(error)
        self._profiles = ProfileFiles(folder / "profiles", self.trust.key)

    @property
    def fault(self) -> str | None:
        return self.damage or self.unsaved

    def status(self) -> RosterStatus:
        held = self.trust.holding
        return RosterStatus(
            held.serial, held.edition, held.barred, self.damage, self.unsaved, held.hours_withheld
        )

    def check_readable(self) -> None:
        """A pairing that a newer release wrote is sound, and so is never replaced."""
        if isinstance(self._unreadable, TooNewError):
            raise TooNewError(f"{self._unreadable}; install that version again")

    def roster(self) -> Roster:
        """With the profiles themselves, and so all in memory. The daemon has no need of this."""
        held = self._held()
        members = (
            replace(member, profile=member.profile and self.read_profile(member.profile))
            for member in held.members
        )
        return replace(held, members=tuple(members))

    def described(self) -> Roster:
        """What the door holds, less anyone whom an unstored change shuts out."""
        held = self._held_or_empty()
        return self._without_withheld(held) if self.damage else held

    def read_profile(self, name: bytes) -> bytes:
        try:
            return self._inline.get(name) or self._profiles.read(name)
        except LinkError as error:
            raise LinkError(self._staging_failure or str(error)) from None

    def resume(self, prepare: Prepare) -> None:
        """Serve the stored roster, or else set `damage`."""
        try:
            if self._doubt and self.trust.roster_hash:
                raise LinkError(self._doubt)
            held = self._held()
            if len((roster := self._without_withheld(held)).members) < len(held.members):
                self.damage = "a change could not be stored, and shuts its users out; push again"
            prepare(roster, self.read_profile)()
        except Exception as error:  # whatever it is, the door must stay in reach
            self.damage = describe(error)

    def unseal(self, purpose: Purpose, envelope: Buffer) -> bytes:
        if self.trust.site is None:
            raise LinkError("the door is not paired")
        return unseal(purpose, envelope, self.trust.site, self.trust.key)

    def offer(self, envelope: Buffer) -> tuple[bytes, ...]:
        """Check a sealed Update, and name the profiles that should be staged before it."""
        update = self._check(envelope)
        removed = self.trust.holding.removed
        names = (member.profile for member in update.roster.members if member.id not in removed)
        lacking = tuple(name for name in names if name and not self._profiles.has(name))
        self._wanted, self._staging_failure = set(lacking), None
        return lacking

    def stage(self, envelope: Buffer) -> int:
        """Store a sealed batch of profiles. They count for nothing until a roster names them."""
        batch = PROFILES.load(self.unseal(Purpose.PROFILES, envelope))
        wanted = {name: batch[name] for name in self._wanted.intersection(batch)}
        self._stage(wanted)
        return len(wanted)

    def accept(self, envelope: Buffer, prepare: Prepare, *, live: bool = True) -> Update:
        """Check a sealed Update, serve it, and store it. Gives it with the whole roster."""
        update, held, before = self._check(envelope), self.trust.holding, self._held_or_empty()
        roster = update.applied_to(before)
        removed = roster.removed | held.removed
        members = tuple(member for member in roster.members if member.id not in removed)
        barred = removed.intersection(member.id for member in roster.members)
        if update.dropped is not None:
            barred |= held.barred - update.dropped
        # A stick can be held back and delivered at any time, so it may not bring an unlock.
        withheld = not live and roster.door.open_hours not in (None, before.door.open_hours)
        door = replace(roster.door, open_hours=None) if withheld else roster.door
        roster = replace(roster, members=members, removed=removed, door=door)
        if update.profiles:
            self._stage(update.profiles)
        if not self.damage:
            self._swap_profiles_ahead(before, roster, prepare)
        guarded = update.follows is not None
        holding = Held(roster.serial, update.edition, removed, barred, guarded, withheld)
        self._put_in_force(roster, holding, prepare)
        if self.unsaved:
            # The door's own rules, the holidays and the zone are part of everyone's access.
            shared = attrgetter("door", "calendar", "time_zone")
            kept = {each.id: each for each in members} if shared(roster) == shared(before) else {}
            changed = (each.id for each in before.members if kept.get(each.id) != each)
            self._files.withhold(changed, self.trust)
        return replace(update, roster=roster)

    def erase_profiles(self, users: Collection[str], prepare: Prepare) -> list[str]:
        """Keep the users, and erase their profiles. Gives those who had one."""
        held = self._held_or_empty()
        erased = [each.id for each in held.members if each.id in users and each.profile]
        if erased and not self.fault:
            members = (replace(m, profile=b"") if m.id in users else m for m in held.members)
            self._put_in_force(replace(held, members=tuple(members)), self.trust.holding, prepare)
            return erased
        return []

    def pair(self, site: PublicKey) -> None:
        """Start again with a new key, which every roster sealed before now is useless to."""
        self.check_readable()
        trust = Trust(site=site, jumper_spent=True)
        self._write(trust, None)
        self.trust, self._roster, self._inline = trust, Roster(), {}
        self._profiles = ProfileFiles(self._files.folder / "profiles", trust.key)
        self.damage = self.unsaved = self._unreadable = self._unwritten = None
        self._files.clear_withheld()
        self.tidy()

    def follow(self, site: PublicKey) -> None:
        """Obey a new key. Serials start again, or a thief could have used them all up."""
        self.trust = replace(self.trust, site=site, holding=replace(self.trust.holding, serial=0))
        self.save()

    def rearm_jumper(self) -> None:
        trust = replace(self.trust, jumper_spent=False)
        self._write(trust, self._unwritten)
        self.trust = trust

    def save(self) -> None:
        """Store what is in force, or else set `unsaved`."""
        try:
            self._write(self.trust, self._unwritten)
        except LinkError as error:
            self.unsaved = f"{error}, so the latest change may be lost at a restart"
            if self._unwritten:
                self._erase_unused_profiles()
            return
        if self._unwritten:
            self._files.clear_withheld()
        self.unsaved = self._unwritten = None
        self.tidy()

    def tidy(self) -> None:
        """Erase whatever the roster does not name, and keep room for the next."""
        if self.trust.site is None or self.unsaved:
            return  # the files may be a newer release's, or the only ones that are stored
        self._files.erase_rosters_but(self.trust.roster_hash)
        self._erase_unused_profiles()
        self._files.keep_reserve()

    def _check(self, envelope: Buffer) -> Update:
        update, held = UPDATE.load(self.unseal(Purpose.ROSTER, envelope)), self.trust.holding
        serial = update.roster.serial
        if serial < (unstored := self._files.unstored_serial(self.trust)):
            raise LinkError(f"roster {serial} is older than {unstored}, which the door has had")
        # The very same roster is welcome: a reply may be lost, or the stored copy damaged.
        if not (held.edition and (serial, update.edition) == (held.serial, held.edition)):
            if serial <= held.serial:
                raise LinkError(f"roster {serial} is no newer than the door's {held.serial}")
            if update.follows is None:
                if held.guarded:
                    raise LinkError(mismatch(RELEASE, FIRST_RELEASE, door_is_older=False))
            elif self.trust.roster_hash and not is_among(held.serial, held.edition, update.follows):
                raise LinkError("the door holds a roster that this copy of the site never made")
        if update.dropped is not None:
            try:
                if self.trust.roster_hash is None:
                    raise LinkError("the door has no roster")
                self._held()
            except LipgateError as error:
                raise LinkError(f"this is only a change, and {error}") from error
        return update

    def _swap_profiles_ahead(self, before: Roster, after: Roster, prepare: Prepare) -> None:
        """A few at a time, so that retraining everyone does not need the memory for two rosters."""
        members, new = list(before.members), {each.id: each.profile for each in after.members}
        changed = [n for n, each in enumerate(members) if new.get(each.id) != each.profile]
        for end in range(PROFILES_AT_ONCE, len(changed), PROFILES_AT_ONCE):
            for n in changed[end - PROFILES_AT_ONCE : end]:
                members[n] = replace(members[n], profile=new.get(members[n].id, b""))
            prepare(replace(before, members=tuple(members)), self.read_profile)()

    def _put_in_force(self, roster: Roster, holding: Held, prepare: Prepare) -> None:
        key = self.trust.key
        envelope = seal(Purpose.ROSTER, UPDATE.dump(Update(roster)), key, key.public)
        prepare(roster, self.read_profile)()
        self.trust = replace(self.trust, roster_hash=hash_of(envelope), holding=holding)
        self._roster, self._unwritten, self.damage = roster, envelope, None
        self._inline, self._wanted = {}, set()
        self.save()

    def _stage(self, profiles: Profiles) -> None:
        """A profile that cannot be stored costs its user alone, and holds up no removal."""
        try:
            self._profiles.write(profiles)
        except OSError as error:
            self._staging_failure = _cannot_write(error)

    def _write(self, trust: Trust, roster: bytes | None) -> None:
        try:
            try:
                self._files.write(trust, roster)
            except OSError:
                self._files.give_up_reserve()
                self._files.write(trust, roster)
        except OSError as error:
            raise LinkError(_cannot_write(error)) from error

    def _erase_unused_profiles(self) -> None:
        with suppress(LipgateError):  # an unreadable roster may name any of them
            self._profiles.erase_all_but(member.profile for member in self._held().members)

    def _without_withheld(self, roster: Roster) -> Roster:
        withheld = self._files.withheld(member.id for member in roster.members)
        return replace(roster, members=tuple(m for m in roster.members if m.id not in withheld))

    def _held_or_empty(self) -> Roster:
        try:
            return self._held()
        except LipgateError:
            return Roster(removed=self.trust.holding.removed)

    def _held(self) -> Roster:
        if self._unreadable:
            raise self._unreadable
        if self._roster is None:
            digest = self.trust.roster_hash
            self._roster = self._read_roster(digest) if digest else Roster()
        return self._roster

    def _read_roster(self, digest: str) -> Roster:
        try:
            envelope = self._files.read_roster(digest)
            # The hash vouches for the signer: the door itself, or in release 0.1.0 the site.
            signer = claimed_sender(Purpose.ROSTER, envelope)
            update = UPDATE.load(unseal(Purpose.ROSTER, envelope, signer, self.trust.key))
        except TooNewError:
            raise
        except LipgateError as error:
            raise LinkError(f"{error}; push the roster again") from error
        self._inline, removed = update.profiles, self.trust.holding.removed
        members = tuple(member for member in update.roster.members if member.id not in removed)
        return replace(update.roster, members=members, removed=removed)


def pair_at_install(folder: Path, site_key: str) -> str:
    """Pair a door that has no site yet, and give its key. Running it again changes nothing."""
    site, store = PublicKey.from_text("site", site_key), Store(folder)
    if store.trust.site is None:
        store.pair(site)
    elif store.trust.site != site:
        raise LinkError("this door is paired with another site; only its jumper can reset it")
    return store.trust.key.public.to_text("door")


def _cannot_write(error: OSError) -> str:
    return f"the door cannot write to its disk: {error.strerror}"

import errno
import hashlib
import shutil
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.events import Kind
from device.access.roster import DoorMode, DoorRules, Member, Roster
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.errors import LipgateError
from device.formats.errors import TooNewError
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.keys import PrivateKey
from device.link.request_handler import RequestHandler
from device.link.updates import PROFILES, UPDATE, Update
from device.storage import trust_files as module
from device.storage.profile_files import ProfileFiles
from device.storage.trust import Store, pair_at_install
from tests.usb.bare_door import BareDoor
from tests.usb.power_cut import survives
from tests.usb.provision import provision, sealed, serve_nobody
from tests.usb.support import snapshot

SITE = PrivateKey()


def roster(serial, ids, removed=""):
    members = tuple(Member(id, f"name of {id}", f"lips of {id}".encode()) for id in ids)
    return Roster(serial, members=members, removed=frozenset(removed))


def offer(store, roster, prepare=serve_nobody, **details):
    store.accept(sealed(roster, SITE, store.trust.key.public, **details), prepare)


def running(folder):
    handler = RequestHandler(Store(folder), BareDoor())
    handler.resume()
    return handler


def push(handler, roster, **details):
    handler.push(sealed(roster, SITE, handler.store.trust.key.public, **details), live=True)


def served(handler):
    return "".join(name[-1] for name in handler.door.names)


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def admitted(folder):
    return "".join(member.id for member in Store(folder).roster().members)


def test_an_unpaired_door_admits_nobody_takes_nothing_and_writes_nothing(tmp_path):
    with pytest.raises(LinkError, match="not paired"):
        offer(Store(tmp_path), roster(1, "a"))
    assert admitted(tmp_path) == ""
    assert not list(tmp_path.iterdir())


def test_files_are_private_and_only_the_present_roster_is_kept(tmp_path):
    offer(provision(tmp_path / "link", roster(1, "ab"), SITE), roster(2, "a"))
    files = snapshot(tmp_path / "link")
    assert len(files) == 7  # the reserve, and two each of trust, the roster and one profile
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "link", *files))
    assert not any(b"name of" in data or b"lips of" in data for data in files.values())


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(1, 6), *[st.sets(st.sampled_from("abcd"))] * 2), max_size=5))
def test_no_order_of_rosters_rolls_back_or_readmits(tmp_path_factory, offers):
    folder = tmp_path_factory.mktemp("door")
    Store(folder).pair(SITE.public)
    newest, expected, gone = 0, set(), set()
    for serial, ids, removed in offers:
        if serial > newest:
            offer(Store(folder), roster(serial, ids, removed))
            newest, gone = serial, gone | removed
            expected = ids - gone
        else:
            with pytest.raises(LinkError, match="no newer"):
                offer(Store(folder), roster(serial, ids, removed))
        assert set(admitted(folder)) == expected


def test_a_roster_from_before_a_reset_is_useless_even_to_the_same_site(tmp_path):
    store = provision(tmp_path, roster(1, "a"), SITE)
    old = sealed(roster(2, "ab"), SITE, store.trust.key.public)
    store.pair(SITE.public)
    with pytest.raises(LinkError, match="another key"):
        store.accept(old, serve_nobody)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("change", ["roster", "reset"])
def test_a_kill_at_any_step_leaves_the_old_or_the_new(tmp_path, change):
    provision(tmp_path / "before", roster(1, "ab"), SITE)
    outcomes = []
    for step in count(1):
        folder = shutil.copytree(tmp_path / "before", tmp_path / f"door{step}")

        def work(store=Store(folder)):  # noqa: B008
            offer(store, roster(2, "ac", "b")) if change == "roster" else store.pair(SITE.public)

        finished = survives(folder, step, work)
        outcomes.append(admitted(folder))
        Store(folder).tidy()
        assert admitted(folder) == outcomes[-1]
        assert len(list(folder.glob("*roster*"))) == (2 if outcomes[-1] else 0)
        assert len(list(folder.glob("profiles/*"))) == 2 * len(outcomes[-1])
        if outcomes[-1] != "ab":  # once a removal has counted, no spare may undo it
            (folder / "trust").write_bytes(b"")
            assert admitted(folder) == outcomes[-1]
        offer(Store(folder), roster(3, "d"))
        assert admitted(folder) == "d"
        if finished:
            break
    old = outcomes.count("ab")
    assert old >= 4
    assert outcomes == ["ab"] * old + ["ac" if change == "roster" else ""] * (step - old)


def test_a_full_card_stores_a_removal_in_the_room_that_was_kept(tmp_path, monkeypatch):
    provision(tmp_path, roster(1, "ab"), SITE)
    capacity, write = sum(map(len, snapshot(tmp_path).values())), module.write_private

    def write_if_room(path, content):
        fits = sum(map(len, snapshot(tmp_path).values())) + len(content) <= capacity
        (write if fits else full)(path, content)

    monkeypatch.setattr(module, "write_private", write_if_room)
    monkeypatch.setattr(ProfileFiles, "write", full)
    door = running(tmp_path)
    push(door, roster(2, "ac", "b"))
    assert (served(door), door.door.fault, served(running(tmp_path))) == ("a", None, "a")
    assert "No space left" in door.door.unscorable["c"]
    assert (tmp_path / "reserve").stat().st_size >= module.MIN_RESERVE_BYTES


@pytest.mark.parametrize("failing", range(4))
def test_what_cannot_be_stored_is_in_force_and_outlasts_a_restart(tmp_path, monkeypatch, failing):
    provision(tmp_path, roster(1, "abc"), SITE)
    door, write = running(tmp_path), module.write_private
    broken = ["spare", "roster", "trust.spare", "trust"][failing]

    def fill_up(path, content):
        (full if broken in path.name else write)(path, content)

    monkeypatch.setattr(module, "write_private", fill_up)
    narrower = roster(2, "ac", "b")
    suspended = replace(narrower.members[1], rules=Rules(suspended=True))
    push(door, replace(narrower, members=(narrower.members[0], suspended)))
    assert served(door) == "ac" and door.door.roster.members[1].rules.suspended
    assert "No space left" in door.door.fault and door.status().holding.unsaved
    restarted = running(tmp_path)
    assert served(restarted) == "a" and "could not be stored" in restarted.door.fault
    with pytest.raises(LinkError, match="which the door has had"):
        push(restarted, roster(1, "abc"))

    monkeypatch.undo()
    door.retry_saving()
    assert (door.door.fault, served(running(tmp_path))) == (None, "ac")


def test_a_new_site_key_shuts_out_the_old_on_a_full_card_too(tmp_path, monkeypatch):
    store = provision(tmp_path, roster(1, "a"), SITE)
    monkeypatch.setattr(module, "write_private", full)
    store.follow(PrivateKey().public)
    with pytest.raises(LinkError, match="not signed with the paired key"):
        offer(store, roster(2, "ab"))


def test_many_profiles_are_replaced_a_few_at_a_time(tmp_path, monkeypatch):
    def prepare(roster, read_profile):
        fresh = sum(read_profile(each.profile).startswith(b"new") for each in roster.members)
        return lambda: steps.append(fresh)

    monkeypatch.setattr("device.storage.trust.PROFILES_AT_ONCE", 2)
    store, steps = provision(tmp_path, roster(1, "abcde"), SITE), []
    retrained = tuple(Member(id, id, f"new {id}".encode()) for id in "abcde")
    offer(store, Roster(2, members=retrained), prepare)
    assert steps == [2, 4, 5]


def test_a_damaged_profile_costs_one_user_and_only_with_its_spare(tmp_path):
    provision(tmp_path, roster(1, "ab"), SITE)
    original, spare = sorted(tmp_path.glob("profiles/*"))[:2]
    original.write_bytes(b"")
    assert served(running(tmp_path)) == "ab"
    spare.write_bytes(spare.read_bytes()[:-1])
    assert len(served(running(tmp_path))) == 1


def test_only_the_profiles_of_an_offered_roster_are_taken(tmp_path):
    store = provision(tmp_path, Roster(), SITE)
    door = store.trust.key.public
    batch = seal(Purpose.PROFILES, PROFILES.dump({b"../a": b"1", b"b": b"2"}), SITE, door)
    update = Update(Roster(2, members=(Member("a", "Ann", b"../a"),)))
    assert store.stage(batch) == 0
    assert store.offer(seal(Purpose.ROSTER, UPDATE.dump(update), SITE, door)) == (b"../a",)
    assert store.stage(batch) == 1
    assert len(list(tmp_path.glob("profiles/*"))) == 2


def test_a_change_is_refused_where_there_is_nothing_sound_to_change(tmp_path):
    provision(tmp_path, roster(1, "ab"), SITE)
    for path in tmp_path.glob("roster-*"):
        path.unlink()
    with pytest.raises(LinkError, match="only a change"):
        offer(Store(tmp_path), roster(2, ""), dropped=frozenset("b"))


def test_an_unused_profile_is_erased_and_its_user_stays(tmp_path):
    provision(tmp_path, roster(1, "ab"), SITE)
    door = running(tmp_path)
    door.door.unused = {"b"}
    for _ in range(2):
        door.erase_lapsed()
    assert door.door.logged(Kind.ERASE) == ["profile unused"]
    assert [bool(each.profile) for each in Store(tmp_path).roster().members] == [True, False]
    assert len(list(tmp_path.glob("profiles/*"))) == 2


def test_a_pairing_from_a_newer_release_is_named_and_never_replaced(tmp_path):
    provision(tmp_path, roster(1, "a"), SITE)
    newer = b"LIPGATET\x03 anything"
    for path in tmp_path.glob("trust*"):
        path.write_bytes(newer + hashlib.sha256(newer).digest())
    before, door = snapshot(tmp_path), running(tmp_path)
    assert "newer version" in door.door.fault and "damaged" not in door.door.fault
    door.door.jumper = True
    with pytest.raises(TooNewError):
        door.pair(SITE.public)
    with pytest.raises(TooNewError):
        pair_at_install(tmp_path, SITE.public.to_text("site"))
    door.store.tidy()
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["trust", "roster-*"])
def test_one_damaged_copy_is_survived_and_two_are_reported(tmp_path, name):
    provision(tmp_path, roster(1, "ab"), SITE)
    original, spare = sorted(tmp_path.glob(f"{name.rstrip('*')}*"))
    original.write_bytes(original.read_bytes()[:-1])
    assert admitted(tmp_path) == "ab"
    spare.write_bytes(bytes(spare.stat().st_size))
    with pytest.raises(LipgateError, match="damaged"):
        admitted(tmp_path)


def test_a_damaged_roster_is_repaired_by_the_same_one_but_not_by_an_older(tmp_path):
    store = provision(tmp_path, roster(1, "ab"), SITE)
    older, same = (
        sealed(roster(n, "a"), SITE, store.trust.key.public, edition="e") for n in (2, 3)
    )
    store.accept(same, serve_nobody)
    for path in tmp_path.glob("roster-*"):
        path.unlink()
    store = Store(tmp_path)
    with pytest.raises(LinkError, match="no newer"):
        store.accept(older, serve_nobody)
    store.accept(same, serve_nobody)
    assert admitted(tmp_path) == "a"


def test_a_roster_in_doubt_is_not_served_until_the_next_push(tmp_path):
    provision(tmp_path, roster(1, "a"), SITE)
    door = RequestHandler(Store(tmp_path, doubt="it may be stale"), BareDoor())
    door.resume()
    assert (served(door), door.status().holding.damage) == ("", "it may be stale")
    push(door, roster(2, "a"))
    assert (served(door), door.door.fault) == ("a", None)


@given(
    st.sampled_from([b"", b"LIPGATET\x01", b"LIPGATET\x02", b"LIPGATET\x03"]),
    st.binary(max_size=60),
)
def test_a_trust_file_that_cannot_be_read_admits_nobody_and_erases_nothing(
    tmp_path_factory, magic, junk
):
    folder = tmp_path_factory.mktemp("door")
    (folder / "trust").write_bytes(magic + junk + hashlib.sha256(magic + junk).digest())
    (folder / "roster-0").touch()
    Store(folder).tidy()
    with pytest.raises(LipgateError):
        admitted(folder)
    assert (folder / "roster-0").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DoorRules(), DoorRules(DoorMode.CARD_AND_LIPS)),
        (DoorRules(open_hours=Schedule("mon-sun 08:00-22:00")), DoorRules()),
    ],
)
def test_a_restart_does_not_undo_door_rules_that_could_not_be_stored(
    tmp_path, monkeypatch, old, new
):
    provision(tmp_path, roster(1, "ab"), SITE)
    door = running(tmp_path)
    push(door, replace(roster(2, "ab"), door=old))
    monkeypatch.setattr(module, "write_private", full)
    push(door, replace(roster(3, "ab"), door=new))
    assert door.door.roster.door == new
    again = running(tmp_path)
    assert again.door.fault
    assert not served(again)

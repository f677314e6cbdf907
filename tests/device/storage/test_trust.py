import errno
import hashlib
import shutil
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.roster import Member, Roster
from device.errors import LipgateError
from device.link.errors import LinkError
from device.link.keys import PrivateKey
from device.link.request_handler import RequestHandler
from device.storage import trust as module
from device.storage.trust import Store
from tests.usb.bare_door import UNSCORABLE, BareDoor
from tests.usb.power_cut import survives
from tests.usb.provision import provision, sealed

SITE = PrivateKey()


def roster(serial, ids, removed=""):
    members = tuple(Member(id, f"name of {id}", b"profile") for id in ids)
    return Roster(serial, members=members, removed=frozenset(removed))


def offer(store, roster):
    store.accept(sealed(roster, SITE, store.trust.key.public), lambda roster: None)


def admitted(folder):
    return "".join(member.id for member in Store(folder).roster().members)


def test_an_unpaired_door_admits_nobody_takes_nothing_and_writes_nothing(tmp_path):
    with pytest.raises(LinkError, match="not paired"):
        offer(Store(tmp_path), roster(1, "a"))
    assert admitted(tmp_path) == ""
    assert not list(tmp_path.iterdir())


def test_files_are_private_and_only_the_present_roster_is_kept(tmp_path):
    offer(provision(tmp_path / "link", roster(1, "ab"), SITE), roster(2, "a"))
    files = list((tmp_path / "link").iterdir())
    assert len(files) == 4
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "link", *files))
    assert not any(b"name of" in path.read_bytes() for path in files)


@settings(max_examples=30)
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
        store.accept(old, lambda roster: None)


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
        Store(folder).sweep()
        assert admitted(folder) == outcomes[-1]
        assert len(list(folder.glob("*roster*"))) == (2 if outcomes[-1] else 0)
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


@pytest.mark.parametrize("failing", range(4))
def test_a_full_disk_refuses_the_roster_and_keeps_the_old(tmp_path, monkeypatch, failing):
    store, writes, write = provision(tmp_path, roster(1, "ab"), SITE), count(), module.write_private

    def fill_up(path, content):
        if next(writes) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(module, "write_private", fill_up)
    with pytest.raises(LinkError, match="No space left"):
        offer(store, roster(2, "a"))
    assert (admitted(tmp_path), store.trust.holding.serial) == ("ab", 1)


@pytest.mark.parametrize("name", ["trust", "roster-*"])
def test_one_damaged_copy_is_survived_and_two_are_reported(tmp_path, name):
    provision(tmp_path, roster(1, "ab"), SITE)
    original, spare = sorted(tmp_path.glob(f"{name.rstrip('*')}*"))
    original.write_bytes(original.read_bytes()[:-1])
    assert admitted(tmp_path) == "ab"
    spare.write_bytes(bytes(spare.stat().st_size))
    with pytest.raises(LinkError, match="damaged"):
        admitted(tmp_path)


def test_a_damaged_roster_is_repaired_by_the_same_one_but_not_by_an_older(tmp_path):
    store = provision(tmp_path, roster(1, "ab"), SITE)
    older, same = (sealed(roster(n, "a"), SITE, store.trust.key.public) for n in (2, 3))
    store.accept(same, lambda roster: None)
    for path in tmp_path.glob("roster-*"):
        path.unlink()
    store = Store(tmp_path)
    with pytest.raises(LinkError, match="no newer"):
        store.accept(older, lambda roster: None)
    store.accept(same, lambda roster: None)
    assert admitted(tmp_path) == "a"


def test_a_door_that_cannot_score_its_stored_roster_does_not_claim_to_be_up_to_date(tmp_path):
    store = provision(tmp_path, Roster(members=(Member("a", "Ann", UNSCORABLE),)), SITE)
    store.commit(replace(store.trust, holding=replace(store.trust.holding, edition="latest")))
    clerk = RequestHandler(Store(tmp_path), BareDoor())
    with pytest.raises(LipgateError, match="cannot score"):
        clerk.store.resume(clerk.door.prepare)
    assert clerk.holding().edition == ""
    offer(clerk.store, roster(2, "a"))
    assert clerk.store.damage is None


@given(st.sampled_from([b"", b"LIPGATET\x01", b"LIPGATET\x02"]), st.binary(max_size=60))
def test_a_trust_file_that_cannot_be_read_admits_nobody_and_erases_nothing(
    tmp_path_factory, magic, junk
):
    folder = tmp_path_factory.mktemp("door")
    (folder / "trust").write_bytes(magic + junk + hashlib.sha256(magic + junk).digest())
    (folder / "roster-0").touch()
    Store(folder).sweep()
    with pytest.raises(LinkError):
        admitted(folder)
    assert (folder / "roster-0").exists()

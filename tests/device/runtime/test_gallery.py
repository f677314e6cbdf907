from dataclasses import replace

import pytest

from device.access.roster import Member, Roster
from device.access.saved_state import Counts
from device.errors import LipgateError
from device.formats.arrays import ArrayDocument
from device.matching.verdict import Verdict
from device.runtime.gallery import Gallery, unscorable
from device.vision.model_files import FACE_NETWORK
from tests.device.access.bench import MEMBERS, Bench
from tests.hil.conftest import roster  # noqa: F401 (a fixture)

BAD_MEMBERS = (
    Member("old", "old", ArrayDocument("profile", 1).dump({})),
    Member("new", "new", ArrayDocument("profile", 99).dump({})),
    Member("torn", "torn", b"\x00" * 99),
)


@pytest.fixture
def sound(request):
    return request.getfixturevalue("roster")


def test_one_bad_profile_costs_that_user_alone_and_is_reported(sound):
    mixed = replace(sound, members=(*BAD_MEMBERS, *sound.members, MEMBERS["carder"]))
    gallery = Gallery()
    bench = Bench(mixed, gallery=gallery)
    assert list(gallery.served.matcher.profiles) == ["owner"]
    assert bench.status.unscorable == unscorable(mixed)
    assert list(bench.status.unscorable) == ["old", "new", "torn"]
    assert "newer" in bench.status.unscorable["new"]
    assert bench.status.faults["profiles"].startswith("3 users cannot come in until the next push")
    assert bench.show("carder").unlocked
    assert not bench.push(sound).status.faults


def test_a_door_that_can_score_nobody_says_so_and_holds_it_against_nobody():
    ann = replace(MEMBERS["ann"], profile=BAD_MEMBERS[0].profile)
    bench = Bench(Roster(1, members=(ann,)))
    bench.answer(Verdict("nobody is enrolled")).show("ann").answer(Verdict("nobody is enrolled"))
    assert [event.user for event in bench.events if "needs a push" in event.reason] == [None, "ann"]
    assert bench.journal.restored.state.counts == Counts()


def test_a_new_roster_reads_only_the_profiles_that_changed_or_failed(sound):
    gallery, read = Gallery(), []

    def read_profile(name):
        read.append(name)
        if name == b"gone":
            raise LipgateError("its file is missing")
        return sound.members[0].profile

    def serve(**names):
        members = tuple(Member(id, id, name) for id, name in names.items())
        gallery.served = gallery.load(Roster(members=members), read_profile)

    serve(a=b"a1", b=b"b1", c=b"c1", d=b"gone")
    serve(a=b"a1", b=b"b2", d=b"gone")
    assert read == [b"a1", b"b1", b"c1", b"gone", b"b2", b"gone"]
    assert list(gallery.served.matcher.profiles) == ["a", "b"]


def test_a_damaged_face_network_is_a_fault_and_does_not_refuse_the_roster(tmp_path, sound):
    (tmp_path / FACE_NETWORK).write_bytes(b"not a network")
    status = Bench(sound, gallery=Gallery(tmp_path)).status
    assert (list(status.faults), status.users) == (["face network"], 1)


def test_removal_erases_what_was_learned(tmp_path):
    (tmp_path / "someone who was removed").write_bytes(b"looks")
    Bench(gallery=Gallery(overlays=tmp_path))
    assert not list(tmp_path.iterdir())

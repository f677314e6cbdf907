"""The door's counts on its card, through the journal and the controller."""

import json
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.saved_state import Guesses, SavedState
from device.formats.errors import FormatError
from device.storage.journal import Journal
from device.storage.state_file import DOCUMENT, StateFile
from tests.device.access.bench import LOCKED, Bench, right, wrong
from tests.released.archive import unpack

FIRST_RELEASE = '{"version": 1, "failures": 3, "wrong": {"ann": 50, "slow": 6}, "pardons": {}}'
UNREADABLE = {
    "empty": "",
    "truncated": FIRST_RELEASE[:50],
    "not an object": "[]",
    "negative": FIRST_RELEASE.replace("50", "-50"),
    "mistyped": FIRST_RELEASE.replace("50", '"50"'),
    "unknown field": FIRST_RELEASE.replace("{", '{"bans": [], ', 1),
    "too new": FIRST_RELEASE.replace("1", "3", 1),
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@pytest.fixture
def counts(tmp_path):
    return tmp_path / "lockout.json"


@pytest.fixture
def boot(tmp_path):
    with ExitStack() as running:

        def boot():
            running.close()
            return Bench(journal=running.enter_context(closing(Journal(tmp_path))))

        yield boot


def test_a_released_doors_counts_open_whole_and_are_left_for_a_roll_back(tmp_path):
    path = unpack(tmp_path).door / "lockout.json"
    released = path.read_bytes()
    with closing(Journal(path.parent)) as journal:
        counts = journal.restore().state.counts
    stored = json.loads(released)
    assert {user: each.in_a_row for user, each in counts.guesses.items()} == stored["wrong"] != {}
    assert path.read_bytes() == released


def test_its_suspensions_and_waits_hold_through_the_upgrade_and_the_next_restart(counts, boot):
    counts.write_text(FIRST_RELEASE)
    boot().answer(wrong("office"))
    status = boot().status
    assert (status.suspended, status.waits, status.faults) == ({"ann"}, {"slow": 60}, {})
    assert DOCUMENT.load_json(counts.read_bytes()).counts.guesses["office"] == Guesses(1, 1)


def test_a_lockdown_is_on_the_disk_when_the_order_returns(counts, boot):
    boot().order("lockdown")
    assert DOCUMENT.load_json(counts.read_bytes()).lockdown
    assert {path.stat().st_mode & 0o777 for path in counts.parent.glob("lockout*")} == {0o600}


@pytest.mark.parametrize("content", UNREADABLE.values(), ids=UNREADABLE)
def test_unreadable_counts_lift_no_suspension_and_are_a_fault_until_cleared(counts, boot, content):
    counts.write_text(content)
    boot().answer(wrong("slow"))
    bench = boot().answer(right("ann")).run(2).show("carder")
    assert bench.relay == LOCKED and "doors clear" in bench.status.faults["lockout counts"]
    assert counts.read_text() == content
    assert bench.switch("exit_button").unlocked
    assert not bench.order("clear").run(10).status.faults
    assert boot().answer(right("ann")).unlocked
    assert counts.with_name("lockout.json.unreadable").read_text() == content


def test_counts_from_a_newer_release_are_not_called_damaged_nor_taken_from_the_spare(counts, boot):
    boot().answer(wrong("ann"))
    boot()
    counts.write_text(UNREADABLE["too new"])
    bench = boot().answer(right("ann"))
    fault = bench.status.faults["lockout counts"]
    assert (bench.relay, "newer" in fault, "damaged" in fault) == (LOCKED, True, False)


def test_with_a_sound_spare_damage_is_a_fault_that_costs_nothing(counts, boot):
    counts.write_text(FIRST_RELEASE)
    boot().answer(wrong("office"))
    boot()
    counts.write_bytes(counts.read_bytes()[:40])
    bench = boot()
    assert "spare is in use" in bench.status.faults["lockout counts"]
    assert not bench.answer(right("ann")).unlocked and bench.show("carder").unlocked
    assert (boot().status.suspended, boot().status.faults) == ({"ann"}, {})


def test_a_folder_that_cannot_be_written_is_noticed_at_the_start(tmp_path):
    (tmp_path / "state").touch()
    restored = StateFile(tmp_path / "state").restore()
    assert (restored.state, restored.writable) == (SavedState.fresh(), False)


@given(st.sampled_from(["version", "failures", "wrong", "pardons"]), JSON)
def test_any_change_to_the_file_is_refused_or_gives_counts_that_store_again(key, value):
    try:
        state = DOCUMENT.load_json(json.dumps(json.loads(FIRST_RELEASE) | {key: value}).encode())
    except FormatError:
        return
    assert DOCUMENT.load_json(DOCUMENT.dump_json(state)) == state
    assert key == "wrong" or state.counts.guesses["ann"].suspended

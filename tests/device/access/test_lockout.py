import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from device.access.lockout import LONGEST_WAIT, Lockout

COUNTS = st.dictionaries(st.text(), st.integers(0))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(st.builds(Lockout, st.integers(0), COUNTS, COUNTS))
def test_stored_counts_come_back_whole(lockout):
    assert Lockout.from_bytes(lockout.to_bytes()) == lockout


@given(st.sampled_from(["version", "failures", "wrong", "pardons"]), JSON)
def test_damaged_counts_are_refused_or_still_count(key, value):
    stored = json.loads(Lockout(6, {"a": 3}, {"a": 1}).to_bytes()) | {key: value}
    with suppress(ValueError):
        lockout = Lockout.from_bytes(json.dumps(stored).encode())
        lockout.fail("a")
        assert lockout.failures > 0
        assert lockout.wrong["a"] > 0
        assert 0 <= lockout.wait <= LONGEST_WAIT

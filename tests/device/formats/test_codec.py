import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.formats.arrays import ArrayDocument
from device.formats.codec import Document, digest, to_plain
from device.formats.errors import DamagedError, FormatError, TooNewError, TooOldError
from device.formats.versions import unchanged


class Colour(StrEnum):
    RED = "red"


class Hours(str):
    def to_json(self):
        return str(self)

    @classmethod
    def from_json(cls, plain):
        return cls(plain)


@dataclass(frozen=True, slots=True)
class Part:
    raw: bytes
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Whole:
    parts: tuple[Part, ...]
    day: date | None = None
    colour: Colour = Colour.RED
    tags: frozenset[str] = frozenset()
    by_name: dict[str, Part] = field(default_factory=dict)
    hours: Hours | None = None


WHOLE = Document("whole", Whole, 2, {1: unchanged}, first_release_bytes={"raw"})
SAMPLE = Whole((Part(b"\0a"),), date(2030, 1, 2), tags=frozenset("ab"), by_name={"z": Part(b"")})


def written(content, version=2):
    return Document("whole", dict, version).dump(content)


def test_a_record_reads_back_and_not_when_cut_or_padded():
    sample = replace(SAMPLE, hours=Hours("mon"))
    data = WHOLE.dump(sample)
    assert WHOLE.load(data) == sample
    for wrong in (data + b"\0", *(data[:size] for size in range(len(data)))):
        with pytest.raises(DamagedError):
            WHOLE.load(wrong)


def test_a_new_field_with_a_default_leaves_old_records_readable():
    assert WHOLE.load(written({"parts": [{"raw": b"x"}]})) == Whole((Part(b"x"),))


@pytest.mark.parametrize(
    "data",
    [
        written({"parts": []}, version=3),
        written("anything", version=3),
        written({"parts": [], "more": 1}),
        written({"parts": [{"raw": b"", "more": None}]}),
        written({"parts": [], "by_name": {"a": {"raw": b"", "": 1}}}),
        written({"parts": [], "colour": "blue"}),
    ],
    ids=range(6),
)
def test_what_a_later_release_wrote_is_never_called_damaged(data):
    with pytest.raises(TooNewError, match="newer version") as caught:
        WHOLE.load(data)
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize(
    "content", [{}, {"parts": [{"raw": "eA=="}]}, {"parts": [{"raw": b"", "weight": np.nan}]}]
)
def test_a_missing_or_mistyped_field_is_damage(content):
    with pytest.raises(DamagedError):
        WHOLE.load(written(content))


def test_upgrades_run_in_order_and_a_gap_is_named():
    steps = {1: lambda old: {"parts": old}, 2: lambda old: old | {"tags": ["two"]}}
    third = Document("whole", Whole, 3, steps)
    assert third.load(written([], 1)) == Whole((), tags=frozenset({"two"}))
    with pytest.raises(DamagedError):
        third.load(written(5, 2))
    with pytest.raises(TooOldError, match="version 1"):
        Document("whole", Whole, 3, {2: unchanged}).load(written([], 1))


def test_the_first_release_is_version_1():
    text = json.dumps({"parts": [{"raw": 2, "weight": 3}, {"raw": 1}]}).encode()
    data = len(text).to_bytes(4) + text + b"abc"
    assert WHOLE.load(data) == Whole((Part(b"ab", 3), Part(b"c")))
    for wrong in (data[:-1], data + b"d"):
        with pytest.raises(DamagedError):
            WHOLE.load(wrong)


def test_json_has_the_version_beside_the_fields():
    whole = Whole((), date(2030, 1, 2))
    assert WHOLE.load_json(WHOLE.dump_json(whole)) == whole
    with pytest.raises(TooNewError):
        WHOLE.load_json(b'{"version": 3}')
    for wrong in (b"", b"[]", b'{"parts": []}', b'{"version": 2'):
        with pytest.raises(DamagedError):
            WHOLE.load_json(wrong)


def test_a_digest_follows_content_and_not_order():
    assert digest({"a": 1, "b": {2, 3}}) == digest({"b": {3, 2}, "a": 1}) != digest({"a": 1})


plain = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**63) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True)
@given(st.sampled_from(sorted(to_plain(SAMPLE))), plain, st.binary(max_size=30))
def test_anything_is_read_or_refused(key, value, noise):
    for data in (written(to_plain(SAMPLE) | {key: value}), noise, b"\x93\x02\xa0" + noise):
        with suppress(FormatError):
            assert type(WHOLE.load(data)) is Whole


def test_arrays_have_the_same_chain_and_errors():
    first = ArrayDocument("track").dump({"a": np.arange(3)})
    second = ArrayDocument("track", 2, {1: lambda old: {"b": old["a"] * 2}})
    assert second.load(first)["b"].tolist() == [0, 2, 4]
    for error, document, data in (
        (TooNewError, ArrayDocument("track"), second.dump({})),
        (TooOldError, ArrayDocument("track", 2), first),
        (DamagedError, second, first[:-1]),
    ):
        with pytest.raises(error):
            document.load(data)

import dataclasses

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from device.formats.errors import DamagedError, FormatError, TooNewError, TooOldError
from device.matching.matcher import Matcher
from device.matching.profile import MAX_BYTES, Profile
from tests.speech import network, profile_of, said, whole_face_profile_of


@pytest.fixture(scope="module")
def full():
    return dataclasses.replace(whole_face_profile_of(0), duress=profile_of(1).password)


def leaves(value, path="profile"):
    """Every array and number, however deep, by its path."""
    if not dataclasses.is_dataclass(value):
        return {path: value}
    parts = (leaves(getattr(value, f.name), f"{path}.{f.name}") for f in dataclasses.fields(value))
    return {name: leaf for part in parts for name, leaf in part.items()}


def altered(data, name, change):
    """With one array changed, or left out if the change gives None. A slash enters a section."""
    stored = safetensors.numpy.load(data)
    name, _, inner = name.partition("/")
    old = stored.pop(name, None)
    new = np.frombuffer(altered(old.tobytes(), inner, change), np.uint8) if inner else change(old)
    return safetensors.numpy.save(stored if new is None else stored | {name: new.copy()})


def test_every_part_of_a_profile_is_stored_exactly(full):
    for profile in full, profile_of():
        before, after = leaves(profile), leaves(Profile.from_bytes(profile.to_bytes()))
        assert before.keys() == after.keys()
        for name, leaf in before.items():
            np.testing.assert_array_equal(after[name], leaf, name, strict=True)
    assert {"profile.face.eyes.codes", "profile.filter.scales"} < leaves(full).keys()


def test_a_stored_profile_scores_exactly_as_the_trained_one(full):
    stored, trained = (
        Matcher({"a": p}, network()) for p in (Profile.from_bytes(full.to_bytes()), full)
    )
    for attempt in said(take=9), said(1, take=9):
        assert stored.judge(attempt) == trained.judge(attempt)


@pytest.mark.parametrize("section", ["", "mouth/", "face/", "password/", "duress/"])
def test_a_later_version_of_any_section_is_too_new(full, section):
    with pytest.raises(TooNewError):
        Profile.from_bytes(altered(full.to_bytes(), f"{section}version", lambda old: old + 1))


def test_a_profile_of_version_1_must_be_trained_again(full):
    with pytest.raises(TooOldError):
        Profile.from_bytes(altered(full.to_bytes(), "version", lambda old: old - 1))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("password", lambda old: None),
        ("mouth", lambda old: old[:-1]),
        ("spare", lambda old: np.zeros(1, np.uint8)),
        ("mouth/filter", lambda old: old.astype(np.float32)),
        ("mouth/filter", lambda old: old[1:]),
        ("mouth/filter.scales", lambda old: old * np.nan),
        ("face/descriptors", lambda old: old[:0]),
        ("face/descriptors", lambda old: np.concatenate([old, old])),
        ("face/descriptors.scales", lambda old: old * 100),
        ("face/eyes", lambda old: None),
    ],
)
def test_an_unsound_profile_is_refused(full, name, change):
    with pytest.raises(DamagedError):
        Profile.from_bytes(altered(full.to_bytes(), name, change))


def test_an_oversized_profile_is_refused():
    with pytest.raises(DamagedError, match="larger"):
        Profile.from_bytes(bytes(MAX_BYTES + 1))


@given(
    st.sampled_from(["", "mouth", "face", "password", "duress"]),
    st.integers(0, 250),
    st.binary(min_size=1, max_size=4),
)
def test_a_corrupt_header_is_refused_or_changes_no_shape(full, section, place, junk):
    data = bytearray(full.to_bytes())
    if section:
        place += data.index(safetensors.numpy.load(bytes(data))[section].tobytes())
    data[place : place + len(junk)] = junk
    try:
        profile = Profile.from_bytes(bytes(data))
    except FormatError:
        return
    shapes = [{name: np.shape(leaf) for name, leaf in leaves(p).items()} for p in (profile, full)]
    assert shapes[0] == shapes[1]

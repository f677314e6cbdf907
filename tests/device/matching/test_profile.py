import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from device.matching.matcher import Matcher
from device.matching.profile import MAX_BYTES, Profile, ProfileError
from tests.speech import profile_of, said


def altered(**changes):
    stored = safetensors.numpy.load(profile_of().to_bytes())
    return safetensors.numpy.save(stored | {k: change(stored[k]) for k, change in changes.items()})


def test_a_stored_profile_scores_exactly_as_the_trained_one():
    stored = Profile.from_bytes(profile_of().to_bytes())
    attempt = said(take=9)
    assert Matcher({"a": stored}).judge(attempt) == Matcher({"a": profile_of()}).judge(attempt)
    assert stored.ensemble.means.codes.dtype == stored.filter.codes.dtype == np.int8


def test_another_version_is_refused_by_number():
    with pytest.raises(ProfileError, match="has version 2, and this Lipgate reads version 1"):
        Profile.from_bytes(altered(version=lambda version: version + 1))


@pytest.mark.parametrize(
    "changes",
    [
        {"threshold": lambda array: array * np.nan},
        {"threshold": lambda array: array - np.inf},
        {"leads": lambda array: array[1:]},
        {"bounds": lambda array: array[::-1].copy()},
        {"bounds": lambda array: array - 1},
        {"expected": lambda array: array[1:]},
        {"filter": lambda array: array.astype(np.float32)},
        {"means": lambda array: array[0]},
    ],
)
def test_an_unsound_profile_is_refused(changes):
    with pytest.raises(ProfileError, match="damaged"):
        Profile.from_bytes(altered(**changes))


def test_an_oversized_profile_is_refused():
    with pytest.raises(ProfileError, match="larger"):
        Profile.from_bytes(bytes(MAX_BYTES + 1))


@given(st.integers(0, 900), st.binary(min_size=1, max_size=4))
def test_a_corrupt_header_is_refused_or_changes_nothing(place, junk):
    sound = profile_of().to_bytes()
    data = bytearray(sound)
    data[place : place + len(junk)] = junk
    try:
        profile = Profile.from_bytes(bytes(data))
    except ProfileError:
        return
    assert profile.ensemble.means.codes.shape == profile_of().ensemble.means.codes.shape

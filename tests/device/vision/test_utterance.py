from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

from device.formats.errors import DamagedError, TooNewError
from device.vision.utterance import Utterance, pictures_of
from tests.speech import said


def stored():
    return safetensors.numpy.load(said().to_bytes())


def test_a_take_is_stored_whole():
    take, again = said(), Utterance.from_bytes(said().to_bytes())
    assert (again.start, again.end, len(again.pictures)) == (take.start, take.end, 3)
    np.testing.assert_array_equal(again.mouths, take.mouths)
    np.testing.assert_array_equal(again.faces, take.faces)
    for one, other in zip(again.pictures, take.pictures, strict=True):
        np.testing.assert_array_equal(one.pixels, other.pixels)


def test_a_take_of_version_1_has_its_mouths_and_no_face():
    old = {name: stored()[name] for name in ("span", "mouths")} | {"version": np.int32([1])}
    take = Utterance.from_bytes(safetensors.numpy.save(old))
    np.testing.assert_array_equal(take.mouths, said().mouths)
    assert (len(take.faces), take.pictures) == (0, ())
    assert Utterance.from_bytes(take.to_bytes()).pictures == ()


def test_a_later_version_is_not_called_damaged():
    with pytest.raises(TooNewError):
        Utterance.from_bytes(safetensors.numpy.save(stored() | {"version": np.int32([3])}))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("span", lambda span: span[::-1]),
        ("span", lambda span: span * np.nan),
        ("mouths", lambda mouths: mouths[:1]),
        ("mouths", lambda mouths: mouths.astype(np.int8)),
        ("faces", lambda faces: faces[:, 1:]),
        ("pictures", lambda pictures: pictures[..., :1]),
        ("pictures", lambda pictures: np.concatenate([pictures, pictures])),
    ],
)
def test_an_unsound_take_is_refused(name, change):
    arrays = stored()
    with pytest.raises(DamagedError):
        Utterance.from_bytes(safetensors.numpy.save(arrays | {name: change(arrays[name]).copy()}))


def test_the_pictures_are_the_last_before_the_start_and_the_next_two():
    sightings = [SimpleNamespace(time=n, picture=n if n % 2 else None) for n in range(12)]
    assert pictures_of(sightings, start=4.5) == (3, 5, 7)
    assert pictures_of(sightings[:5], start=4.5) == (3,)


def test_mirroring_twice_changes_nothing():
    again = said().mirrored().mirrored()
    np.testing.assert_array_equal(again.mouths, said().mouths)
    np.testing.assert_array_equal(again.pictures[0].chip, said().pictures[0].chip)

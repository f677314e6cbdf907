from dataclasses import replace

import numpy as np
import pytest

from device.formats.errors import DamagedError
from device.matching import flaws
from device.matching.evidence import Evidence
from device.matching.flaws import Flaw
from device.matching.password import PASSWORD, PasswordModel, Speech
from device.matching.patches import patches_of
from tests.speech import profile_of, said


def compare(patches):
    return profile_of().password.compare(Speech(patches))


def patches(**which):
    return patches_of(said(take=9, **which).mouths)


@pytest.mark.parametrize(
    ("phrase", "flaw"),
    [
        ("open up now", None),
        ("see you soon", Flaw.OTHER_PHRASE),
        ("bob open up now", Flaw.ADDED_WORD),
        ("open up now bob", Flaw.ADDED_WORD),
    ],
)
def test_the_flaw_is_named(phrase, flaw):
    match = compare(patches(phrase=phrase))
    assert (match.flaw, match.margin >= 0) == (flaw, flaw is None)


@pytest.mark.parametrize("phrase", ["open up", "up now", "now up open", "open wifi now"])
def test_a_password_with_a_word_missing_moved_or_changed_is_refused(phrase):
    assert compare(patches(phrase=phrase)).margin < 0


def test_a_still_black_or_noisy_picture_is_refused():
    right = patches()
    noise = np.random.default_rng(0).uniform(0, 255, right.shape).astype(np.float32)
    for shown in right[[0] * len(right)], right * 0, noise, right[:3]:
        assert compare(shown).margin < -2


def test_doing_worse_on_a_measure_never_helps():
    assert min(min(flaws.WEIGHTS[name]) for name in Evidence._fields[:-2]) >= 0


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_evidence_that_is_no_number_refuses(bad):
    evidence = Evidence(*[1.0] * len(Evidence._fields))
    assert min(flaws.margins(evidence).values()) > 0
    assert min(flaws.margins(evidence._replace(weakest=bad)).values()) == -np.inf


def test_a_stored_model_scores_the_same():
    model, speech = profile_of().password, Speech(patches())
    stored = PasswordModel.from_bytes(model.to_bytes())
    assert stored.compare(speech).margin == model.compare(speech).margin


def test_a_model_with_any_array_missing_or_cut_short_is_damaged():
    arrays = PASSWORD.load(profile_of().password.to_bytes())
    for name, array in arrays.items():
        others = {key: each for key, each in arrays.items() if key != name}
        for changed in others, others | {name: array[:-1]}:
            with pytest.raises(DamagedError):
                PasswordModel.from_bytes(PASSWORD.dump(changed))


def test_a_model_of_no_takes_is_damaged():
    model = profile_of().password
    with pytest.raises(DamagedError):
        PasswordModel.from_bytes(
            replace(model, reference=replace(model.reference, takes=0)).to_bytes()
        )

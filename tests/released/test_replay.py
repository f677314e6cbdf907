"""A stored profile must score stored utterances as it did when its version was set.

If this fails, features or scoring have changed under the profiles that doors hold. Raise the
version of the section that changed, and only then record again:

    python -m tests.released.test_replay

Thresholds and fitted weights may change with no new version, so the measures under them are what
is compared.
"""

import json
import zipfile
from pathlib import Path

import pytest

from device.matching.ensemble import decode
from device.matching.evidence import evidence
from device.matching.face_gate import FaceGate
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.vision.utterance import Utterance
from tests.speech import network, said, whole_face_profile_of

RECORDING = Path(__file__).with_name("replay.zip")
ATTEMPTS = {"owner": {}, "wrong phrase": {"phrase": "see you soon"}, "stranger": {"person": 1}}


def measure(profile, utterance):
    probe = Probe(utterance)
    face = FaceGate(probe, probe.descriptors(network()), 1).match("a", profile)
    features = face.view.speech(face.likeness.registration).features
    found = evidence(decode(profile.password.ensemble, features), profile.password.reference)
    return {"psr": face.likeness.psr / 10, "similarity": face.similarity, **found._asdict()}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_stored_utterances_give_the_stored_scores(name):
    with zipfile.ZipFile(RECORDING) as stored:
        profile = Profile.from_bytes(stored.read("profile"))
        found = measure(profile, Utterance.from_bytes(stored.read(name)))
        assert found == pytest.approx(json.loads(stored.read("scores.json"))[name], abs=0.004)


if __name__ == "__main__":
    owner = whole_face_profile_of()
    utterances = {name: said(take=9, **which) for name, which in ATTEMPTS.items()}
    with zipfile.ZipFile(RECORDING, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("profile", owner.to_bytes())
        for name, utterance in utterances.items():
            archive.writestr(name, utterance.to_bytes())
        scores = {name: measure(owner, each) for name, each in utterances.items()}
        archive.writestr("scores.json", json.dumps(scores, indent=1))

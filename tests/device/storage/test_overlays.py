from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

from device.matching import descriptor
from device.matching.overlay import Overlay
from device.matching.patches import PATCH_SHAPE
from device.matching.template import FaceTemplate, Look
from device.matching.verdict import Verdict
from device.storage.overlays import OverlayStore


def template(seed):
    rng = np.random.default_rng(seed)
    face = descriptor.normalised(rng.normal(size=descriptor.SIZE))
    return FaceTemplate.of([Look(face, *rng.normal(0, 0.02, (2, *PATCH_SHAPE)))])


ROSTER = {user: SimpleNamespace(face=template(n)) for n, user in enumerate(["ann", "../bo"])}


def grant(user, seed=10):
    return Verdict("", 1, user, lesson=Overlay(ROSTER[user].face.digest, template(seed)))


def opened(folder, roster=ROSTER):
    store = OverlayStore(folder)
    store.sync(roster)
    return store


@pytest.fixture
def store(tmp_path):
    store = opened(tmp_path)
    for user in ROSTER:
        store.learn(grant(user))
    return store


def test_looks_outlast_a_push_and_a_restart_in_private_files(store, tmp_path):
    store.learn(grant("ann", 11))
    store.sync(ROSTER | {"cy": SimpleNamespace(face=None)})
    assert opened(tmp_path)["ann"].template.to_bytes() == store["ann"].template.to_bytes()
    assert len(store["ann"].template.looks) == 2
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 2


@pytest.mark.parametrize("ann", [{}, {"ann": SimpleNamespace(face=template(5))}])
@pytest.mark.parametrize("running", [True, False])
def test_removal_or_replacement_erases_them(store, tmp_path, ann, running):
    store = store if running else OverlayStore(tmp_path)
    store.sync({"../bo": ROSTER["../bo"]} | ann)
    store.learn(grant("ann"))  # a verdict from before the change
    assert (list(store), len(list(tmp_path.iterdir()))) == (["../bo"], 1)


def test_a_denial_teaches_nothing(tmp_path):
    store = opened(tmp_path)
    store.learn(Verdict("a screen", lesson=grant("ann").lesson))
    assert not store


def test_damage_and_what_a_power_cut_left_are_erased(store, tmp_path):
    for path in list(tmp_path.iterdir()):
        path.with_name(f".{path.name}.draft").write_bytes(path.read_bytes())
        path.write_bytes(path.read_bytes()[:-1])
    assert not opened(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_files_show_nothing_of_a_face(store, tmp_path):
    codes = store["ann"].template.descriptors.codes.tobytes()[:16]
    assert codes in store["ann"].template.to_bytes()
    assert not any(codes in path.read_bytes() for path in tmp_path.iterdir())


def test_a_newer_overlay_is_neither_used_nor_overwritten(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        newer = safetensors.numpy.save({"version": np.int32([99])})
        later.setattr(FaceTemplate, "to_bytes", lambda _: newer)
        opened(tmp_path).learn(grant("ann"))
    (path,) = tmp_path.iterdir()
    before, store = path.read_bytes(), opened(tmp_path)
    store.learn(grant("ann"))
    assert (list(store), path.read_bytes()) == ([], before)

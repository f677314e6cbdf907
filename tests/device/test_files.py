import os

import pytest

from device.files import erase, private_folder, write_private


def test_files_and_folders_are_private(tmp_path):
    path = private_folder(tmp_path / "state") / "secret"
    write_private(path, b"one")
    write_private(path, b"two")
    assert path.read_bytes() == b"two"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("no space")

    path = tmp_path / "secret"
    write_private(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        write_private(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("planted", ["secret", ".secret.draft"])
@pytest.mark.parametrize("action", [erase, lambda path: write_private(path, b"new")])
def test_no_link_is_followed(tmp_path, planted, action):
    bystander = tmp_path / "bystander"
    bystander.write_bytes(b"untouched")
    (tmp_path / planted).symlink_to(bystander)
    action(tmp_path / "secret")
    assert bystander.read_bytes() == b"untouched"


def test_erasure_overwrites_the_file_and_any_stranded_draft(tmp_path):
    path, draft = tmp_path / "secret", tmp_path / ".secret.draft"
    path.write_bytes(b"face")
    draft.write_bytes(b"fa")
    with path.open("rb") as blocks, draft.open("rb") as draft_blocks:
        erase(path)
        assert (blocks.read(), draft_blocks.read()) == (bytes(4), bytes(2))
    assert not list(tmp_path.iterdir())
    erase(path)

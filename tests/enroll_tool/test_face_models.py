import bz2
import hashlib

import pytest

from device.vision.model_files import FACE_NETWORK, ModelError, check_face_network
from enroll_tool import dlib_conversion, face_models
from enroll_tool.face_models import DLIB_FILE, ensure_face_network

WEIGHTS = b"stands for dlib's file"


@pytest.fixture(autouse=True)
def maker(tmp_path, monkeypatch):
    """Where the download comes from. The real conversion is checked against dlib elsewhere."""
    path = tmp_path / "maker.bz2"
    monkeypatch.setattr(face_models, "DLIB_URL", path.as_uri())
    monkeypatch.setattr(face_models, "DLIB_SHA256", hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.setattr(dlib_conversion, "convert", bytes.upper)
    return path


def test_the_network_is_fetched_once_and_again_if_damaged(tmp_path, maker, capsys):
    maker.write_bytes(bz2.compress(WEIGHTS))
    folder = tmp_path / "models"
    ensure_face_network(folder)
    ensure_face_network(folder)
    assert capsys.readouterr().err.count("Fetching") == 1
    (folder / FACE_NETWORK).write_bytes(b"cut short")
    ensure_face_network(folder)
    assert check_face_network(folder).read_bytes().startswith(WEIGHTS.upper())
    assert [path.name for path in folder.iterdir()] == [FACE_NETWORK]


@pytest.mark.parametrize(("suffix", "content"), [("", WEIGHTS), (".bz2", bz2.compress(WEIGHTS))])
def test_dlibs_file_in_the_folder_needs_no_download(tmp_path, suffix, content):
    (tmp_path / (DLIB_FILE + suffix)).write_bytes(content)
    ensure_face_network(tmp_path)
    assert check_face_network(tmp_path).read_bytes().startswith(WEIGHTS.upper())


@pytest.mark.parametrize(
    "served", [None, b"<html>Sign in</html>", b"BZh9 junk", bz2.compress(WEIGHTS)[:-20]]
)
def test_any_other_download_leaves_nothing_and_says_what_to_do(tmp_path, maker, served):
    if served:
        maker.write_bytes(served)
    with pytest.raises(ModelError, match=r"download file:.* into .*models"):
        ensure_face_network(tmp_path / "models")
    assert not (tmp_path / "models" / FACE_NETWORK).exists()

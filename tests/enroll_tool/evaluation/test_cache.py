import hashlib
import os
import stat

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from device.errors import LipgateError
from enroll_tool.evaluation import cache as cache_module
from enroll_tool.evaluation.cache import Cache, fingerprint

MODULES = ("enroll_tool.recording",)


@pytest.fixture
def fetch(tmp_path):
    """Gives how many times an entry has been made."""
    made = []
    (tmp_path / "clip").write_bytes(b"one")

    def make():
        made.append(1)
        return b"whole"

    def parse(data):
        if data != b"whole":
            raise LipgateError("damaged")

    def fetch(clip="clip", settings="face"):
        Cache(tmp_path / "cache").fetch(MODULES, [tmp_path / clip], settings, make, parse)
        return len(made)

    return fetch


def test_the_key_is_the_clips_content_and_not_its_name_or_time(fetch, tmp_path):
    clip = tmp_path / "clip"
    (tmp_path / "copy").write_bytes(b"one")
    assert [fetch(), fetch(), fetch("copy"), fetch(settings="mouth")] == [1, 1, 1, 2]
    before = clip.stat()
    clip.write_bytes(b"two")
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fetch() == 3


def test_an_entry_is_private_and_remade_when_damaged(fetch, tmp_path):
    fetch()
    (entry,) = tmp_path.glob("cache/*.sealed")
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    whole = entry.read_bytes()
    for made, damaged in enumerate([b"", whole[:5], whole[:-1], bytes(len(whole))], 2):
        entry.write_bytes(damaged)
        assert [fetch(), fetch()] == [made, made]


def test_nothing_in_the_cache_opens_an_entry(fetch, tmp_path):
    fetch()
    (entry,) = tmp_path.glob("cache/*.sealed")
    sealed = entry.read_bytes()
    assert b"whole" not in sealed
    assert {path.name for path in entry.parent.iterdir()} <= {entry.name, "writing.lock"}
    for key in bytes.fromhex(entry.stem), hashlib.sha256(b"one").digest():
        with pytest.raises(InvalidTag):
            AESGCM(key).decrypt(sealed[:12], sealed[12:], None)


def test_the_first_releases_entries_are_overwritten_and_removed(fetch, tmp_path):
    fetch()
    folder = tmp_path / "cache"
    (folder / "my.track").touch()
    kept = set(folder.iterdir())
    for number, name in enumerate([f"{'a' * 64}.track", f".{'b' * 64}.track.draft"]):
        (folder / name).write_bytes(b"face")
        (tmp_path / str(number)).hardlink_to(folder / name)
    Cache(folder).erase_unencrypted()
    assert set(folder.iterdir()) == kept
    assert [(tmp_path / name).read_bytes() for name in "01"] == [bytes(4)] * 2


def test_only_our_own_unused_entries_are_forgotten(fetch, tmp_path):
    fetch(), fetch(settings="mouth")
    (tmp_path / "cache" / "my.sealed").touch()
    for path in tmp_path.glob("cache/*"):
        os.utime(path, (0, 0))
    fetch()
    Cache(tmp_path / "cache").forget_unused()
    assert (tmp_path / "cache" / "my.sealed").exists()
    assert [fetch(), fetch(settings="mouth")] == [2, 3]


def test_the_fingerprint_follows_imports_except_into_matching(tmp_path):
    def after(name, source):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
        return fingerprint.__wrapped__(("top",), tmp_path)

    after("top.py", "import os\nfrom device.matching.matcher import M\nfrom device import near")
    after("device/near.py", "def f():\n    from device.far import X")
    first = after("device/far.py", "X = 1")
    assert after("device/matching/matcher.py", "M = 2") == first
    assert after("device/far.py", "X = 1  # a remark") == first
    assert after("device/far.py", "X = 2") != first


@pytest.mark.parametrize("name", ["cv2.__version__", "av.__version__", "np.__version__", "SHA256"])
def test_the_fingerprint_covers_libraries_and_models(monkeypatch, name):
    before = fingerprint.__wrapped__(MODULES)
    monkeypatch.setattr(f"{cache_module.__name__}.{name}", "another")
    assert fingerprint.__wrapped__(MODULES) != before

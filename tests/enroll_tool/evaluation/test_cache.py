import os
import stat

import pytest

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
    (entry,) = tmp_path.glob("cache/*.track")
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    entry.write_bytes(b"who")
    assert [fetch(), fetch()] == [2, 2]


def test_only_our_own_unused_entries_are_forgotten(fetch, tmp_path):
    fetch(), fetch(settings="mouth")
    (tmp_path / "cache" / "my.track").touch()
    for path in tmp_path.glob("cache/*"):
        os.utime(path, (0, 0))
    fetch()
    Cache(tmp_path / "cache").forget_unused()
    assert (tmp_path / "cache" / "my.track").exists()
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

import shutil
import tracemalloc
import zipfile
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from enroll_tool.admin import upkeep
from enroll_tool.site import backup
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.site.vault import Vault
from tests.usb.power_cut import survives
from tests.usb.support import PASSPHRASE, Laptop

forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def file(laptop, tmp_path):
    laptop.add("ada")
    laptop("site", "backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_overwrites_neither_a_file_nor_a_site(laptop, file):
    assert "exists already" in laptop("site", "backup", file, status=2)
    assert "not empty" in laptop("site", "restore", file, status=2)


def test_unpacks_only_what_the_index_names(laptop, file, tmp_path):
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("../planted", b"")
    spare = Laptop(tmp_path / "deep" / "spare")
    spare("site", "restore", file)
    assert spare.site.roster() == laptop.site.roster()
    assert not list(tmp_path.rglob("planted"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1), junk=st.binary(max_size=2), cut=st.booleans())
def test_restores_whole_or_not_at_all(laptop, file, tmp_path_factory, place, junk, cut):
    folder, data = tmp_path_factory.mktemp("restore"), file.read_bytes()
    start = int(place * len(data))
    (folder / "file").write_bytes(data[:start] + junk + (b"" if cut else data[start + 1 :]))
    try:
        site = backup.restore(folder / "file", folder / "site", PASSPHRASE)
    except SiteError:
        assert [path.name for path in folder.iterdir()] == ["file"]
    else:
        assert site.roster() == laptop.site.roster()


@forks
@pytest.mark.parametrize("command", [("site", "key"), ("site", "backup", "new.zip"), ("users",)])
def test_reading_opens_no_file_of_the_site_for_writing(laptop, tmp_path, monkeypatch, command):
    laptop.add("ada")
    monkeypatch.chdir(tmp_path)
    assert survives(laptop.folder, 1, lambda: laptop(*command))


def test_the_time_of_the_last_backup_is_known_until_the_key_changes(laptop, file):
    assert upkeep.last_backup(laptop.site) == pytest.approx(file.stat().st_mtime, abs=30)
    laptop("site", "rekey")
    assert upkeep.last_backup(laptop.site) is None


@forks
def test_a_killed_restore_leaves_no_hidden_site_and_can_be_run_again(laptop, file, tmp_path):
    for step in count(1):
        parent = tmp_path / f"try{step}"
        folder = parent / "site"
        finished = survives(parent, step, lambda f=folder: backup.restore(file, f, PASSPHRASE))
        assert set(parent.glob("*")) <= {folder}
        if not (folder / "index").exists():
            if (folder / "restoring").exists():
                assert "run it again" in Laptop(folder)("site", "key", status=2)
            backup.restore(file, folder, PASSPHRASE)
        assert Site.open(folder, PASSPHRASE).roster() == laptop.site.roster()
        assert not list(folder.rglob(".*"))
        if finished:
            break


def test_a_removal_erases_the_hidden_copy_that_the_first_release_could_leave(laptop):
    laptop.add("ada")
    hidden = shutil.copytree(laptop.folder, laptop.folder.with_name(".restoring-x1y2z3"))
    laptop("users", "remove", "ada")
    assert not hidden.exists()


def test_neither_direction_holds_the_site_in_memory(laptop, tmp_path):
    laptop.add(*map(str, range(40)), material=bytes(2**19))
    tracemalloc.start()
    try:
        backup.back_up(laptop.site, tmp_path / "big.zip")
        backup.restore(tmp_path / "big.zip", tmp_path / "spare", PASSPHRASE)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "big.zip").stat().st_size / 4


def test_a_backup_that_a_removal_overtakes_starts_again(laptop, tmp_path, monkeypatch):
    laptop.add("ada", "bo")
    sealed = Vault.sealed

    def remove_first(*arguments):
        monkeypatch.setattr(Vault, "sealed", sealed)
        laptop("users", "remove", "bo")
        return sealed(*arguments)

    monkeypatch.setattr(Vault, "sealed", remove_first)
    backup.back_up(laptop.site, tmp_path / "file")
    site = backup.restore(tmp_path / "file", tmp_path / "spare", PASSPHRASE)
    assert [member.name for member in site.roster().members] == ["ada"]


def test_one_damaged_file_does_not_keep_the_rest_from_being_saved(laptop, tmp_path):
    ada, _ = laptop.add("ada", "bo")
    laptop.site.vault.path_of(ada.training.material).write_bytes(b"rot")
    assert "ada's takes" in laptop("site", "backup", tmp_path / "b.zip", status=2)
    assert not (tmp_path / "b.zip").exists()
    site = backup.restore(tmp_path / "b.zip.partial", tmp_path / "spare", PASSPHRASE)
    assert site.roster() == laptop.site.roster()

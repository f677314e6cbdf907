import hashlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from device.errors import LipgateError
from enroll_tool.cli import options
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from tests.usb.power_cut import survives
from tests.usb.support import PASSPHRASE, Laptop, add_user, snapshot


def test_nothing_is_readable_or_shared(laptop):
    laptop.add("Adalheidis", material=b"mouth track")
    key = laptop.site.index.key.raw
    for path, content in snapshot(laptop.folder).items():
        assert not path.stat().st_mode & 0o077
        for secret in (b"Adalheidis", b"profile of", b"mouth track", key[:32], key[32:]):
            assert secret not in content + bytes(path)


def test_passphrases(laptop, monkeypatch):
    assert "there is no site" in laptop("users", status=2)
    laptop.add("ada")
    laptop.env["LIPGATE_NEW_PASSPHRASE"] = "cafe\u0301 au lait"
    laptop("site", "passphrase")
    assert "wrong passphrase" in laptop("users", status=2)
    laptop.env["LIPGATE_PASSPHRASE"] = ""
    assert "set LIPGATE_PASSPHRASE" in laptop("users", status=2)
    laptop.env["LIPGATE_PASSPHRASE"] = "caf\u00e9 au lait"
    assert "ada" in laptop("users")


def test_a_short_typed_passphrase_is_asked_for_again(monkeypatch):
    typed = iter(["short", "long enough by far"])
    monkeypatch.setattr(options, "ask_secret", lambda *_, **__: next(typed))
    assert options.new_passphrase("NOT_SET") == "long enough by far"


def test_removal_erases_the_files_and_keeps_only_the_id(laptop):
    ada, bo = laptop.add("Adalheidis", "bo")
    laptop("users", "remove", "ADALHEIDIS")
    kept = {path.name for path in (laptop.folder / "blobs").iterdir()}
    assert kept == {bo.training.profile.name, bo.training.material.name}
    index = laptop.site.vault.read_index()
    assert ada.id.encode() in index
    assert b"Adalheidis" not in index
    assert ada.training.profile.key not in index
    assert "no user named Adalheidis" in laptop("users", "remove", "Adalheidis", status=2)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b"x" + b[1:], None])
def test_any_damaged_or_missing_file_is_named(laptop, tmp_path, damage):
    laptop.add("ada")
    for path, content in snapshot(laptop.folder).items():
        if path.name != "lock":
            path.write_bytes(damage(content)) if damage else path.unlink()
            assert str(path) in laptop("site", status=2)
            assert str(path) in laptop("site", "backup", tmp_path / "backup", status=2)
            assert not (tmp_path / "backup").exists()
            path.write_bytes(content)
    assert "All 3 files intact" in laptop("site")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", b"LIPGATEI\x01", b"LIPGATEI\x03"]), st.binary(max_size=80))
def test_any_index_with_a_right_checksum_is_refused(laptop, tmp_path, magic, junk):
    (tmp_path / "index").write_bytes(magic + junk + hashlib.sha256(magic + junk).digest())
    with pytest.raises(LipgateError, match=r"newer version|wrong passphrase"):
        Site.open(tmp_path, PASSPHRASE)


def test_a_site_that_lost_its_index_is_not_begun_anew(laptop):
    laptop.add("ada")
    (laptop.folder / "index").unlink()
    before = snapshot(laptop.folder)
    assert "index" in laptop("site", "key", status=2)
    assert snapshot(laptop.folder) == before


def test_an_interrupted_edit_changes_no_byte(laptop):
    laptop.add("ada")
    before, site = snapshot(laptop.folder), laptop.site
    with pytest.raises(KeyboardInterrupt), site.edit():
        add_user(site, "bo")
        raise KeyboardInterrupt
    assert snapshot(laptop.folder) == before
    assert site.find_user("bo") is None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_leaves_the_old_site_or_the_new(laptop, tmp_path):
    laptop.add("ada")
    outcomes = []
    for step in count(1):
        copy = Laptop(shutil.copytree(laptop.folder, tmp_path / f"site{step}"))

        def work(site=copy.site):
            with site.edit():
                del site.users[site.user("ada").id]
                add_user(site, "bo")

        finished = survives(copy.folder, step, work)
        outcomes += [member.name for member in copy.site.roster().members]
        with copy.site.edit():
            pass
        assert len(list((copy.folder / "blobs").iterdir())) == 2
        if finished:
            break
    assert outcomes == sorted(outcomes)
    assert (len(outcomes), set(outcomes)) == (step, {"ada", "bo"})


def test_edits_at_the_same_time_all_count(laptop):
    sites = [Site.new(laptop.folder, PASSPHRASE) for _ in range(6)]

    def add(site):
        with site.edit():
            add_user(site, f"user {sites.index(site)}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, sites))
    assert len(laptop.site.roster().members) == 6


@pytest.mark.parametrize(
    "name", ["../../x", "CON", "'; DROP TABLE", "-v", "می\u200cخواهم", "李 雷"]
)
def test_odd_names_stay_text(laptop, name):
    laptop.add("ada")
    laptop("users", "set", "ada", f"--rename={name}")
    assert json.loads(laptop("users", "--json"))["user"] == name
    laptop("users", "remove", "--", name)
    assert laptop("users") == "Nobody is enrolled.\n"


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [
        ("--rename", " ", "1 to 64"),
        ("--rename", "x" * 65, "1 to 64"),
        ("--rename", "a\u202eb\x1b", "a\\u202eb\\x1b"),
        ("--rename", "ZOE\u0308", "already a user named Zoë"),
        ("--schedule", "weekdays", "weekdays"),
        ("--until", "31/12/2031", "write 2031-06-30"),
        ("--unlock-seconds", "nan", "unlock time"),
        ("--card", "0", "card number"),
        ("--door", "attic", "no door named attic"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_changed(laptop, option, value, complaint):
    laptop.add("ada", "Zoë")
    before = snapshot(laptop.folder)
    assert complaint in laptop("users", "set", "ada", "--suspend", option, value, status=2)
    assert snapshot(laptop.folder) == before


@given(st.text(st.characters(), max_size=70))
def test_an_accepted_name_is_stable_and_safe_to_print(text):
    assert not set(names.printable(text)) & set("\x00\n\r\x1b\x9b\u202e")
    with suppress(SiteError):
        name = names.tidy(text)
        assert names.tidy(name) == names.printable(name) == name
        assert names.folded(name) == names.folded(text)


def test_the_site_option_may_stand_on_either_side(laptop, tmp_path):
    laptop.add("ada")
    laptop.env["LIPGATE_SITE"] = str(tmp_path / "nowhere")
    before = laptop("users", "--site", laptop.folder, "list")
    assert "ada" in before
    assert before == laptop("users", "list", "--site", laptop.folder)


def test_listing_users_loads_nothing_heavy():
    code = "import sys, enroll_tool.cli.users; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "cv2", "rich", "OpenSSL", "filelock"}.intersection(loaded)

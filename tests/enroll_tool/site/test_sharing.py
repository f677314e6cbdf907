"""Two administrators, and one folder."""

import os
import shutil
import stat
from contextlib import nullcontext

import pytest

from enroll_tool.admin import people
from enroll_tool.admin.changes import Change
from enroll_tool.site import history, profiles
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from tests.usb.support import add_user


def test_changes_from_old_snapshots_all_count_and_are_signed(laptop, monkeypatch):
    (ada,) = laptop.add("Adalheidis")
    first, second = laptop.site, laptop.site
    monkeypatch.setenv("LIPGATE_ADMIN", "Kim")
    people.change(first, ["adalheidis"], Change(suspended=True))
    monkeypatch.setenv("LIPGATE_ADMIN", "Lee")
    people.change(second, ["adalheidis"], Change(card=77123, name="Adelheid"))
    user = laptop.site.user("Adelheid")
    assert (user.rules.suspended, user.card) == (True, 77123)
    people.remove(first, [ada.id])
    records = [(r.administrator, r.action, r.user, r.detail) for r in laptop.site.records()]
    assert records == [
        ("Kim", "suspend", ada.id, ""),
        ("Lee", "change", ada.id, "name, panel card"),
        ("Lee", "remove", ada.id, ""),
    ]


def test_a_fresh_snapshot_follows_others_and_an_old_one_recovers(laptop):
    laptop.add("ada", "bo")
    base = laptop.site
    before = base.fresh()
    people.change(base.fresh(), ["ada"], Change(suspended=True))
    laptop("users", "remove", "bo")
    assert not before.user("ada").rules.suspended
    assert base.fresh().user("ada").rules.suspended
    assert list(profiles.stored(before, before.users.values()).values()) == [b"profile of ada"]


def test_where_locks_do_not_work_the_slower_change_is_refused(laptop, monkeypatch):
    laptop.add("ada")
    monkeypatch.setattr(Site, "_lock", lambda _: nullcontext())
    site = laptop.site
    with pytest.raises(SiteError, match="locks do not work"), site.edit():
        laptop("users", "set", "ada", "--suspend")
        add_user(site, "bo")
    assert [(user.name, user.rules.suspended) for user in site.users.values()] == [("ada", True)]


@pytest.mark.parametrize("name", ["index (Kim's conflicted copy)", "index 2", "index-LAPTOP-7"])
def test_a_change_that_a_syncing_service_dropped_is_noticed(laptop, name):
    laptop.add("ada")
    shutil.copy(laptop.folder / "index", laptop.folder / name)
    assert "file-syncing" in laptop("users", "set", "ada", "--suspend", status=2)
    assert "ada" in laptop("users")


def test_a_folder_shared_with_a_group_stays_shared(laptop):
    laptop.add("ada")
    assert "no group" in laptop("site", "share", "no such group", status=2)
    laptop("site", "share", pytest.importorskip("grp").getgrgid(os.getgid()).gr_name)
    laptop.add("bo")
    files = [path for path in laptop.folder.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o660}


def test_a_long_history_leaves_the_index_and_stays_whole(laptop):
    site = laptop.site
    with site.edit():
        for number in range(2 * history.PAGE + 3):
            site.record("unlock", door="front", detail=str(number))
    site = laptop.site
    assert len(site.index.history.recent) == 3
    assert [int(each.detail) for each in site.records()] == list(range(2 * history.PAGE + 3))

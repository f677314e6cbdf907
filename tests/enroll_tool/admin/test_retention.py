import time
from dataclasses import replace

import pytest

from device.access.roster import Retention
from device.link.messages import LogPage
from enroll_tool.admin import retention
from enroll_tool.admin.retention import DAY
from enroll_tool.site import journal
from tests.enroll_tool.admin.building import add_doors, facts
from tests.usb.support import snapshot

NOW = time.time()


def report(site, days_ago, *grants):
    """The door holds everyone, and hands over its log: (user, days ago) for each grant."""
    with site.edit():
        door = site.door("front")
        start = journal.cursor(site, door).sequence + 1
        entries = tuple(
            (sequence, NOW - days * DAY, True, "grant", site.user(name).id, None)
            for sequence, (name, days) in enumerate(grants, start)
        )
        journal.append(site, door, [LogPage("log", entries)])
        door.admits, door.log_as_of = frozenset(site.users), NOW - days_ago * DAY


@pytest.fixture
def site(laptop):
    add_doors(laptop, "front")
    laptop.add("ada", "bo")
    site = laptop.site
    with site.edit():
        for user in site.users.values():
            user.training = replace(user.training, recorded=NOW - 400 * DAY)
    return site


def test_an_unused_profile_is_erased_and_its_owner_stays(laptop, site):
    report(site, 0, ("bo", 200), ("ada", 5))
    assert "profile of bo at once" in laptop("site", "retention", "--profiles", 90, status=2)
    assert "Erased bo's" in laptop("site", "retention", "--profiles", 90, "--yes")
    assert [each["enrolled"] for each in facts(laptop).values()] == [True, False]
    assert not site.vault.path_of(site.user("bo").training.material).exists()
    roster = laptop.site.roster()
    (ada,) = roster.members
    assert roster.retention == Retention(None, 90)
    assert 85 <= (time.mktime(ada.keep_until.timetuple()) - NOW) / DAY <= 96


def test_a_door_that_has_not_reported_may_have_seen_them(site):
    report(site, 150, ("ada", 200), ("bo", 200))
    retention.put(site, Retention(profile_days=90))
    assert not retention.enforce(site)
    report(site, 0, ("ada", 1))
    assert [user.name for user in retention.enforce(site).profiles] == ["bo"]


def test_takes_with_no_date_get_the_whole_time(laptop):
    laptop.add("ada")
    laptop("site", "retention", "--profiles", 30)
    assert not retention.enforce(laptop.site, NOW + 29 * DAY)
    assert retention.enforce(laptop.site, NOW + 32 * DAY).profiles


def test_old_events_go_but_not_the_knowledge_that_someone_came(laptop, site):
    report(site, 0, ("ada", 40), ("bo", 10))
    laptop("site", "retention", "--events", 30, "--profiles", 100, "--yes")
    assert len(laptop("log", "--event", "grant").splitlines()) == 1
    before = snapshot(laptop.folder)
    assert all(each["enrolled"] for each in facts(laptop).values())
    assert snapshot(laptop.folder) == before
    site = laptop.site
    assert not retention.enforce(site, NOW + 40 * DAY).profiles
    assert not (site.index.segments or list(site.records()))

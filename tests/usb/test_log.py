import time
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.events import Event, Kind
from device.access.roster import Retention
from device.link.keys import PrivateKey
from device.link.messages import LOG_PAGE, LogPage
from enroll_tool.admin import log
from enroll_tool.admin.log import Query
from enroll_tool.site import journal
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import Index
from enroll_tool.site.site import Site

DAY = journal.DAY
PARIS = Site(None, Index("Europe/Paris"))


def paris(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()


def fill(site, name, rows):
    """Each row is a time, whether it was trusted, and a kind."""
    with site.edit():
        door = site.find_door(name) or site.add_door(name, PrivateKey().public)
        first = journal.cursor(site, door).sequence + 1
        whole = [(number, *row, None, None) for number, row in enumerate(rows, first)]
        starts = range(0, len(whole), LOG_PAGE)
        journal.append(site, door, (LogPage("", tuple(whole[n : n + LOG_PAGE])) for n in starts))


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("Yesterday", "2031-03-30", "2031-03-31"),  # a day of 23 hours
        ("today", "2031-03-31", "2031-04-01"),
        ("yesterday 8:30", "2031-03-30 08:30", "2031-03-30 08:30"),
        ("2h", "2031-03-30 22:30", "2031-03-30 22:30"),
        ("2031-01-02", "2031-01-02", "2031-01-03"),
        ("2031-01-02T10:00Z", "2031-01-02 11:00", "2031-01-02 11:00"),
    ],
)
def test_times_are_the_sites_own(text, start, end):
    now = paris("2031-03-31 00:30")
    assert [log.moment(PARIS, text, each, now) for each in (False, True)] == [
        paris(start),
        paris(end),
    ]


@given(st.text() | st.dates().map(str) | st.datetimes().map(str) | st.text().map("today {}".format))
def test_any_time_filter_is_read_or_refused(text):
    with suppress(SiteError):
        assert (
            0 <= log.moment(PARIS, text, True, 2e9) - log.moment(PARIS, text, False, 2e9) < 2 * DAY
        )


def test_why_was_i_refused_yesterday(laptop, front):
    (ada,) = laptop.add("ada")
    front.note(Event(Kind.DENY, ada.id, "expired"), time.time() - 3 * DAY)
    front.note(Event(Kind.DENY, ada.id, "holiday"), time.time() - DAY)
    front.note(Event(Kind.NO_ATTEMPT, reason="too dark"), time.time() - DAY)
    output = laptop("log", "--fetch", "--since", "yesterday", *front.port)
    assert "deny  ada  holiday" in output and "no-attempt  too dark" in output
    assert "expired" not in output


def test_an_empty_log_says_how_fresh_each_doors_part_is(laptop, front, new_door, stick, tmp_path):
    back = new_door()
    back.pair(laptop, "back")
    laptop("push", *front.port)
    site = laptop.site
    with site.edit():
        site.door("front").log_as_of = paris("2020-05-01 12:00")
    laptop("log", "--since", "2020-05-01", "--until", "2020-05-31", "--csv", tmp_path / "may.csv")
    assert laptop.stderr.splitlines() == [
        "back: its log has never been fetched; add --fetch.",
        "front: its log is known up to 2020-05-01 10:00; add --fetch, or collect a stick, for "
        "later events.",
        f"Wrote 0 events to {tmp_path / 'may.csv'}.",
    ]
    laptop("push", "--stick", stick)
    back.insert(stick)
    written = time.time()
    laptop("doors", "collect", stick)
    (fresh,) = log.freshness(laptop.site, ["BACK"])
    assert written - 60 < fresh.as_of < written  # when the door wrote it, not when it was read


def test_administrators_actions_are_shown_without_a_removed_name(laptop):
    laptop.env["LIPGATE_ADMIN"] = "Grace"
    (ada,) = laptop.add("Adalheidis")
    laptop("users", "set", ada.name, "--suspend")
    assert "(site)  admin  Adalheidis  " in laptop("log", "--user", ada.name)
    laptop("users", "remove", ada.name)
    output = laptop("log", "--user", ada.id)
    assert "remove by Grace" in output and ada.name not in output


def test_old_events_are_hidden_at_once_and_erased_at_the_next_import(laptop):
    site, now = laptop.site, time.time()
    fill(site, "front", [(now - 40 * DAY, True, "open"), (now - DAY, True, "close")])
    fill(site, "front", [(5.0, False, "start")])
    with site.edit() as index:
        index.retention = Retention(event_days=30)
    assert [row.event for row in log.rows(site, Query())] == ["close", "start"]
    fill(site, "front", [(now, True, "exit")])
    assert not any(b"open" in site.vault.get(blob) for blob in site.index.blobs())
    assert [row.event for row in log.rows(site, Query())] == ["close", "start", "exit"]
    with site.edit():
        journal.erase_before(site, now + DAY)  # what had no trusted time ages from its import
    assert site.index.segments == []


def test_a_kind_from_a_newer_door_is_kept_as_it_is(laptop):
    fill(site := laptop.site, "front", [(5.0, True, "doorbell")])
    assert [row.event for row in log.rows(site, Query())] == ["doorbell"]


def test_the_newest_page_of_a_long_log_reads_one_segment_a_door(laptop, monkeypatch):
    site, start = laptop.site, paris("2020-01-01")
    site.index.time_zone = "Europe/Paris"
    for name, kind, offset in ("front", "grant", 0), ("back", "deny", 1):
        fill(site, name, [(start + 60 * n + offset, True, kind) for n in range(3 * LOG_PAGE)])
    reads, get = [], site.vault.get
    monkeypatch.setattr(site.vault, "get", lambda blob: reads.append(blob) or get(blob))
    newest = list(islice(log.rows(site, Query(), newest_first=True), 50))
    assert [row.door for row in newest] == ["back", "front"] * 25 and len(reads) == 2
    assert newest == sorted(newest, reverse=True)
    counts = log.daily_counts(site, Query(until=paris("2020-01-02 01:00")))
    assert counts == {date(2020, 1, 1): (1440, 1440), date(2020, 1, 2): (60, 60)}

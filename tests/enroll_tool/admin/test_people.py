import json
import zipfile
from dataclasses import replace

import pytest

from device.access.credentials import Card, EntryMethod
from device.access.events import Entry, Event, Kind
from device.access.schedule import Schedule
from enroll_tool.site import usage
from tests.enroll_tool.admin.building import add_doors, admitted, facts, type_at_a_terminal
from tests.usb.support import snapshot


def test_someone_who_has_not_enrolled_is_on_no_roster(laptop):
    assert "not enrolled" in laptop("users", "add", "Zoë", "--until", "2031-01-01")
    assert laptop.site.roster().members == ()
    assert "already a user named Zoë" in laptop("users", "add", "ZOË", status=2)
    assert facts(laptop)["Zoë"]["valid_until"] == "2031-01-01"


def test_a_guest_has_times(laptop):
    add_doors(laptop, "front")
    laptop.add("ada")
    laptop("users", "set", "ada", "--from", "2031-05-20 18:00", "--until", "2031-05-20T22:30")
    times = "17:59", "18:00", "22:29", "22:30"
    assert [len(admitted(laptop, "front", f"2031-05-20 {t}")) for t in times] == [0, 1, 1, 0]


def test_several_names_change_together_or_not_at_all(laptop):
    laptop.add("ada", "bo", "cy")
    before = snapshot(laptop.folder)
    assert "named di" in laptop("users", "set", "ada", "di", "--suspend", status=2)
    assert "named di" in laptop("users", "remove", "ada", "di", status=2)
    assert "one person at a time" in laptop("users", "set", "ada", "bo", "--card", 7, status=2)
    assert snapshot(laptop.folder) == before
    laptop("users", "set", "ada", "bo", "--suspend")
    assert [each["suspended"] for each in facts(laptop).values()] == [True, True, False]
    laptop("users", "remove", "ada", "cy", "ADA")
    assert list(facts(laptop)) == ["bo"]


def test_removal_at_a_terminal_asks_and_offers_suspension(laptop, monkeypatch):
    (ada,) = laptop.add("ada")
    type_at_a_terminal(monkeypatch, "", "what?", "s", "r")
    assert ada.id in laptop("users", "remove", "ada", status=1)
    assert not facts(laptop)["ada"]["suspended"]
    laptop("users", "remove", "ada")
    assert facts(laptop)["ada"]["suspended"]
    assert f"shows ada as {ada.id}" in laptop("users", "remove", "ada")
    assert not facts(laptop)


def test_stored_hours_that_admit_at_night_are_pointed_out(laptop):
    laptop.add("ada")
    assert "09:00-17:00" in laptop("users", "set", "ada", "--schedule", "mon 9:00-5:00", status=2)
    site = laptop.site
    with site.edit():
        site.user("ada").rules = replace(site.user("ada").rules, schedule=Schedule("mon 9:00-5:00"))
    assert "ada: 9:00-5:00 would admit in the small hours" in laptop("users")


class TestCards:
    def test_card_and_code_keeps_no_biometric_data_and_no_code(self, laptop):
        laptop.env["LIPGATE_CODE"] = "90817263"
        assert "has none" in laptop("users", "add", "ada", "--entry", "card-and-code")
        laptop("cards", "add", "ada", "12:345")
        (member,) = laptop.site.roster().members
        assert (member.profile, member.credentials.cards) == (b"", (Card(12, 345),))
        assert member.credentials.code.matches("90817263")
        assert b"90817263" not in laptop.site.vault.read_index()
        assert not list((laptop.folder / "blobs").glob("*"))

    def test_a_change_to_a_card_asks_and_then_erases_the_profile(self, laptop):
        laptop.add("ada")
        assert "--yes" in laptop("users", "set", "ada", "--entry", "card", status=2)
        assert facts(laptop)["ada"]["enrolled"]
        assert "easily copied" in laptop("users", "set", "ada", "--entry", "card", "--yes")
        assert laptop.site.user("ada").credentials.method is EntryMethod.CARD
        assert not list((laptop.folder / "blobs").iterdir())
        assert "facility code" in laptop("cards", "add", "ada", "345", status=2)

    def test_no_two_people_share_a_card(self, laptop):
        laptop.add("ada", "bo")
        laptop("cards", "add", "ada", "345")
        assert "already ada's" in laptop("cards", "add", "bo", "12:345", status=2)
        laptop("cards", "add", "ada", "12:345")
        laptop("cards", "add", "bo", "13:345")
        assert [each["door_cards"] for each in facts(laptop).values()] == [["12:345"], ["13:345"]]
        laptop("users", "set", "ada", "--card", 7)
        assert "already ada's" in laptop("users", "set", "bo", "--duress-card", 7, status=2)

    def test_a_lost_card_is_revoked_without_touching_the_profile(self, laptop):
        ada, _ = laptop.add("ada", "bo")
        for card in "12:345", "12:346":
            laptop("cards", "add", "ada", card)
        assert "not ada's" in laptop("cards", "revoke", "ada", "9:345", status=2)
        laptop("cards", "revoke", "ada", "345")
        user = laptop.site.user("ada")
        assert (user.training, user.credentials.cards) == (ada.training, (Card(12, 346),))
        assert "12:345  ada     revoked" in laptop("cards")
        laptop("cards", "add", "bo", "12:345")
        assert "revoked" not in laptop("cards")


def entries(*events):
    return [Entry(n, 1e9 + t, True, Event(*rest)) for n, (t, *rest) in enumerate(events)]


def test_an_unknown_face_counts_against_whoever_is_recognised_next():
    log = entries(
        (0, Kind.DENY, None, "unknown face"),
        (500, Kind.DENY, None, "unknown face"),
        (505, Kind.DENY, "a", "wrong password"),
        (510, Kind.GRANT, "a"),
        (520, Kind.DENY, "b", "outside schedule"),
        (530, Kind.GRANT, "b"),
    )
    assert [(id, granted) for id, _, granted in usage.attempts(log)] == [
        ("a", False),
        ("a", False),
        ("a", True),
        ("b", True),
    ]


@pytest.mark.parametrize(("refusals", "advised"), [(1, False), (8, True)])
def test_users_shows_refusals_and_suggests_takes_when_they_climb(laptop, refusals, advised):
    (ada,) = laptop.add("ada")
    site = laptop.site
    with site.edit():
        site.note_usage(entries(*[(0, Kind.GRANT, ada.id)] * 50))
        site.note_usage(entries(*[(9, Kind.DENY, ada.id, "wrong password")] * refusals))
    output = laptop("users")
    assert f"{refusals} of 20" in output
    assert ("--add --door" in output) == advised
    assert facts(laptop)["ada"]["refusal_rate"] == refusals / 20


def test_an_export_says_what_it_could_not_read_and_overwrites_nothing(laptop, tmp_path):
    laptop.add("../ada")
    path = tmp_path / "ada.zip"
    assert "it lacks the recordings" in laptop("users", "export", "../ada", "-o", path, status=2)
    assert json.loads(zipfile.ZipFile(path).read("person.json"))["unreadable"]
    assert not path.stat().st_mode & 0o077
    assert "exists already" in laptop("users", "export", "../ada", "-o", path, status=2)

"""People, groups and holidays, with the command line working beside the console."""

import io
import zipfile
from datetime import date

from tests.enroll_tool.admin.building import add_doors, facts
from tests.usb.support import snapshot

MARKUP = "<blink>\"'&{{7*7}}%s"


def upload(text):
    return io.BytesIO(text.encode()), "file"


def test_an_empty_site_says_what_to_do_on_every_page(client):
    for path, words in {
        "": "Enrol the first person",
        "people": "Nobody is here yet",
        "groups": "There are no groups yet",
        "holidays": "No holiday is coming",
        "doors": "No door is paired yet",
        "log": "No events match",
    }.items():
        assert words in client.page(path).text


def test_names_stay_text_on_every_page(client, laptop):
    (user,) = laptop.add(MARKUP)
    add_doors(laptop, MARKUP)
    laptop("groups", "set", MARKUP, "--door", MARKUP)
    laptop("users", "set", MARKUP, "--join", MARKUP)
    laptop("holidays", "add", "2099-01-01", "--name", MARKUP)
    door, person = laptop.site.doors[0].key.id, client.page(f"people/{user.id}")
    paths = "", "people", "groups", "holidays", "doors", f"doors/{door}", f"doors/{door}/aim", "log"
    for page in (
        *map(client.page, paths),
        client.page("group", name=MARKUP),
        client.page("enrol", person=user.id),
        person,
        person.press("Remove…"),
        person.press("Suspend"),
        client.page("people/new").press("Add", name=MARKUP),
    ):
        assert MARKUP in page.text and "blink" not in page.tags, page.url


def test_a_person_is_added_with_their_limits_and_a_code_that_is_never_shown(client, laptop):
    add_doors(laptop, "front", "back")
    typed = {
        "name": "Ada",
        "method": "card-and-code",
        "code": "482193",
        "doors_limit": "some",
        "doors": ["back"],
        "schedule_limit": "some",
        "valid_until": "2031-06-30",
        "valid_until_time": "18:00",
    }
    refused = client.page("people/new").press("Add", schedule="mon 9:00-5:00", **typed)
    assert "small hours" in refused.text and "482193" not in refused.source
    assert not laptop.site.users
    refused.press("Add", schedule="mon 09:00-17:00", code="482193").press("Add card", number="1:77")
    ada = facts(laptop)["Ada"]
    assert (ada["doors"], ada["schedule"]) == (["back"], "mon 09:00-17:00")
    assert (ada["valid_until"], ada["door_cards"]) == ("2031-06-30 18:00", ["1:77"])
    assert laptop.site.user("Ada").credentials.code.matches("482193")
    client.page(f"people/{ada['id']}").press("Revoke")
    assert facts(laptop)["Ada"]["revoked_cards"] == ["1:77"]


def test_a_page_that_stood_open_undoes_no_commands_work(client, laptop):
    (user,) = laptop.add("Ada")
    for group in "a", "b", "c":
        laptop("groups", "set", group)
    laptop("users", "set", "Ada", "--join", "a")
    page = client.page(f"people/{user.id}")
    laptop("users", "set", "Ada", "--schedule", "sat 10:00-12:00", "--join", "b")
    page.press("Save access", valid_from="2031-01-01", groups=["a", "c"])
    ada = facts(laptop)["Ada"]
    assert (ada["schedule"], ada["valid_from"]) == ("sat 10:00-12:00", "2031-01-01")
    assert ada["groups"] == ["a", "b", "c"]
    assert "Nothing was changed" in client.page(f"people/{user.id}").press("Save access").text


def test_an_empty_grid_or_list_never_lifts_a_limit(client, laptop):
    (user,) = laptop.add("Ada")
    add_doors(laptop, "front")
    laptop("users", "set", "Ada", "--schedule", "sat 10:00-12:00", "--door", "front")
    page = client.page(f"people/{user.id}")
    assert "No hours are chosen" in page.press("Save access", schedule="").text
    page.press("Save access", doors=[])
    assert (facts(laptop)["Ada"]["doors"], facts(laptop)["Ada"]["schedule"]) == (
        [],
        "sat 10:00-12:00",
    )


def test_a_change_to_a_card_erases_the_profile_only_if_that_is_ticked(client, laptop):
    (user,) = laptop.add("Ada")
    refused = client.page(f"people/{user.id}").press("Save", method="card")
    assert "would erase Ada's profile" in refused.text and laptop.site.user("Ada").training
    refused.press("Save", erase="yes")
    assert not laptop.site.user("Ada").training


def test_search_filters_and_pages(client, laptop):
    laptop.add("Ада Лав", *(f"Member {number:02}" for number in range(60)))
    laptop("cards", "add", "Member 07", "12:3456")
    laptop("users", "set", "Member 09", "--suspend")
    assert "Ада Лав" in client.page("people", q="лав АДА").text
    for query, found in ({"q": "3456"}, "Member 07"), ({"only": "suspended"}, "Member 09"):
        text = client.page("people", **query).text
        assert found in text and text.count("Member") == 1
    assert client.page("people", page=2).text.count("Member") == 10
    assert "Nobody matches" in client.page("people", q="nobody").text


def test_several_are_suspended_or_removed_and_removal_asks_first(client, laptop):
    ids = [user.id for user in laptop.add("Ada", "Bo", "Cy")]
    assert "Tick at least one" in client.page("people").press("Suspend").text
    question = client.page("people").press("Remove…", id=ids[:2])
    assert len(laptop.site.users) == 3
    question.press("Suspend instead")
    assert [each["suspended"] for each in facts(laptop).values()] == [True, True, False]
    assert "Removed 2 people" in question.press("Remove for good").text
    assert list(facts(laptop)) == ["Cy"]
    assert question.press("Remove for good").status == 404
    assert "Ada" not in client.page("log").text


def test_why_explains_a_refusal(client, laptop):
    (user,) = laptop.add("Ada")
    laptop("users", "set", "Ada", "--schedule", "sat 10:00-12:00")
    assert "No: outside schedule" in client.page(f"people/{user.id}", at="2031-06-30T11:00").text
    assert "Yes" in client.page(f"people/{user.id}", at="2031-06-28T11:00").text


def test_an_import_is_previewed_and_applied_whole(client, laptop):
    laptop.add("Ada")
    before, sheet = snapshot(laptop.folder), "Name;Until\nAda;01/02/2031\nBo;\n"
    form = client.page("people/import")
    assert "day first or month first" in form.press("Preview", file=upload(sheet)).text
    preview = form.press("Preview", file=upload(sheet), dates="dmy")
    assert "1 new, 1 changed" in preview.text and snapshot(laptop.folder) == before
    preview.press("Import 2 people")
    assert "Ada,,,2031-02-01" in client.get("people.csv").text
    assert "That preview is over" in preview.press("Import 2 people").text


def test_a_person_gets_their_data(client, laptop):
    laptop("users", "add", "Ada")
    answer = client.page(f"people/{laptop.site.user('Ada').id}").send("Download")
    assert b'"user": "Ada"' in zipfile.ZipFile(io.BytesIO(answer.data)).read("person.json")


def test_a_group_is_made_renamed_and_removed(client, laptop):
    (user,) = laptop.add("Ada")
    hours = {"schedule_limit": "some", "schedule": "mon 08:00-12:00"}
    client.page("group").press("Save group", name="a/b", **hours)
    assert "already a group" in client.page("group").press("Save group", name="A/B").text
    client.page("people").press("Put in group", id=user.id)
    client.page("group", name="a/b").press("Save group", name="Staff")
    assert str(laptop.site.group("Staff").window) == "mon 08:00-12:00"
    assert facts(laptop)["Ada"]["groups"] == ["Staff"]
    assert "leaves 1 person in no group" in client.page("group", name="Staff").press("Remove…").text
    assert "In no group any more" in client.page().text


def test_holidays_come_from_days_a_country_and_a_file(client, laptop):
    year = date.today().year + 1
    page = client.page("holidays").press("Add holiday", first=f"{year}-08-01", last=f"{year}-08-03")
    assert laptop.site.index.calendar.holiday_on(date(year, 8, 2))
    page.press("Remove").press("Add them", country="fr")
    event = f"BEGIN:VEVENT\nDTSTART;VALUE=DATE:{year}0309\nSUMMARY:Fête\nEND:VEVENT"
    page.press("Add its days", file=upload(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n"))
    on = laptop.site.index.calendar.holiday_on
    assert on(date(year, 7, 14)) and on(date(year, 3, 9)).name == "Fête"
    assert not on(date(year, 8, 2))

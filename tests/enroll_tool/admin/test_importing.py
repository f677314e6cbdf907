from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.errors import LipgateError
from enroll_tool.admin import importing, sheets
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import Group
from enroll_tool.site.site import Site
from tests.enroll_tool.admin.building import facts
from tests.usb.support import snapshot

CLEAN = """name,groups,from,until,card
Zoë Müller,Staff; Night,2031-05-02,2031-06-30,1234
"O'Neil, Bo",,,2031-12-31,
"""
STEPS = [
    ("Zoë Müller", ["groups Night; Staff", "from 2031-05-02", "until 2031-06-30", "card 1234"]),
    ("O'Neil, Bo", ["until 2031-12-31", "in no group, so every door at any hour"]),
]


def steps(content, order=None):
    site = Site.new(None, "")
    site.index.groups = {name: Group(name) for name in ("Staff", "Night")}
    content = content.encode() if isinstance(content, str) else content
    return [(step.name, step.changes) for step in importing.plan(site, content, order).steps]


def with_dates(*dates):
    text = CLEAN
    for iso, written in zip(("2031-05-02", "2031-06-30", "2031-12-31"), dates, strict=True):
        text = text.replace(iso, written)
    return text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("Neil\t", "Neil,").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(";", "|").replace(",", ";").replace("Neil;", "Neil,"),
        "Members 2031,,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace("name,groups,from,until,card", " Full Name ,GROUP,Valid_From,Expires,Card #"),
        CLEAN.replace("card\n", "card,E-mail\n").replace("1234", '"1,234",z@example.org'),
        CLEAN.replace("1234", "001234.0").replace("Staff; Night", '"night, STAFF"'),
        with_dates("02/05/2031", "30/06/2031", "31/12/2031"),
        with_dates("5/2/31", "6/30/31", "12/31/31"),
        with_dates("2.5.2031", "30.06.2031", "31.12.2031"),
        with_dates("2-May-31", '"June 30, 2031"', "31 Dec 2031"),
        with_dates("2031/05/02 00:00:00", "6/30/2031 12:00 AM", "2031-12-31T00:00:00"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content):
    assert steps(content) == STEPS


def test_an_order_of_day_and_month_is_never_guessed():
    sheet = "name,until\nada,01/02/2031 6:30 PM\n"
    with pytest.raises(SiteError, match=r"line 2: .* --dates"):
        steps(sheet)
    assert steps(sheet, "mdy")[0][1][0] == "until 2031-01-02 18:30"
    assert steps(sheet, "dmy")[0][1][0] == "until 2031-02-01 18:30"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("until", "untill", "be `until`"),
        ("name", "who", "no heading row"),
        ("card", "end", "two columns"),
        ("Night", "Nihgt", "line 2: there is no group named Nihgt"),
        ("2031-06-30", "2031-04-30", "line 2: access would end"),
        ("2031-06-30", "2031-30-06", "line 2: cannot read"),
        ("2031-06-30", "June 2031", "line 2: cannot read"),
        ("2031-06-30", "48029", "line 2: cannot read"),
        ('"O\'Neil, Bo"', "Total", "line 3: 'Total' does not look like a person"),
        ("1234", "1.2E+07", "not a card number"),
        ("2031-12-31,", "2031-12-31,1234", "already Zoë Müller's"),
        ('"O\'Neil, Bo"', "ZOË MÜLLER", "on line 2 too"),
        ('"O\'Neil, Bo"', "", "line 3: a name has"),
        ("Staff; Night", "Staff, Night", "line 2 has a cell with no heading"),
        ('Bo"', "Bo", "not sound CSV"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(old, new, complaint):
    with pytest.raises(SiteError, match=complaint):
        steps(CLEAN.replace(old, new))


def test_limits():
    with pytest.raises(SiteError, match="1,000 rows"):
        steps("name\n" + "".join(f"n{n}\n" for n in range(sheets.MAX_ROWS + 1)))
    with pytest.raises(SiteError, match="2 MiB"):
        steps(b"name\n" * 500_000)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(max_size=4))
def test_a_damaged_sheet_is_read_or_refused(start, cut, junk):
    with suppress(LipgateError):
        assert len(steps(CLEAN[:start] + junk + CLEAN[start + cut :])) <= 6


@pytest.fixture
def sheet(laptop, tmp_path):
    for name in "Staff", "Night":
        laptop("groups", "set", name)
    (tmp_path / "people.csv").write_text(CLEAN, "utf-8")
    return tmp_path / "people.csv"


def test_nothing_changes_until_it_is_agreed(laptop, sheet):
    before = snapshot(laptop.folder)
    assert "add Zoë Müller: groups Night; Staff" in laptop("users", "import", sheet, status=2)
    assert snapshot(laptop.folder) == before
    assert "2 added" in laptop("users", "import", sheet, "--yes")
    assert "Nothing to change" in laptop("users", "import", sheet)


def test_an_import_changes_only_its_columns_and_removes_nobody(laptop, sheet):
    laptop.add("ada", "bo", "cy")
    laptop("users", "set", "ada", "--card", 1, "--join", "staff", "--until", "2031-01-01")
    laptop("users", "set", "bo", "--card", 2, "--suspend")
    before = facts(laptop)
    sheet.write_text("name,card,groups\nADA,2,\nbo,1,\n")
    assert "groups Staff -> none, card 1 -> 2, so no door" in laptop("users", "import", sheet, "-y")
    before["ada"] |= {"card": 2, "groups": []}
    before["bo"] |= {"card": 1}
    assert facts(laptop) == before


def test_a_curled_apostrophe_is_the_same_person(laptop, sheet):
    laptop("users", "import", sheet, "--yes")
    sheet.write_text(CLEAN.replace("'", "’"), "utf-8")
    assert "Nothing to change" in laptop("users", "import", sheet)


def test_a_plan_that_another_change_has_overtaken_is_refused(laptop, sheet):
    plan = importing.plan(laptop.site, sheet.read_bytes())
    laptop("users", "add", "Zoë Müller", "--until", "2031-05-03")
    with pytest.raises(SiteError, match="since the preview"):
        importing.apply(laptop.site, plan)
    assert list(facts(laptop)) == ["Zoë Müller"]


def test_an_export_is_inert_and_imports_as_it_was(laptop, sheet, tmp_path):
    laptop("users", "import", sheet, "--yes")
    laptop("users", "add", "=SUM(A1)", "--until", "2031-05-20 00:00")
    laptop("cards", "add", "=SUM(A1)", "12:34")
    laptop("users", "export", tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text("utf-8-sig")
    assert text == laptop("users", "export")
    assert "\n'=SUM(A1),,,2031-05-20 00:00,,12 34\n" in text
    assert "Nothing to change in 3 rows" in laptop("users", "import", tmp_path / "out.csv")

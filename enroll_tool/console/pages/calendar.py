"""Holidays."""

from collections.abc import Iterable

from flask import Blueprint, render_template

from device.access.calendar import Holiday
from enroll_tool.admin import admission, holidays
from enroll_tool.console import forms
from enroll_tool.console.web import Page, console, go, site, uploaded_text
from enroll_tool.console.wording import counted

blueprint = Blueprint("calendar", __name__)


@blueprint.get("/holidays")
def index() -> Page:
    today = admission.local_now(site()).date()
    coming = [each for each in site().index.calendar.holidays if each.last >= today]
    return render_template("holidays.html", holidays=coming, years=holidays.YEARS_AHEAD)


@blueprint.post("/holidays/days")
def add_days() -> Page:
    span = "..".join(filter(None, (forms.text("first"), forms.text("last"))))
    return _add([holidays.parse(span, forms.text("name"))])


@blueprint.post("/holidays/country")
def add_country() -> Page:
    code = forms.text("country")
    page = _add(holidays.of_country(code, holidays.coming_years(site())))
    if regions := holidays.regions_of(code):
        also = f"Those are the holidays that all its regions share: {', '.join(regions)}."
        console.tell(f"{also} Add your region for the rest.", "note")
    return page


@blueprint.post("/holidays/file")
def add_file() -> Page:
    from enroll_tool.admin import ics  # slow to import

    found, notes = ics.read(uploaded_text(), site().index.time_zone)
    for note in notes[:5]:
        console.tell(note, "note")
    if notes[5:]:
        console.tell(f"Also left out: {counted(len(notes) - 5, 'more event')}.", "note")
    return _add(found)


@blueprint.post("/holidays/remove")
def remove() -> Page:
    holidays.remove(site(), *holidays.parse_span(forms.text("span")))
    console.tell("That is no longer a holiday.")
    return go("calendar.index")


def _add(found: Iterable[Holiday]) -> Page:
    if new := holidays.add(site(), found):
        console.tell(f"Added {counted(len(new), 'holiday')}.")
    else:
        console.tell("There was no new holiday in that.", "note")
    return go("calendar.index")

"""People from a spreadsheet, with a preview; and back to one."""

import io
import secrets

from flask import Blueprint, render_template

from enroll_tool.admin import importing, sheets
from enroll_tool.console import forms
from enroll_tool.console.reports import tell_outcome
from enroll_tool.console.web import Page, console, download, go, site, uploaded_text
from enroll_tool.console.wording import counted
from enroll_tool.site.errors import SiteError

blueprint = Blueprint("importing", __name__)
_DATE_ORDERS: dict[str, sheets.DateOrder] = {"dmy": "dmy", "mdy": "mdy"}


@blueprint.get("/people/import")
def choose() -> Page:
    return render_template("import.html", max_rows=sheets.MAX_ROWS)


@blueprint.post("/people/import")
def upload() -> Page:
    plan = importing.plan(site(), uploaded_text(), _DATE_ORDERS.get(forms.text("dates")))
    console.plan = (id := secrets.token_hex(8)), plan
    return go("importing.preview", id=id)


@blueprint.get("/people/import/<id>")
def preview(id: str) -> Page:
    return render_template("import_preview.html", plan=_plan(id))


@blueprint.post("/people/import/<id>")
def apply(id: str) -> Page:
    outcome = importing.apply(site(), _plan(id))
    console.plan = None
    tell_outcome(f"Imported {counted(len(outcome.users), 'person', 'people')}.", outcome)
    return go("people.index")


@blueprint.get("/people.csv")
def export() -> Page:
    content = importing.export(site()).encode("utf-8-sig")
    return download(io.BytesIO(content), "lipgate-people.csv", "text/csv")


def _plan(id: str) -> importing.Plan:
    if not (previewed := console.plan) or previewed[0] != id:
        raise SiteError("that preview is over; choose the file again")
    return previewed[1]

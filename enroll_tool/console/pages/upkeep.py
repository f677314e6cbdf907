"""The site itself: backup, passphrase, retention and time zone."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace

from flask import Blueprint, render_template, request

from enroll_tool.admin import admission, retention, upkeep
from enroll_tool.console import forms
from enroll_tool.console.pages.lock import new_passphrase, open_with
from enroll_tool.console.web import Page, console, download, go, site

blueprint = Blueprint("upkeep", __name__)


@blueprint.get("/site")
def show() -> Page:
    kept = site().index.retention
    return render_template(
        "site.html",
        last_backup=upkeep.last_backup(site()),
        days={
            "event_days": str(kept.event_days or ""),
            "profile_days": str(kept.profile_days or ""),
        },
        shortest=upkeep.MIN_TYPED_PASSPHRASE,
    )


@blueprint.post("/site/backup")
def back_up() -> Page:
    site().save()
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())  # what goes in is encrypted
        upkeep.write_backup(site(), file)
        on_failure.pop_all()
    name = f"lipgate-{admission.local_now(site()):%Y-%m-%d}.backup"
    return download(file, name, "application/octet-stream")


@blueprint.post("/site/passphrase")
def change_passphrase() -> Page:
    passphrase = new_passphrase()
    site().save()
    proved = open_with(request.form.get("current", ""))
    upkeep.change_passphrase(proved, passphrase)
    console.lock()  # whatever was begun with the old one cannot be finished
    console.unlock(proved)
    console.tell("The passphrase is changed. Older backups still open with the old one.")
    return go("upkeep.show")


@blueprint.post("/site")
def set_retention() -> Page:
    fields = [each for each in ("event_days", "profile_days") if forms.changed(each)]
    given = {each: forms.parsed(each, int, "a number of days") for each in fields}
    due = retention.due(site(), replace(site().index.retention, **given))
    if due and not forms.text("erase"):
        return render_template("retention.html", due=due)
    with site().edit() as index:
        retention.put(site(), replace(index.retention, **given))
    console.tell("Saved. Doors follow it from their next push.")
    console.erase_what_is_due(site())
    return go("upkeep.show")


@blueprint.post("/site/time-zone")
def set_time_zone() -> Page:
    upkeep.set_time_zone(site(), forms.text("zone"))
    console.tell(f"Hours and the log are now in the time of {site().index.time_zone}.")
    return go("upkeep.show")

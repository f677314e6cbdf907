"""Groups, and the weekly grid that they share with people and doors."""

from collections import Counter

from flask import Blueprint, jsonify, render_template, request

from device.access.schedule import Schedule
from enroll_tool.admin import groups
from enroll_tool.admin.changes import Limits
from enroll_tool.console import forms, week
from enroll_tool.console.web import Page, console, go, polled, site
from enroll_tool.console.wording import counted
from enroll_tool.site.errors import SiteError

blueprint = Blueprint("groups", __name__)


@blueprint.get("/groups")
def index() -> Page:
    sizes = Counter(name for user in site().users.values() for name in user.groups or ())
    return render_template("groups.html", sizes=sizes)


@blueprint.get("/group")
def show() -> Page:
    """With no name, a new one. A name may hold a slash, so it is never part of a path."""
    if "name" not in request.args:
        return render_template("group.html", group=None, values={})
    group = site().group(request.args["name"])
    values = {"name": group.name, **forms.limits_values(group.window, group.doors)}
    members = groups.members(site(), group)
    return render_template("group.html", group=group, values=values, members=members)


@blueprint.post("/group")
def save() -> Page:
    name, limits = forms.text("name"), Limits(**forms.limits())
    with site().edit():
        if "name" in request.args:
            before = site().group(request.args["name"]).name
            group = groups.put(site(), before, limits, name if forms.changed("name") else None)
        elif other := site().find_group(name):
            raise SiteError(f"there is already a group named {other.name}")
        else:
            group = groups.put(site(), name, limits)
    console.tell(f"Saved {group.name}.")
    return go("groups.index")


@blueprint.post("/group/remove")
def remove() -> Page:
    stranded = groups.remove(site(), name := forms.text("name"))
    console.tell(f"Removed {name}.")
    if stranded:
        whom = counted(len(stranded), "person", "people")
        console.tell(f"That leaves {whom} in no group, and so with no door.", "note")
    return go("groups.index")


@blueprint.get("/week")
@polled
def grid() -> Page:
    """The grid for some written hours, after painting any rows and hours that are given."""
    text = request.args.get("text", "").strip()
    schedule = Schedule.parse(text) if text else None
    rows = set(request.args.getlist("row", int)).intersection(range(len(week.ROWS)))
    if hours := set(request.args.getlist("hour", int)).intersection(range(24)):
        text = week.paint(schedule, rows, hours, on=bool(request.args.get("on")))
        schedule = Schedule.parse(text) if text else None
    return jsonify(text=text, cells=week.cells(schedule))

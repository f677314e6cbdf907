"""Enrolling through a camera, and the practice door, which is the same with nothing kept."""

from datetime import date
from http import HTTPStatus
from typing import TYPE_CHECKING, Literal

from flask import Blueprint, Response, abort, jsonify, render_template, request

from enroll_tool.admin.changes import Change
from enroll_tool.admin.door_camera import DoorCamera
from enroll_tool.console import forms
from enroll_tool.console.web import Page, console, go, needs_no_site, polled, site, user_with
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User

# Vision and training take seconds to import, so each view imports them when it needs them.
if TYPE_CHECKING:
    from enroll_tool.admin.live_enrolment import LiveEnrolment

blueprint = Blueprint("enrol", __name__)
How = Literal["new", "add", "replace", "duress"]
_AGAIN: dict[str, How] = {"add": "add", "replace": "replace", "duress": "duress"}
_OVER = "This enrolment is over. Anything that was not saved has been thrown away."


@blueprint.get("/enrol")
def form() -> Page:
    user, how = _subject()
    return render_template(
        "enrol.html", user=user, how=how, values=forms.access_values(user), today=date.today()
    )


@blueprint.post("/enrol")
def begin() -> Page:
    from enroll_tool.admin.enrolling import Draft, Request
    from enroll_tool.admin.live_enrolment import LiveEnrolment

    (user, how), consented = _subject(), None
    if how in ("new", "replace"):
        if not forms.text("consent"):
            raise SiteError("enrol only someone who has agreed to it, and tick the box to say so")
        consented = forms.parsed("consented", date.fromisoformat, "a day")
    if not user and (known := site().find_user(forms.text("name"))):
        raise SiteError(f"{known.name} is on the site already; enrol them from their own page")
    change = Change(**forms.access()) if how == "new" else Change()
    draft = Draft(
        site(), Request(user.name if user else forms.text("name"), how, None, consented, change)
    )
    camera = None
    if forms.text("camera"):
        door = site().door(forms.text("camera"))
        camera = DoorCamera(site(), door.name, console.serial_port_for(door))
    return go("enrol.studio", id=console.begin_sitting(LiveEnrolment(draft, camera)))


@blueprint.get("/try")
@needs_no_site
def invitation() -> Page:
    return render_template("try.html")


@blueprint.post("/try")
@needs_no_site
def practise() -> Page:
    from enroll_tool.admin.live_enrolment import LiveEnrolment

    return go("enrol.studio", id=console.begin_sitting(LiveEnrolment.for_practice()))


# Locking ends any sitting but a practice, so these need not ask for the site.
@blueprint.get("/camera/<id>")
@needs_no_site
def studio(id: str) -> Page:
    return render_template("studio.html", live=_live(id), id=id)


@blueprint.post("/camera/<id>/step")
@needs_no_site
@polled
def step(id: str) -> Page:
    from enroll_tool.console import scene

    live, report = _live(id), scene.read_report(request.get_data())
    before = live.draft.next_prompt()
    if report.command:
        scene.obey(live, report.command)
    if not live.camera:
        live.show(report.stream, report.pictures)
    elif not report.hidden:
        live.watch()
    if not live.practice and live.draft.next_prompt() != before:
        console.touch()  # someone who is giving takes has no hand on the keyboard
    return jsonify(scene.of_enrolment(live, id, report.revision))


@blueprint.get("/camera/<id>/why.png")
@needs_no_site
def why(id: str) -> Page:
    return Response(_live(id).explain() or abort(HTTPStatus.NOT_FOUND), mimetype="image/png")


@blueprint.post("/camera/<id>/end")
@needs_no_site
def end(id: str) -> Page:
    if not (sitting := console.sitting) or sitting.id != id:
        return go("home.show")
    console.end_sitting()
    if user := sitting.live.user:
        console.tell(f"Saved the enrolment of {user.name}.")
        return go("people.show", id=user.id)
    console.tell("The recordings have been thrown away. Nothing was saved.", "note")
    return go("enrol.invitation" if sitting.live.practice else "people.index")


def _subject() -> tuple[User | None, How]:
    user = user_with(request.args["person"]) if request.args.get("person") else None
    if user and user.training:
        return user, _AGAIN.get(request.args.get("how", ""), "add")
    return user, "new"


def _live(id: str) -> "LiveEnrolment":
    if not (sitting := console.sitting) or sitting.id != id:
        abort(HTTPStatus.GONE, _OVER)
    sitting.heard = console.clock()
    return sitting.live

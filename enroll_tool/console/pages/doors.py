"""Doors: pairing, pushing, orders, settings, the doctor and the live view."""

from pathlib import Path
from typing import Any

from flask import Blueprint, jsonify, render_template, request

from device.access.orders import Action, Order
from device.access.roster import DoorMode
from enroll_tool.admin import doors, pairing, push, upkeep
from enroll_tool.admin.door_camera import DoorCamera
from enroll_tool.admin.doors import DoorView
from enroll_tool.admin.push import Conflict
from enroll_tool.console import forms
from enroll_tool.console.reports import tell_news
from enroll_tool.console.web import Page, console, door_with, go, go_back, polled, site, view_is
from enroll_tool.console.wording import local
from enroll_tool.site.errors import SiteError

blueprint = Blueprint("doors", __name__)
_DONE = {
    Action.UNLOCK: "Unlocked {}.",
    Action.HOLD: "Holding {} unlocked until {}.",
    Action.LOCK: "Locked {}.",
    Action.LOCKDOWN: "In lockdown: {}. Anyone can still leave.",
    Action.END_LOCKDOWN: "Out of lockdown: {}.",
    Action.CLEAR: "Nobody has to wait at {}.",
}


@blueprint.before_request
def _free_the_cable() -> None:
    if request.method == "POST" and not view_is("polled"):
        console.release_doors()


@blueprint.get("/doors")
def index() -> Page:
    return render_template("doors.html", doors=console.overview(site()))


@blueprint.get("/doors/pair")
def new() -> Page:
    # A key that is not on disk yet must not be given to an installer.
    key = upkeep.public_key(site()) if site().sealed_index else None
    return render_template("door_pair.html", key=key)


@blueprint.post("/doors/site-key")
def make_key() -> Page:
    site().save()
    return go("doors.new")


@blueprint.post("/doors/pair")
def pair() -> Page:
    name, how, replace = forms.text("name"), forms.text("how"), bool(forms.text("replace"))
    if how == "key":
        pairing.by_key(site(), name, forms.text("key"), replace)
    elif how != "stick":
        pairing.by_cable(site(), name, console.serial_port, replace)
    elif not pairing.by_stick(site(), name, _stick(), replace):
        console.tell(
            "The stick holds an invitation. Set the door's jumper, put the stick in until the door "
            "signals, bring it back, and press Pair again. Whichever door answers is sent rosters, "
            "so keep the stick with you.",
            "note",
        )
        console.refused_form = request.path, request.form.copy()
        return go("doors.new")
    door = site().door(name)
    console.tell(f"Paired {door.name}. If its jumper is set, take it off.")
    return go("doors.show", id=door.key.id)


@blueprint.post("/doors/push")
def push_all() -> Page:
    news = push.push_everywhere(site(), port=console.serial_port_for(*site().doors))
    tell_news(news, "Pushed to")
    if others := sorted(site().index.doors.keys() - {each.door for each in news}):
        console.tell(f"Not reached, and needing the cable or a stick: {', '.join(others)}.", "note")
    return go_back()


@blueprint.post("/doors/order")
def order_all() -> Page:
    if (action := _action()).opens:
        raise SiteError("doors are unlocked one at a time")
    failures = doors.order_all(site(), Order(action), port=console.serial_port_for(*site().doors))
    if done := [name for name, why in failures.items() if why is None]:
        console.tell(_DONE[action].format(", ".join(done)))
    for name, why in failures.items():
        if why:
            console.tell(f"Not confirmed by {name}: {why}", "bad")
    return go_back()


@blueprint.post("/doors/stick")
def stick() -> Page:
    mount = _stick()
    tell_news(collected := push.collect(site(), mount), "Read the receipts of")
    if forms.text("action") == "write":
        names = [door.name for door in site().doors if not door.foreign_roster]
        for name in site().index.doors.keys() - names:
            console.tell(f"{name} is left out, since it holds another copy's roster.", "bad")
        if names:
            written = ", ".join(push.write_stick(site(), mount, names))
            console.tell(f"Wrote rosters for {written}. Eject the stick and take it to each door.")
    elif not collected:
        raise SiteError(f"{mount} holds no receipt from a door of this site")
    return go("doors.index")


@blueprint.get("/doors/<id>")
def show(id: str) -> Page:
    return _page(doors.view(site(), door_with(id)))


@blueprint.post("/doors/<id>")
def examine(id: str) -> Page:
    """What a live door says is shown once. The form posts here, so that a way back is a page."""
    name, port = _route(id)
    checkup = doors.doctor(site(), name, port) if forms.text("doctor") else None
    return _page(doors.status(site(), name, port), live=True, checkup=checkup)


@blueprint.post("/doors/<id>/push")
def push_one(id: str) -> Page:
    name, port = _route(id)
    if edition := forms.text("overrule"):
        push.overrule(site(), Conflict(name, edition, []))
    tell_news(push.push_everywhere(site(), [name], port), "Pushed to")
    return go_back()


@blueprint.post("/doors/<id>/order")
def order(id: str) -> Page:
    (name, port), action = _route(id), _action()
    until = doors.hold_end(site(), forms.text("until")) if action is Action.HOLD else None
    doors.give_order(site(), name, Order(action, until), port)
    console.tell(_DONE[action].format(name, until and local(until)))
    return go_back()


@blueprint.post("/doors/<id>/clock")
def set_clock(id: str) -> Page:
    console.tell(f"Set the clock of {doors.set_clock(site(), *_route(id))} from this computer's.")
    return go_back()


@blueprint.post("/doors/<id>/settings")
def configure(id: str) -> Page:
    changes: dict[str, Any] = {}
    if forms.changed("address"):
        changes["address"] = forms.text("address") or None
    if forms.changed("mode", "mode_hours", "mode_hours_limit"):
        changes["mode"] = forms.parsed("mode", DoorMode, "a mode") or DoorMode.LIPS
        changes["mode_hours"] = forms.hours("mode_hours")
    if forms.changed("open_hours", "open_hours_limit"):
        changes["open_hours"] = forms.hours("open_hours")
    if changes:
        doors.configure(site(), door_with(id).name, **changes)
    console.tell(*(("Saved.", "good") if changes else ("Nothing was changed.", "note")))
    return go("doors.show", id=id)


@blueprint.post("/doors/<id>/remove")
def remove(id: str) -> Page:
    door = doors.remove(site(), door_with(id).name)
    console.tell(f"Forgot {door.name}. Until it is reset, it admits whom it did before.")
    return go("doors.index")


@blueprint.get("/doors/<id>/aim")
def aim(id: str) -> Page:
    return render_template("door_aim.html", door=door_with(id))


@blueprint.post("/doors/<id>/aim")
@polled
def look(id: str) -> Page:
    from enroll_tool.console.scene import scene_of  # vision is slow to import

    name, port = _route(id)
    if (camera := console.aiming) is None or camera.door != name:
        console.release_doors()
        camera = console.aiming = DoorCamera(site(), name, port)
    return jsonify(scene_of(camera.glimpse(aiming=True)))


def _page(door: DoorView, **more: Any) -> Page:
    rules = door.rules
    settings = {
        "address": door.address or "",
        "mode": rules.mode.value,
        **forms.hours_values("mode_hours", rules.mode_hours),
        **forms.hours_values("open_hours", rules.open_hours),
    }
    asks_for_cards = rules.mode_hours or rules.mode is DoorMode.CARD_AND_LIPS
    return render_template(
        "door.html",
        door=door,
        settings=settings,
        conflict=push.conflict(site(), door.name),
        cardless=[user for user in door.users if asks_for_cards and not user.credentials.cards],
        **more,
    )


def _route(id: str) -> tuple[str, str | None]:
    door = door_with(id)
    return door.name, console.serial_port_for(door)


def _action() -> Action:
    if (action := forms.parsed("action", Action, "an order")) is None:
        raise SiteError("choose an order")
    return action


def _stick() -> Path:
    written = forms.text("stick")
    if "\0" in written or not ((mount := Path(written)).is_absolute() and mount.is_dir()):
        raise SiteError(f"there is no folder {written[:200]!r}; give the stick's whole path")
    return mount

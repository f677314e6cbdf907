"""People: the list, and each person's access, cards and removal."""

import io
import math
from collections.abc import Callable
from itertools import islice
from typing import Any

from flask import Blueprint, render_template, request

from device.access.credentials import Card, CodeHash, EntryMethod
from device.errors import LipgateError
from enroll_tool.admin import admission, attention, concerns, doors, log, people
from enroll_tool.admin.changes import Change
from enroll_tool.console import forms
from enroll_tool.console.reports import tell_outcome
from enroll_tool.console.web import Page, console, download, go, go_back, site, user_with
from enroll_tool.console.wording import counted
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import by_name

blueprint = Blueprint("people", __name__)
PAGE = 50
RECENT_EVENTS, RECENT = 8, "30d"
FILTERS: dict[str, tuple[str, Callable[[User], object]]] = {
    "attention": ("Need attention", lambda user: any(concerns.of(user))),
    "waiting": ("Not enrolled", lambda user: not user.has_way_in),
    "suspended": ("Suspended", lambda user: _suspended(user)),
    "cards": ("Have a card", lambda user: user.credentials.cards),
}


@blueprint.get("/people")
def index() -> Page:
    words, group = names.folded(request.args.get("q", "")).split(), request.args.get("group")
    found = [user for user in site().users.values() if _matches(user, words)]
    if group:
        found = [user for user in found if group in (user.groups or ())]
    if only := FILTERS.get(request.args.get("only", "")):
        found = list(filter(only[1], found))
    pages = max(1, math.ceil(len(found) / PAGE))
    page = min(max(request.args.get("page", 1, type=int), 1), pages)
    return render_template(
        "people.html",
        users=by_name(found)[(page - 1) * PAGE :][:PAGE],
        found=len(found),
        page=page,
        pages=pages,
        filters=FILTERS,
        standing=standing,
    )


@blueprint.get("/people/new")
def new() -> Page:
    return render_template("person_new.html")


@blueprint.post("/people/new")
def add() -> Page:
    user = people.add(site(), forms.text("name"), Change(**forms.access(), **_entry()))
    console.tell(f"Added {user.name}.")
    return go("people.show", id=user.id)


@blueprint.get("/people/<id>")
def show(id: str) -> Page:
    user, why, why_not = user_with(id), None, None
    try:
        if "at" in request.args:
            door = site().door(request.args["door"]) if request.args.get("door") else None
            local = admission.local_time(site(), request.args["at"] or None)
            why = admission.why(site(), user, door, local)
    except LipgateError as error:
        why_not = str(error)
    try:
        recent = log.rows(site(), log.Query(id, since=log.moment(site(), RECENT)), True)
        events = list(islice(recent, RECENT_EVENTS))
    except LipgateError as error:
        console.tell(f"The log cannot be read: {error}.", "bad")
        events = []
    details = {
        "name": user.name,
        "unlock_seconds": f"{user.rules.unlock_seconds:g}" if user.rules.unlock_seconds else "",
        "card": str(user.card or ""),
        "duress_card": str(user.duress_card or ""),
    }
    return render_template(
        "person.html",
        user=user,
        standing=standing(user),
        suspended=_suspended(user),
        concerns=[(each.problem, attention.remedy_for(each)) for each in concerns.of(user)],
        access=forms.access_values(user),
        details=details,
        events=events,
        why=why,
        why_not=why_not,
    )


@blueprint.post("/people/<id>/access")
def set_access(id: str) -> Page:
    return _change(id, Change(**forms.access()))


@blueprint.post("/people/<id>/details")
def set_details(id: str) -> Page:
    given: dict[str, Any] = {
        "name": forms.text("name"),
        "unlock_seconds": forms.parsed("unlock_seconds", float, "a number of seconds"),
        "card": forms.parsed("card", int, "a card number"),
        "duress_card": forms.parsed("duress_card", int, "a card number"),
    }
    return _change(id, Change(**{key: each for key, each in given.items() if forms.changed(key)}))


@blueprint.post("/people/<id>/entry")
def set_entry(id: str) -> Page:
    return _change(id, Change(**_entry()), erase=bool(forms.text("erase")))


@blueprint.post("/people/<id>/cards")
def add_card(id: str) -> Page:
    user_with(id)
    if door := forms.text("reader"):
        console.release_doors()
        card = doors.read_card(site(), door, console.serial_port_for(site().door(door)))
    else:
        card = Card.parse(forms.text("number"))
    return _change(id, Change(add_cards=[card]), f"Card {card} is added.")


@blueprint.post("/people/<id>/cards/revoke")
def revoke_card(id: str) -> Page:
    card = Card.parse(forms.text("number"))
    return _change(id, Change(revoke_cards=[card]), f"Card {card} is revoked.")


@blueprint.post("/people/<id>/forget-duress")
def forget_duress(id: str) -> Page:
    from enroll_tool.admin import enrolling  # training is slow to import

    user = enrolling.forget_duress(site(), user_with(id).name)
    console.tell(f"Erased {user.name}'s duress password. Doors forget it at the next push.")
    return go("people.show", id=id)


@blueprint.post("/people/<id>/export")
def export(id: str) -> Page:
    from enroll_tool.admin import privacy  # OpenCV is slow to import

    for missing in privacy.export(site(), user_with(id), file := io.BytesIO()):
        console.tell(f"The export lacks {missing}.", "bad")
    return download(file, f"lipgate-person-{id}.zip", "application/zip")


@blueprint.post("/people/several")
def several() -> Page:
    """Suspend, resume or put in a group those who are ticked, or ask before removing them."""
    users, action = _ticked(), forms.text("action")
    if action == "remove":
        return render_template("people_remove.html", users=users)
    whom = users[0].name if len(users) == 1 else counted(len(users), "person", "people")
    if action == "join":
        group = site().group(forms.text("group")).name
        change, done = Change(join=[group]), f"Put {whom} in {group}."
    elif action in ("suspend", "resume"):
        change = Change(suspended=action == "suspend")
        done = f"{'Suspended' if change.suspended else 'Resumed'} {whom}."
    else:
        raise SiteError("choose what to do with them")
    tell_outcome(done, _changed([user.id for user in users], change))
    return go("people.index") if forms.text("instead") else go_back()


@blueprint.post("/people/remove")
def remove() -> Page:
    outcome = people.remove(site(), [user.id for user in _ticked()])
    first, count = outcome.users[0], len(outcome.users)
    done = f"Removed {first.name}, whom the log now shows as {first.id}."
    tell_outcome(done if count == 1 else f"Removed {count:,} people.", outcome)
    return go("people.index")


def standing(user: User) -> tuple[str, str]:
    """A word or two, and their tone."""
    if _suspended(user):
        return "Suspended", "bad"
    if not user.has_way_in:
        return "Not enrolled", ""
    if user.rules.valid_until and user.rules.valid_until.end <= admission.local_now(site()):
        return "Expired", ""
    if user.usage.often_refused:
        return "Often refused", "warn"
    return ("Needs attention", "warn") if any(concerns.of(user)) else ("Active", "good")


def _suspended(user: User) -> bool:
    return user.rules.suspended or any(user.id in d.suspended for d in site().index.doors.values())


def _matches(user: User, words: list[str]) -> bool:
    if not words:
        return True
    cards = (*user.credentials.cards, user.card or "")
    about = " ".join((names.folded(user.name), *map(str, cards)))
    return words == [user.id] or all(word in about for word in words)


def _entry() -> dict[str, Any]:
    given: dict[str, Any] = {}
    if forms.changed("method"):
        given["method"] = forms.parsed("method", EntryMethod, "a way in") or EntryMethod.LIPS
    if forms.text("code") and forms.text("method") == EntryMethod.CARD_AND_CODE:
        given["code"] = CodeHash.of(forms.text("code"))
    return given


def _ticked() -> list[User]:
    if not (ids := dict.fromkeys(request.form.getlist("id"))):
        raise SiteError("tick at least one person first")
    return [user_with(id) for id in ids]


def _changed(ids: list[str], change: Change, erase: bool = False) -> people.ChangeResult:
    return people.change(site(), [user_with(id).name for id in ids], change, erase)


def _change(id: str, change: Change, done: str = "Saved.", erase: bool = False) -> Page:
    if change.given():
        tell_outcome(done, _changed([id], change, erase))
    else:
        console.tell("Nothing was changed.", "note")
    return go("people.show", id=id)

"""Unlocking, locking, and making a site where there is none."""

from flask import Blueprint, jsonify, render_template, request

from enroll_tool.admin import upkeep
from enroll_tool.console.web import Page, console, go, needs_no_site, polled
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.site.vault import holds_site

blueprint = Blueprint("lock", __name__)


@blueprint.get("/unlock")
@needs_no_site
def show() -> Page:
    if not console.locked:
        return go("home.show")
    page = "unlock.html" if holds_site(console.folder) else "welcome.html"
    return render_template(page, shortest=upkeep.MIN_TYPED_PASSPHRASE)


@blueprint.post("/unlock")
@needs_no_site
def unlock() -> Page:
    console.unlock(open_with(request.form.get("passphrase", "")))
    return go("home.show")


@blueprint.post("/create")
@needs_no_site
def create() -> Page:
    if holds_site(console.folder):
        raise SiteError(f"there is a site in {console.folder} already")
    site = upkeep.new_site(console.folder, new_passphrase())
    site.save()
    console.unlock(site)
    console.tell(f"Your site is ready, in the time zone {site.index.time_zone}.")
    return go("home.show")


@blueprint.post("/lock")
@needs_no_site
def lock() -> Page:
    console.lock()
    return go("lock.show")


@blueprint.get("/pulse")
@needs_no_site
@polled
def pulse() -> Page:
    if request.args.get("active"):
        console.touch()
    return jsonify(locked=console.locked, working=bool(console.working), progress=console.progress)


def open_with(passphrase: str) -> Site:
    with console.unlocking:
        return Site.open(console.folder, passphrase)


def new_passphrase() -> str:
    typed, shortest = request.form.get("passphrase", ""), upkeep.MIN_TYPED_PASSPHRASE
    if len(typed) < shortest:
        raise SiteError(f"the passphrase guards every door: use at least {shortest} characters")
    if typed != request.form.get("again"):
        raise SiteError("the two passphrases differ")
    return typed

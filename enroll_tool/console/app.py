"""The Flask application: its guard, its lock, its pages, and what becomes of an error."""

import mimetypes
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from device.errors import LipgateError
from enroll_tool.admin import text_files
from enroll_tool.console import forms, wording
from enroll_tool.console.guard import Guard
from enroll_tool.console.pages import (
    calendar,
    doors,
    enrol,
    groups,
    home,
    importing,
    lock,
    log,
    people,
    upkeep,
)
from enroll_tool.console.state import Console
from enroll_tool.console.web import console, go, go_back, previous_page, view_is

MAX_REQUEST_BYTES = 4 * 2**20
_PAGES = lock, home, enrol, people, importing, groups, calendar, doors, log, upkeep


def create_app(state: Console, guard: Guard) -> Flask:
    app = Flask(__package__, static_url_path=f"{guard.prefix}/static")
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        SEND_FILE_MAX_AGE_DEFAULT=86_400,  # the prefix is new at each start
    )
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text
    app.extensions["console"] = state
    guard.install(app)
    app.before_request(_open_site)
    app.teardown_request(_finish)
    for page in _PAGES:
        app.register_blueprint(page.blueprint, url_prefix=guard.prefix)
    app.register_error_handler(LipgateError, _refused)
    app.register_error_handler(OSError, _refused)
    app.register_error_handler(HTTPException, _failed)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(console=state, shown=forms.Shown, MAX_UPLOAD=text_files.MAX_BYTES)
    app.context_processor(lambda: {"site": g.get("site")})
    return app


def _open_site() -> ResponseReturnValue | None:
    if request.endpoint == "static":
        return None
    polled = view_is("polled")
    if polled:
        console.lock_if_idle()
    else:
        console.touch()
    if polled and view_is("needs_no_site"):
        return None
    g.site = console.snapshot()
    if g.site is None and not view_is("needs_no_site"):
        if polled:
            return _json_error("the console is locked", HTTPStatus.LOCKED)
        if request.method == "POST":
            console.why_locked = "It was locked, so that was not done. Unlock it, and do it again."
        return go("lock.show")
    if request.method == "POST" and not polled:
        console.progress = None
        console.working.add(g.setdefault("work", object()))
    return None


def _finish(_: Any) -> None:
    console.working.discard(g.get("work"))


def _refused(error: Exception) -> ResponseReturnValue:
    """A form goes back to its page, with what was typed."""
    if view_is("polled"):
        return _json_error(str(error), HTTPStatus.BAD_REQUEST)
    if request.method != "POST":
        return _problem_page("That cannot be shown", str(error), HTTPStatus.BAD_REQUEST)
    console.tell(str(error), "bad")
    console.refused_form = previous_page(), forms.without_secrets(request.form)
    return go_back()


def _failed(error: HTTPException) -> ResponseReturnValue:
    status, why = HTTPStatus(error.code or 500), error.description or ""
    if isinstance(error, RequestEntityTooLarge):
        why = f"That is too large. A file may have {text_files.MAX_BYTES >> 20} MiB."
    elif status is HTTPStatus.INTERNAL_SERVER_ERROR:
        why = "That is a fault in Lipgate. The terminal that runs the console has the details."
    return _json_error(why, status) if view_is("polled") else _problem_page(error.name, why, status)


def _json_error(why: str, status: HTTPStatus) -> tuple[Response, int]:
    return jsonify(error=wording.sentence(why)), status


def _problem_page(title: str, why: str, status: HTTPStatus) -> tuple[str, int]:
    return render_template("problem.html", title=title.capitalize(), why=why), status

"""What every page needs: the console, this request's snapshot of the site, and a way back."""

from collections.abc import Callable
from http import HTTPStatus
from typing import IO, Any, TypeVar, cast
from urllib.parse import urlsplit

from flask import abort, current_app, g, redirect, request, send_file, url_for
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from enroll_tool.admin import text_files
from enroll_tool.console.state import Console
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site

View = TypeVar("View", bound=Callable[..., Any])
Page = str | Response

console = cast(Console, LocalProxy(lambda: current_app.extensions["console"]))


def site() -> Site:
    return g.site


def needs_no_site(view: View) -> View:
    """Every other view is reached only while the console is unlocked."""
    view.needs_no_site = True  # type: ignore[attr-defined]
    return view


def polled(view: View) -> View:
    """A script calls it, and takes JSON. That is no sign that anyone is at the keyboard."""
    view.polled = True  # type: ignore[attr-defined]
    return view


def view_is(mark: str) -> bool:
    return hasattr(current_app.view_functions.get(request.endpoint or ""), mark)


def go(endpoint: str, **values: Any) -> Response:
    return redirect(url_for(endpoint, **values), HTTPStatus.SEE_OTHER)


def previous_page() -> str:
    """The path of the console's page that sent this request, or else Home's."""
    home, sender = url_for("home.show"), urlsplit(request.referrer or "")
    if not sender.path.startswith(home):
        return home
    return f"{sender.path}?{sender.query}" if sender.query else sender.path


def go_back() -> Response:
    return redirect(previous_page(), HTTPStatus.SEE_OTHER)


def user_with(id: str) -> User:
    return site().users.get(id) or abort(HTTPStatus.NOT_FOUND, "That person is not on the site.")


def door_with(id: str) -> PairedDoor:
    door = next((each for each in site().doors if each.key.id == id), None)
    return door or abort(HTTPStatus.NOT_FOUND, "That door is not on the site.")


def uploaded_text() -> bytes:
    """Just enough of a file that is too large for its reader to refuse it."""
    if not (file := request.files.get("file")):
        raise SiteError("choose a file first")
    return file.read(text_files.MAX_BYTES + 1)


def download(file: IO[bytes], name: str, mimetype: str) -> Response:
    file.seek(0)
    return send_file(file, mimetype, as_attachment=True, download_name=name)

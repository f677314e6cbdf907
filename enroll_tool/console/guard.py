"""Who may speak to the console, and what a browser may do with its answers.

The printed token is exchanged for a cookie. Browsers send a host's cookies to all of its ports, so
the cookie is tied to a random path, which no other server on this computer knows.
"""

import hmac
import secrets
from http import HTTPStatus

from flask import Flask, Response, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

HOST = "127.0.0.1"
COOKIE = "lipgate"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin would be "null"
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    def __init__(self, port: int) -> None:
        self.port = port
        self.prefix = f"/{secrets.token_hex(8)}"
        """Of every page's path."""
        self._token, self._cookie = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._tickets: list[str] = []

    @property
    def address(self) -> str:
        return self._address(self._token)

    def address_for_one_use(self) -> str:
        """For starting a browser, whose command line other accounts can read."""
        self._tickets.append(ticket := secrets.token_urlsafe(32))
        return self._address(ticket)

    def install(self, app: Flask) -> None:
        """Before any other hook."""
        app.before_request(self._check)
        app.after_request(_harden)

    def _address(self, token: str) -> str:
        return f"http://{HOST}:{self.port}/?token={token}"

    def _check(self) -> AnyResponse | None:
        host = request.headers.get("Host", "")
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}"):
            return _refusal(HTTPStatus.FORBIDDEN, "That is not this console's address.")
        reading = request.method in ("GET", "HEAD")
        own = f"http://{host}"
        if request.headers.get("Origin", own if reading else None) != own:
            return _refusal(HTTPStatus.FORBIDDEN, "That request came from another page.")
        if reading and request.path == "/" and self._redeem(request.args.get("token", "")):
            response = redirect(f"{self.prefix}/", HTTPStatus.SEE_OTHER)
            response.set_cookie(
                COOKIE, self._cookie, path=self.prefix, httponly=True, samesite="Strict"
            )
            return response
        if any(_same(each, self._cookie) for each in request.cookies.getlist(COOKIE)):
            return None
        return _refusal(HTTPStatus.UNAUTHORIZED, "This address lacks the console's token.")

    def _redeem(self, given: str) -> bool:
        tickets, self._tickets = self._tickets, [t for t in self._tickets if not _same(given, t)]
        return any(_same(given, each) for each in (self._token, *tickets))


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(status: HTTPStatus, why: str) -> Response:
    return Response(render_template("refused.html", why=why), status)


def _harden(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static" or response.status_code >= HTTPStatus.BAD_REQUEST:
        response.headers["Cache-Control"] = "no-store"
    return response

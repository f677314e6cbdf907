"""The token, Host and Origin, the content policy, the lock and the limits."""

import io
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from http.cookiejar import CookieJar
from pathlib import Path

import pytest

from enroll_tool.admin import upkeep
from enroll_tool.console import app
from tests.console.client import ORIGIN
from tests.usb.support import PASSPHRASE, snapshot

OPEN_WHILE_LOCKED = {"static", "enrol.invitation", "enrol.practise", "enrol.studio"}
OPEN_WHILE_LOCKED |= {"enrol.step", "enrol.why", "enrol.end"}

FILTERS = {"at", "since", "until", "page", "user", "door", "event", "text", "name"}


def routes(client):
    for rule in client.app.url_map.iter_rules():
        path = re.sub("<[^>]*>", "console.css", rule.rule)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield rule.endpoint, method, ORIGIN + path


def test_nothing_answers_without_the_token(client):
    stranger = client.app.test_client()
    others = [("", "GET", f"{ORIGIN}/{tail}") for tail in ("", "?token=", "?token=é", "people")]
    for _, method, address in [*routes(client), *others]:
        answer = stranger.open(address, method=method, headers={"Origin": ORIGIN})
        assert answer.status_code == 401, address
        assert client.guard.prefix not in answer.text


def test_the_token_becomes_a_cookie_that_other_ports_and_scripts_never_get(client):
    answer = client.app.test_client().get(client.guard.address)
    assert answer.location == f"{client.guard.prefix}/"
    for part in "HttpOnly", "SameSite=Strict", f"Path={client.guard.prefix}":
        assert part in answer.headers["Set-Cookie"].split("; ")


def test_the_address_on_the_browsers_command_line_works_once(client):
    address = client.guard.address_for_one_use()
    assert [client.app.test_client().get(address).status_code for _ in range(2)] == [303, 401]


@pytest.mark.parametrize("host", ["door.example:8000", "127.0.0.1:8001", "127.0.0.1", ""])
def test_another_host_name_is_refused_even_with_the_token(client, host):
    assert client.web.get(client.guard.address, headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:8001", "http://door.example"])
def test_no_post_is_taken_from_another_page(client, laptop, origin):
    before, headers = snapshot(laptop.folder), {"Origin": origin} if origin else {}
    for _, method, address in routes(client):
        if method == "POST":
            assert client.web.post(address, data={"name": "x"}, headers=headers).status_code == 403
    assert snapshot(laptop.folder) == before


def test_pages_have_a_strict_policy_and_are_never_cached(client):
    headers = client.get().headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "http" not in policy
    assert headers["Cache-Control"] == "no-store"


def test_no_file_of_the_console_names_an_outside_address():
    folder = Path(app.__file__).parent
    for path in *folder.glob("static/*"), *folder.glob("templates/*"):
        assert set(re.findall(r"\w+://[^\"' )]*", path.read_text("utf-8"))) <= {
            "http://www.w3.org/2000/svg"
        }


def test_while_locked_every_page_of_the_site_asks_for_the_passphrase(locked, laptop):
    laptop.add("Ada")
    for endpoint, method, address in routes(locked):
        if endpoint not in OPEN_WHILE_LOCKED and not endpoint.startswith("lock."):
            answer = locked.web.open(address, method=method, headers={"Origin": ORIGIN})
            assert answer.status_code == 423 or answer.location.endswith("/unlock"), address
    page = locked.page("people").press("Unlock", passphrase="not the passphrase")
    assert "Wrong passphrase" in page.text and "not the passphrase" not in page.source
    page.press("Unlock", passphrase=PASSPHRASE)
    assert "Ada" in locked.page("people").text


def test_it_locks_when_idle_and_polling_does_not_keep_it_open(client):
    for _ in range(3):
        client.now += 400
        assert not client.get("pulse", active=1).json["locked"]
    client.now += 400
    assert not client.get("pulse").json["locked"]
    client.now += 400
    assert client.get("pulse", active=1).json["locked"]
    assert "It locked itself" in client.page("people").text


def test_it_forgets_the_site_even_if_no_request_comes(client):
    client.now += 601
    client.console.tidy()
    assert client.console.locked


def test_a_form_that_is_sent_after_the_lock_changes_nothing_and_says_so(client, laptop):
    form = client.page("people/new")
    client.now += 601
    assert "so that was not done" in form.press("Add", name="Ada").text
    assert not laptop.site.users


def test_a_passphrase_changed_by_a_command_locks_the_console(client, laptop):
    upkeep.change_passphrase(laptop.site, "another long passphrase")
    page = client.page()
    assert "could not be read any more" in page.text
    assert "Get started" in page.press("Unlock", passphrase="another long passphrase").text


def test_a_new_site_needs_a_long_passphrase_typed_twice(locked, laptop):
    page = locked.page()
    assert "at least 12" in page.press("Create the site", passphrase="short", again="short").text
    assert "differ" in page.press("Create the site", passphrase=PASSPHRASE, again="x").text
    assert not laptop.folder.exists()
    laptop.add("Ada")
    typed = {"passphrase": "x" * 12, "again": "x" * 12}
    assert "already" in page.press("Create the site", **typed).text
    assert locked.console.locked


@pytest.mark.parametrize(("mebibytes", "said"), [(3, "limit of 2 MiB"), (5, "too large")])
def test_uploads_have_a_limit(client, mebibytes, said):
    file = io.BytesIO(b"name\n" * (mebibytes * 2**20 // 5)), "people.csv"
    assert said in client.page("people/import").press("Preview", file=file).text


@pytest.mark.parametrize("junk", ["", "\0<i>'\"%s", "9" * 5000, "-1", "nan", "9999-12-31"])
def test_no_form_or_filter_breaks_on_junk(client, laptop, junk):
    """The test client raises whatever would have been a server error."""
    (user,) = laptop.add("Ada")
    pages = (Path(app.__file__).parent / "pages").glob("*.py")
    words = {w for path in pages for w in re.findall(r'"([a-z_]+)"', path.read_text("utf-8"))}
    words |= {"schedule", "valid_from", "valid_until", "doors", "groups"}
    words -= {"drawn", "person", "camera", "reader"}
    for endpoint, method, address in routes(client):
        if endpoint.startswith(("lock.", "enrol.practise")):
            continue
        filled = dict.fromkeys(words, junk) | {"how": "key"}
        address = address.replace("console.css", user.id)
        for given in filled, *({word: junk} for word in FILTERS if method == "GET"):
            where = {"query_string" if method == "GET" else "data": given}
            answer = client.web.open(address, method=method, headers={"Origin": ORIGIN}, **where)
            assert answer.status_code < 500
            answer.close()


def test_a_port_that_is_taken_is_named(laptop):
    laptop.env["LIPGATE_PASSPHRASE"] = None
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot use port {port}" in laptop("console", "--port", port, status=2)


def test_the_command_prints_an_address_on_loopback_and_stops_at_ctrl_c(tmp_path):
    given = {"LIPGATE_PASSPHRASE": PASSPHRASE, "LIPGATE_SITE": str(tmp_path / "site")}
    command = [sys.executable, "-m", "enroll_tool", "console", "--no-browser"]
    with subprocess.Popen(
        command,
        env=os.environ | given,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down its own ignoring of Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            address = run.stdout.readline().split()[-1]
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", address)
            cookies = urllib.request.HTTPCookieProcessor(CookieJar())
            web = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
            with pytest.raises(urllib.error.HTTPError, match="401"):
                web.open(address.partition("?")[0])
            assert "Get started" in web.open(address).read().decode()
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 0
    assert not (tmp_path / "site").exists()

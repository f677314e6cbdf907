"""The console through Flask's test client, filling in forms as a browser would."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

from werkzeug.datastructures import MultiDict

from enroll_tool.console.app import create_app
from enroll_tool.console.guard import Guard
from enroll_tool.console.state import Console

ORIGIN = "http://127.0.0.1:8000"


class Page(HTMLParser):
    def __init__(self, client, response):
        super().__init__()
        self.client, self.status, self.source = client, response.status_code, response.text
        self.url, self.tags, self._buttons = response.request.url, set(), []
        self._form = self._button = self._select = None
        self.feed(self.source)
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", "", self.source)).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        if tag == "form":
            self._form = given | {"fields": MultiDict()}
        elif tag == "button" and self._form:
            self._buttons.append(button := given | {"label": "", "form": self._form})
            self._button = button
        elif tag == "input" and "name" in given:
            if given.get("type") not in ("radio", "checkbox") or "checked" in given:
                self._form["fields"].add(given["name"], given.get("value", ""))
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self._form["fields"]):
            self._form["fields"][self._select] = given["value"]

    def handle_data(self, data):
        if self._button:
            self._button["label"] += data

    def handle_endtag(self, tag):
        self._button = None if tag == "button" else self._button
        self._form = None if tag == "form" else self._form

    def fields(self, label):
        return self._find(label)["form"]["fields"]

    def send(self, label, **typed):
        """Press the first button with this label, once these fields are typed into its form."""
        button = self._find(label)
        fields = button["form"]["fields"].copy()
        if "name" in button:
            fields[button["name"]] = button["value"]
        for name, value in typed.items():
            fields.setlist(name, value if isinstance(value, list) else [value])
        target = urljoin(self.url, button.get("formaction") or button["form"].get("action", ""))
        headers = {"Origin": ORIGIN, "Referer": self.url}
        return self.client.web.post(target, data=fields, headers=headers, follow_redirects=True)

    def press(self, label, **typed):
        return Page(self.client, self.send(label, **typed))

    def _find(self, label):
        found = [button for button in self._buttons if button["label"].strip() == label]
        assert found, f"no button {label!r} in: {self.text}"
        return found[0]


class Client:
    def __init__(self, folder):
        self.now = 0.0
        self.console, self.guard = Console(folder, clock=lambda: self.now), Guard(8000)
        self.app = create_app(self.console, self.guard)
        self.app.testing = True
        self.web = self.app.test_client()
        self.home = f"{ORIGIN}{self.guard.prefix}/"
        self.web.get(self.guard.address)

    def get(self, path="", **query):
        return self.web.get(self.home + path, query_string=query or None, follow_redirects=True)

    def page(self, path="", **query):
        return Page(self, self.get(path, **query))

    def post(self, path, **arguments):
        return self.web.post(urljoin(self.home, path), headers={"Origin": ORIGIN}, **arguments)

"""Times, numbers and the log's terms in plain words, as filters for the templates."""

import re
import time
from datetime import date, datetime

from flask import g
from markupsafe import Markup, escape

from device.access.roster import zone_named

EVENTS = {
    "grant": "Admitted",
    "deny": "Refused",
    "no-attempt": "No attempt",
    "duress": "Duress",
    "unlock": "Unlocked",
    "lock": "Locked",
    "lockout": "Made to wait",
    "suspend": "Suspended",
    "exit": "Exit button",
    "handle": "Handle or key",
    "open": "Opened",
    "close": "Closed",
    "held": "Left open",
    "forced": "Forced open",
    "tamper": "Case opened",
    "tamper-cleared": "Case closed",
    "hold": "Held unlocked",
    "start": "Started",
    "stop": "Stopped",
    "clock": "Clock set",
    "roster": "Roster received",
    "pair": "Paired",
    "refuse": "Request refused",
    "record": "Recording",
    "erase": "Erased",
    "admin": "Administrator",
}
_TONES = {
    "grant": "good",
    **dict.fromkeys(("deny", "no-attempt", "lockout", "suspend", "refuse"), "warn"),
    **dict.fromkeys(("duress", "held", "forced", "tamper", "fault", "lockdown"), "bad"),
}
_SPANS = ("day", 86_400), ("hour", 3600), ("minute", 60)


def sentence(text: str) -> str:
    """Errors are written to follow "Error: ". One that starts with a name keeps its case."""
    site, first = g.get("site"), re.split("[ :']", text, maxsplit=1)[0]
    if not (site and first in site.index.doors):
        text = text[:1].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else f"{text}."


def prose(text: str) -> Markup:
    """A sentence, with any `command` in it set as code."""
    parts = sentence(text).split("`")
    if len(parts) % 2 == 0:
        return escape(sentence(text))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def ago(seconds: float | None) -> str:
    if seconds is None:
        return "never"
    elapsed = time.time() - seconds
    for unit, length in _SPANS:
        if elapsed >= length:
            return f"{counted(int(elapsed // length), unit)} ago"
    return "just now"


def day(when: date) -> str:
    return f"{when:%a} {when.day} {when:%b %Y}"


def local(when: float | str) -> str:
    """From Unix seconds, or a time as the log gives it."""
    if isinstance(when, str):
        moment = datetime.fromisoformat(when)
        return f"{moment.day} {moment:%b %Y, %H:%M:%S}"
    moment = datetime.fromtimestamp(when, zone_named(g.site.index.time_zone))
    return f"{moment.day} {moment:%b %Y, %H:%M}"


def event(kind: str) -> str:
    return EVENTS.get(kind) or kind.replace("-", " ").capitalize()


def tone(kind: str) -> str:
    return _TONES.get(kind, "")


def initials(name: str) -> str:
    words = name.split()
    return (words[0][0] + (words[-1][0] if len(words) > 1 else "")).upper()


FILTERS = {
    each.__name__: each
    for each in (sentence, prose, counted, ago, day, local, event, tone, initials)
}

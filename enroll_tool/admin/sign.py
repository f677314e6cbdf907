"""The one-page sign for a door: where to stand, what the signals mean, and the notices."""

from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from itertools import groupby
from string import Template

from device.access.roster import DoorMode, DoorRules, Retention
from device.access.signals import Signal
from device.errors import LipgateError

MAX_TEXT = 80  # letters in a field, past which the sign would need a second page

_MEANINGS = {
    Signal.CARD: "Show your card",
    Signal.CLOSER: "Come closer, and look at the camera",
    Signal.READY: "Mouth your password now",
    Signal.GRANTED: "Come in",
    Signal.DENIED: "Not this time: try again",
    Signal.WAIT: "Too many tries: please wait",
}


class SignError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Sign:
    door: str | None = None
    operator: str | None = None
    """Who answers for the data. Left out, it is a line to write on, as `contact` is."""
    contact: str | None = None
    rules: DoorRules = field(default_factory=DoorRules)
    retention: Retention | None = None
    """None if the site was not asked."""

    def __post_init__(self) -> None:
        for text in self.door, self.operator, self.contact:
            if text and len(text) > MAX_TEXT:
                raise SignError(f"a line of the sign takes {MAX_TEXT} letters, not {len(text):,}")


def render(sign: Sign) -> str:
    """A page of HTML that loads nothing, for A4 or Letter."""
    sometimes = sign.rules.mode_hours is not None
    cards = sometimes or sign.rules.mode is DoorMode.CARD_AND_LIPS
    card_step = "Show your card to the reader" + (", if the door asks." if sometimes else ".")
    signals = [signal for signal in _MEANINGS if cards or signal is not Signal.CARD]
    return Template((files(__package__) / "sign.html").read_text("utf-8")).substitute(
        door=escape(sign.door or ""),
        card_step=f"<li>{card_step}</li>" if cards else "",
        signals="\n".join(_row(signal) for signal in signals),
        retention=_retention(sign.retention),
        operator=_field(sign.operator),
        contact=_field(sign.contact),
    )


def _row(signal: Signal) -> str:
    once, _, repeated = signal.sound.partition("|")
    rhythm = once.strip(".") or repeated.strip(".")
    runs = [(beat, len(list(run))) for beat, run in groupby(rhythm)]
    bars = "".join(
        f'<i class="{"on" if beat == "#" else "off"}" style="width:{4 * length}mm"></i>'
        for beat, length in runs
    )
    words = ", ".join("short" if length == 1 else "long" for beat, length in runs if beat == "#")
    return f"<tr><td>{bars}</td><td>{words}</td><th>{_MEANINGS[signal]}</th></tr>"


def _retention(retention: Retention | None) -> str:
    sentences = ["A profile is erased when its owner is removed."]
    if retention and retention.profile_days:
        sentences = [f"{sentences[0][:-1]}, or after {retention.profile_days:,} days unused."]
    if retention and retention.event_days:
        sentences.append(f"The log is kept for {retention.event_days:,} days.")
    return " ".join(sentences)


def _field(text: str | None) -> str:
    return f"<b>{escape(text)}</b>" if text else '<span class="blank"></span>'

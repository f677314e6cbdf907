"""What passes between a page with a live picture and the console, several times a second."""

import base64
import math
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from flask import render_template

from device.link.door import Glimpse
from device.vision.phase import Phase
from enroll_tool import advice
from enroll_tool.admin import coaching, enrolling
from enroll_tool.admin.live_enrolment import LiveEnrolment, Stage
from enroll_tool.admin.practice_door import Picture, PictureError

MAX_PICTURES = 30  # in one report
Command = Literal["start", "pause", "undo", "keep", "keep-anyway", "forgive"]
_CUES = {
    Phase.EMPTY: "Look at the camera",
    Phase.SETTLING: "Hold still, lips closed",
    Phase.READY: "Go",
    Phase.SPEAKING: "Reading your lips…",
}


@dataclass(frozen=True, slots=True)
class Report:
    stream: float = 0.0
    pictures: tuple[Picture, ...] = ()
    command: Command | None = None
    hidden: bool = False
    """Nobody can see the page, so it needs no door's camera."""
    revision: str = ""
    """Of the panel that the page shows."""


def read_report(content: bytes) -> Report:
    try:
        report = msgspec.json.decode(content, type=Report)
    except msgspec.DecodeError as error:
        raise PictureError(f"the page's report cannot be read: {error}") from None
    if len(report.pictures) > MAX_PICTURES:
        raise PictureError(f"a report has at most {MAX_PICTURES} pictures")
    return report


def obey(live: LiveEnrolment, command: Command) -> None:
    {
        "start": live.start,
        "pause": live.pause,
        "undo": live.undo,
        "keep": live.keep,
        "keep-anyway": lambda: live.keep(another_person=True),
        "forgive": live.forgive,
    }[command]()


def revision(live: LiveEnrolment) -> str:
    """It changes whenever the panel beside the picture does."""
    waiting = bool(live.door and live.stage is Stage.TRIAL and live.door.wait)
    shown = live.stage, live.draft.next_prompt(), live.recorder.remark, live.attempt, waiting
    return f"{hash((shown, live.failure, live.doubt, len(live.notes))):x}"


def scene_of(glimpse: Glimpse) -> dict[str, Any]:
    """What is drawn over and under the picture."""
    problem = glimpse.problem if glimpse.phase is Phase.UNFIT else None
    return {
        "phase": glimpse.phase,
        "cue": problem and f"{advice.cause(problem).capitalize()}. {advice.remedy(problem)}",
        "face": glimpse.face,
        "gauges": coaching.gauges(glimpse),
        "picture": glimpse.picture and base64.b64encode(glimpse.picture).decode(),
    }


def of_enrolment(live: LiveEnrolment, id: str, known_revision: str) -> dict[str, Any]:
    with live.mutex:
        stage, door = live.stage, live.door
        watching = stage in (Stage.PAUSED, Stage.RECORDING) or (stage is Stage.TRIAL and bool(door))
        scene = scene_of(live.glimpse if watching else Glimpse(Phase.EMPTY))
        scene |= {"stage": stage, "watching": watching, "revision": revision(live)}
        if stage is Stage.RECORDING and live.recorder.countdown:
            scene |= {"countdown": live.recorder.countdown, "phase": Phase.SETTLING}
        elif stage is Stage.RECORDING and live.recorder.early:
            scene |= {"cue": scene["cue"] or _CUES[Phase.SETTLING], "phase": Phase.SETTLING}
        elif stage is Stage.PAUSED and scene["phase"] not in (Phase.EMPTY, Phase.UNFIT):
            scene["phase"] = Phase.SETTLING
        elif watching:
            scene["cue"] = scene["cue"] or _CUES.get(live.glimpse.phase)
        if door:
            signals = door.take_signals()
            if stage is Stage.TRIAL:
                wait = None if math.isinf(door.wait) else math.ceil(door.wait)
                scene["door"] = {"unlocked": door.unlocked, "signals": signals, "wait": wait}
                if door.unlocked:
                    scene |= {"cue": "Come in", "phase": Phase.READY}
                elif door.dozing:
                    scene["cue"] = "It ignores a face that stays still. Move your lips to wake it."
        if scene["revision"] != known_revision:
            prompt = live.draft.next_prompt()
            scene["panel"] = render_template(
                "studio_panel.html",
                live=live,
                id=id,
                prompt=prompt,
                hint=prompt and coaching.hint(prompt),
                wanted={"take": enrolling.LIVE_TAKES, "decoy": enrolling.LIVE_DECOYS},
            )
    return scene

"""`lipgate demo`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from device.access.events import Kind
from device.access.roster import Member, Roster
from device.vision.frame import Frame
from device.vision.utterance import Utterance
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record
from enroll_tool.simulation import Simulation
from enroll_tool.training.enrolment import enrol

OWNER, STRANGER = PEOPLE[:2]
PASSWORD, WRONG_PASSWORD = "open sesame", "let me in now"
DECOYS = ("good morning", "who is there", "five blue cats")
TAKES = 5

INTRODUCTION = """\
These faces are drawn. They go through the real face models, training and door loop, with a mock
camera and relay. That shows how Lipgate works, and says nothing about its accuracy on people.
"""
YOUR_TURN = """
To try your own face, open the practice door in your browser. It keeps nothing:
  lipgate console
To enrol for a real door, record through a webcam:
  lipgate enroll me --webcam
Or film five takes of a password, and a few of other phrases, into two folders:
  lipgate enroll me --takes takes --decoys decoys
  lipgate verify attempt.mp4
  lipgate simulate attempt.mp4"""


@dataclass(frozen=True)
class Visitor:
    name: str
    description: str
    frames: Iterable[Frame]
    welcome: bool = False
    screen: bool = False


def visitors() -> Iterator[Visitor]:
    yield Visitor("owner", f'The owner mouths "{PASSWORD}"', perform(OWNER, PASSWORD, TAKES), True)
    yield Visitor("wrong", f'The owner mouths "{WRONG_PASSWORD}"', perform(OWNER, WRONG_PASSWORD))
    yield Visitor("stranger", f'A stranger mouths "{PASSWORD}"', perform(STRANGER, PASSWORD))
    yield Visitor("photo", "A photo of the owner is waved", photo(OWNER))
    replayed = perform(OWNER, PASSWORD, TAKES)
    yield Visitor("replay", "A screen replays the owner's visit", replayed, screen=True)


@click.command()
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the drawn clips in this new folder, to watch or to enrol from.",
)
def command(save: Path | None) -> None:
    """Enrol a drawn face, and send five visitors to a simulated door.

    The exit status is 1 if the door lets the wrong one in, or keeps the owner out.
    """
    if save:
        save.mkdir(parents=True)
    click.echo(INTRODUCTION)
    models = ensure_models()

    def kept(name: str, frames: Iterable[Frame]) -> list[Frame]:
        frames = list(frames)
        if save:
            path = save / f"{name}.mp4"
            path.parent.mkdir(exist_ok=True)
            write_clip(path, frames)
        return frames

    def film(role: str, phrases: Iterable[str]) -> dict[str, Utterance]:
        clips = {f"{role}/{n + 1}": perform(OWNER, phrase, n) for n, phrase in enumerate(phrases)}
        found = {name: record(kept(name, clip), models).take for name, clip in clips.items()}
        return {name: take for name, take in found.items() if take}

    click.echo(
        f'Enrolling the owner from {TAKES} takes of "{PASSWORD}" and {len(DECOYS)} decoys...'
    )
    enrolment = enrol(film("takes", [PASSWORD] * TAKES), film("decoys", DECOYS))
    click.echo(f"Password strength: {enrolment.strength}.")
    owner = Member("owner", "owner", enrolment.profile.to_bytes())
    door = Simulation(Roster(members=(owner,)), models, seed=0)

    as_expected = True
    for visitor in visitors():
        click.echo(f"\n{visitor.description}:")
        frames = kept(f"visitors/{visitor.name}", visitor.frames)
        as_expected &= _receive(door, visitor, frames) == visitor.welcome
    click.echo(YOUR_TURN)
    if not as_expected:
        click.echo("The door did not do as it should have.", err=True)
        sys.exit(1)


def _receive(door: Simulation, visitor: Visitor, frames: Iterable[Frame]) -> bool:
    """Play the visit, tell what the door did, and return whether it unlocked."""
    door.events.clear()
    problem = door.visit(visitor.name, frames, visitor.screen)
    times = {happening.event.kind: happening.t for happening in door.events}
    if Kind.UNLOCK in times:
        seconds = times[Kind.LOCK] - times[Kind.UNLOCK]
        word, colour, why = (
            "ADMITTED",
            "green",
            f"the relay opened, and relocked after {seconds:.0f} s",
        )
    else:
        reasons = (happening.event.reason for happening in door.events)
        word, colour, why = "REFUSED", "red", next(filter(None, reasons), problem)
    click.echo(f"  {click.style(word, colour, bold=True)}: {why}")
    return Kind.UNLOCK in times

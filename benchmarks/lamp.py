"""Measure the lamp challenge on real faces under the light model, for docs/lamp.md.

FOLDER holds the corpora. The constants were chosen on DEVELOPMENT; the tables are of the others.
"""

import itertools
import statistics
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from device.liveness.response import Liveness
from device.liveness.settings import LampSettings
from device.matching.matcher import Matcher
from device.matching.verdict import Verdict
from device.recognition.reader import Judge, Reader
from device.recognition.reading import Reading
from device.sim.clips import read_clip
from device.sim.light_model import SOFTWARE_PWM_JITTER, LightModel
from device.sim.visit import visit
from device.vision.face_network import load_face_network
from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance
from enroll_tool.evaluation.manifest import Clip, read_manifest
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record_clip
from enroll_tool.training.enrolment import enrol

DEVELOPMENT = {"s1", "s2", "s30"}
OUTCOMES = "Passed", "Called a screen", "Lamp fault", "No attempt"
NIGHT = 30  # the lamp at full, over the ambient light
LEVEL_BAND = 40


@dataclass(frozen=True)
class Scene:
    screen: bool = False
    strength: float | None = None
    replay: bool = False
    flicker: float | None = None
    jitter: float = 0
    levels: tuple[float, float] = 40, 200
    """The range from which the face's grey level is drawn."""
    fps: float | None = None
    dropped: float = 0
    """The share of frames that the camera takes and the door is too slow for."""
    rounds: int = 1


LIVE, SCREEN = Scene(rounds=4), Scene(screen=True, rounds=3)
SCENES = {
    "live face": LIVE,
    "live face, 15 fps": Scene(fps=15),
    "live face, 10% of frames dropped": Scene(dropped=0.1),
    "live face, mains flicker of 20%": Scene(flicker=0.2),
    "live face, night": Scene(strength=NIGHT, levels=(40, 170)),
    "live face, night, software PWM": Scene(
        strength=NIGHT, jitter=SOFTWARE_PWM_JITTER, levels=(40, 170)
    ),
    "live face, lamp 1.5%": Scene(strength=0.015),
    "screen": SCREEN,
    "screen, earlier pattern": Scene(screen=True, replay=True, rounds=3),
    "screen, earlier pattern, no glare": Scene(screen=True, replay=True, strength=0),
}


@dataclass
class Witness:
    """A matcher and what it was asked. With none it grants all, so the lamp is the only gate."""

    matcher: Judge | None
    heard: list[Utterance] = field(default_factory=list)

    def judge(self, utterance: Utterance) -> Verdict:
        self.heard.append(utterance)
        return self.matcher.judge(utterance) if self.matcher else Verdict("anyone", 0, "anyone")

    def prepare(self, pictures: Sequence[FacePicture]) -> None:
        pass


@dataclass(frozen=True)
class Visit:
    outcome: str
    latency: float | None
    """Seconds from the last lip movement to a grant."""
    camera: str
    level: float


class Footage:
    def __init__(self, path: Path) -> None:
        self.name, self.frames = path.name, list(read_clip(path))
        face = FaceTracker(ensure_models()).update(self.frames[0])
        self.level = face.brightness if face else 128


def play(footage: Footage, scene: Scene | None, seed: int, matcher: Judge | None = None) -> Visit:
    """One visit to a new door, which has no lamp if there is no `scene`."""
    witness, rng = Witness(matcher), np.random.default_rng([seed, 1])
    lamp, scene = scene and LampSettings(), scene or Scene()
    reader = Reader(ensure_models(), witness, lamp, seed, jittery_lamp=scene.jitter > 0)
    level = rng.uniform(*scene.levels)
    light = LightModel(
        seed,
        scene.screen,
        strength=scene.strength,
        replay=scene.replay,
        flicker=scene.flicker,
        jitter=scene.jitter,
        levels=(footage.level, level),
    )
    reading, first = Reading(Phase.EMPTY), footage.frames[0].image
    nobody = np.zeros_like(first[:32, :32])
    if scene.strength == NIGHT:  # the lamp comes to glow, and the exposure settles on that
        for time in np.arange(-8, 0, 0.2).tolist():
            reading = reader.step(Frame(time, nobody))
            light.expose(Frame(time, first), reading.lamp)

    stream = visit(footage.frames, lambda: reading.phase is Phase.READY)
    verdicts = []
    for frame in thinned(stream, scene.fps) if scene.fps else stream:
        seen = light.expose(frame, reading.lamp) if lamp else frame
        if rng.random() >= scene.dropped:
            reading = reader.step(seen)
            verdicts.append(reading.verdict)
        if reading.verdict and reading.verdict.granted:
            return Visit("Passed", frame.time - witness.heard[-1].end, light.camera.kind, level)
    verdicts.append(reader.step(Frame(frame.time + 0.04, nobody)).verdict)
    reasons = {verdict.reason for verdict in verdicts if verdict}
    outcome = OUTCOMES[1 if Liveness.SCREEN in reasons else 2 if reasons else 3]
    return Visit(outcome, None, light.camera.kind, level)


def thinned(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    for index, group in itertools.groupby(frames, lambda frame: int(frame.time * fps)):
        yield Frame(index / fps, next(group).image)


def seed_for(*names: object) -> int:
    return zlib.crc32(repr(names).encode())


def row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def lamp_alone(scenes: list[tuple[str, Scene]], clips: list[Path]) -> dict[str, list[Visit]]:
    visits = defaultdict(list)
    for footage, (name, scene) in ((f, each) for f in map(Footage, clips) for each in scenes):
        for number in range(scene.rounds):
            visits[name].append(play(footage, scene, seed_for(name, footage.name, number)))
    return visits


def report(visits: dict[str, list[Visit]]) -> None:
    """Each scene, and then the plain live face and all the screens by camera and by grey level."""
    parts = defaultdict(list)
    for name, played in visits.items():
        if kind := "screens" if name.startswith("screen") else name * (name == "live face"):
            for each in played:
                low = int(each.level // LEVEL_BAND * LEVEL_BAND)
                parts[f"{kind}: {each.camera}"].append(each)
                parts[f"{kind}: level {low:3} to {low + LEVEL_BAND}"].append(each)
    row("Scene", "Visits", *OUTCOMES)
    row(*["---"] * 6)
    for name, played in [*visits.items(), *sorted(parts.items())]:
        tally = Counter(each.outcome for each in played)
        row(name, len(played), *(tally[outcome] for outcome in OUTCOMES))
    click.echo()


def whole_door(corpus: list[Clip]) -> None:
    """Every account on one site, and each owner's right password."""
    models = ensure_models()
    network = load_face_network(models)

    def takes(person: str, role: str) -> dict[str, Utterance]:
        own = [clip for clip in corpus if (clip.person, clip.role) == (person, role)]
        found = {clip.name: record_clip(clip.path, models).take for clip in own}
        return {name: take for name, take in found.items() if take}

    passwords = {clip.person: clip.phrase for clip in corpus if clip.role == "enrol"}
    profiles = {
        name: enrol(takes(name, "enrol"), takes(name, "decoy"), network=network).profile
        for name in passwords
    }
    matcher = Matcher(profiles, network)
    genuine = [c for c in corpus if c.role == "test" and passwords.get(c.person) == c.phrase]
    row("Door", "Visits", "Granted", "Median wait after the last lip movement")
    row(*["---"] * 4)
    for name, scene in (
        ("no lamp, clips as they are", None),
        ("live face", LIVE),
        ("screen", SCREEN),
    ):
        waits = [
            play(Footage(clip.path), scene, seed_for(name, clip.name), matcher).latency
            for clip in genuine
        ]
        granted = [wait for wait in waits if wait is not None]
        row(
            name, len(waits), len(granted), f"{statistics.median(granted):.2f} s" if granted else ""
        )


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("folder", type=_FOLDER)
@click.option("--photographs", type=_FOLDER, help="A corpus of re-enacted photographs.")
@click.option("--part", type=click.Choice(["lamp", "door"]), help="Default: both.")
@click.option("--scenes", default="", help="Only those whose name holds this text.")
@click.option("--development", is_flag=True, help="Measure the development people instead.")
def main(
    folder: Path, photographs: Path | None, part: str | None, scenes: str, development: bool
) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    door = read_manifest(folder / "grid-door")
    people = {clip.path: clip.person for clip in door + read_manifest(folder / "grid-pin")}
    people |= {path: path.name.split("_")[0] for path in sorted(folder.glob("grid-raw/s*.mpg"))}
    clips = [path for path, person in people.items() if (person in DEVELOPMENT) == development]
    clips = clips[::12] if development else clips  # one person has most of them
    if part != "door":
        visits = lamp_alone([each for each in SCENES.items() if scenes in each[0]], clips)
        if photographs:
            played = [clip.path for clip in read_manifest(photographs)]
            visits |= lamp_alone([("screen, re-enacted photograph", Scene(screen=True))], played)
        report(visits)
    if part != "lamp":
        whole_door(door)


if __name__ == "__main__":
    main()

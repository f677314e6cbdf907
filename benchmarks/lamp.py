"""Measure the lamp challenge on real faces under the light model, and print docs/lamp.md's tables.

FOLDER holds the corpora. The constants were chosen on DEVELOPMENT; the tables are of the others.
"""

import itertools
import statistics
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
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
from device.recognition.reader import Judge, Reader, Reading
from device.sim.clips import read_clip
from device.sim.light_model import LightModel
from device.sim.visit import visit
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.utterance import Utterance
from enroll_tool.evaluation.manifest import Clip, read_manifest
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record_clip
from enroll_tool.training.enrolment import enrol

DEVELOPMENT = {"s1", "s2", "s30"}


@dataclass(frozen=True)
class Scene:
    screen: bool = False
    strength: float | None = None
    replay: bool = False
    fps: float | None = None
    dropped: float = 0
    """The share of frames that the camera takes and the door is too slow for."""
    rounds: int = 1

    def light(self, seed: int) -> LightModel:
        return LightModel(seed, self.screen, strength=self.strength, replay=self.replay)


SCENES = {
    "live face, lamp 3% to 30%": Scene(rounds=3),
    "live face, 15 fps": Scene(fps=15),
    "live face, 10% of frames dropped": Scene(dropped=0.1),
    "live face, dusk (lamp 500%)": Scene(strength=5),
    "screen": Scene(screen=True, rounds=3),
    "screen, earlier pattern": Scene(screen=True, replay=True, rounds=3),
    "screen, earlier pattern, no glare": Scene(screen=True, replay=True, strength=0),
    **{
        f"live face, lamp {strength:.1%}": Scene(strength=strength)
        for strength in (0.03, 0.015, 0.01, 0.006, 0.003)
    },
}


class Anyone:
    """A matcher that grants everything, which leaves the lamp as the only gate."""

    def judge(self, utterance: Utterance) -> Verdict:
        return Verdict("anyone", 0, "anyone")


@dataclass
class Witness:
    """A matcher, and what it was asked."""

    matcher: Judge
    heard: list[Utterance] = field(default_factory=list)

    def judge(self, utterance: Utterance) -> Verdict:
        self.heard.append(utterance)
        return self.matcher.judge(utterance)


@dataclass
class Visit:
    verdicts: list[Verdict]
    heard: list[Utterance]
    latency: float | None
    """Seconds from the last lip movement to a grant, which ends the visit."""
    lamp_ms: float
    """CPU time a frame in the lamp's code."""


def play(frames: Iterable[Frame], matcher: Judge, scene: Scene | None, seed: int) -> Visit:
    """One visit to a new door, which has no lamp if there is no `scene`."""
    witness = Witness(matcher)
    reader = Reader(ensure_models(), witness, scene and LampSettings(), seed)
    light, reading = scene and scene.light(seed), Reading(Phase.EMPTY)
    spent: list[float] = []
    if reader._lamp:
        reader._lamp.update = timed(reader._lamp.update, spent)
        reader._lamp.response = timed(reader._lamp.response, spent)

    stream = visit(frames, lambda: reading.phase is Phase.READY)
    if scene and scene.fps:
        stream = thinned(stream, scene.fps)
    verdicts, latency, count, chance = [], None, 0, np.random.default_rng([seed, 1])
    for frame in stream:
        seen = light.expose(frame, reading.lamp) if light else frame
        if scene and chance.random() < scene.dropped:
            continue
        reading = reader.step(seen)
        verdicts.append(reading.verdict)
        count += 1
        if reading.verdict and reading.verdict.granted:
            latency = frame.time - witness.heard[-1].end
            break
    verdicts.append(reader.step(Frame(frame.time + 0.04, np.zeros_like(frame.image))).verdict)
    return Visit(list(filter(None, verdicts)), witness.heard, latency, 1000 * sum(spent) / count)


def timed(function: Callable, spent: list[float]) -> Callable:
    def call(*arguments, **options):
        start = time.thread_time()
        result = function(*arguments, **options)
        spent.append(time.thread_time() - start)
        return result

    return call


def thinned(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    for index, group in itertools.groupby(frames, lambda frame: int(frame.time * fps)):
        yield Frame(index / fps, next(group).image)


def seed_for(*names: object) -> int:
    return zlib.crc32(repr(names).encode())


def outcome(trial: Visit) -> str:
    if trial.latency is not None:
        return "passed" if len(trial.heard) == 1 else "passed at a later pause"
    if any(verdict.reason == Liveness.SCREEN for verdict in trial.verdicts):
        return "screen"
    return "lamp fault" if any(verdict.lamp_fault for verdict in trial.verdicts) else "no utterance"


def row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def lamp_alone(clips: list[Path], only: str) -> None:
    outcomes = ("passed", "passed at a later pause", "screen", "lamp fault", "no utterance")
    row("Scene", "Visits", *(name.capitalize() for name in outcomes), "ms a frame")
    row(*["---"] * 8)
    for name, scene in SCENES.items():
        if only not in name:
            continue
        tally, costs = Counter(), []
        for clip, number in itertools.product(clips, range(scene.rounds)):
            trial = play(read_clip(clip), Anyone(), scene, seed_for(name, clip.name, number))
            tally[outcome(trial)] += 1
            costs.append(trial.lamp_ms)
        row(name, tally.total(), *(tally[kind] for kind in outcomes), f"{np.mean(costs):.3f}")
    click.echo()


def silence(clips: list[Path]) -> None:
    """Hold a still face under the strongest flicker, and count what is taken for speech."""
    attempts = 0
    for clip, strength in zip(clips, itertools.cycle((0.3, 5))):
        image = next(read_clip(clip)).image
        still = (Frame(index / 25, image) for index in range(100))
        attempts += len(play(still, Anyone(), Scene(strength=strength), seed_for(clip.name)).heard)
    click.echo(f"Flicker on {len(clips)} still faces, 5 s each, gave {attempts} utterances.\n")


def whole_door(corpus: list[Clip], rounds: int = 2) -> None:
    """Every account on one site, and each owner's right password."""

    def takes(person: str, role: str) -> dict[str, Utterance]:
        own = [clip for clip in corpus if (clip.person, clip.role) == (person, role)]
        found = {clip.name: record_clip(clip.path, ensure_models()).take for clip in own}
        return {name: take for name, take in found.items() if take}

    passwords = {clip.person: clip.phrase for clip in corpus if clip.role == "enrol"}
    matcher = Matcher(
        {name: enrol(takes(name, "enrol"), takes(name, "decoy")).profile for name in passwords}
    )
    genuine = [c for c in corpus if c.role == "test" and passwords.get(c.person) == c.phrase]
    row("Door", "Visits", "Granted", "Median wait after the last lip movement")
    row(*["---"] * 4)
    for name, scene, repeats in (
        ("no lamp, clips as they are", None, 1),
        ("lamp, live face", Scene(), rounds),
        ("lamp, screen", Scene(screen=True), rounds),
        ("lamp, screen with an earlier pattern", Scene(screen=True, replay=True), rounds),
    ):
        waits = [
            play(read_clip(clip.path), matcher, scene, seed_for(name, clip.name, number)).latency
            for clip, number in itertools.product(genuine, range(repeats))
        ]
        granted = [wait for wait in waits if wait is not None]
        share = f"{len(granted)} ({len(granted) / len(waits):.1%})"
        row(name, len(waits), share, f"{statistics.median(granted):.2f} s" if granted else "")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", type=click.Choice(["lamp", "silence", "door"]), help="Default: all.")
@click.option("--scenes", default="", help="Only those whose name holds this text.")
@click.option("--development", is_flag=True, help="Measure the development people instead.")
def main(folder: Path, part: str | None, scenes: str, development: bool) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    door = read_manifest(folder / "grid-door")
    people = {clip.path: clip.person for clip in door + read_manifest(folder / "grid-pin")}
    people |= {path: path.name.split("_")[0] for path in sorted(folder.glob("grid-raw/s*.mpg"))}
    clips = [path for path, person in people.items() if (person in DEVELOPMENT) == development]
    clips = clips[::4] if development else clips  # one person has most of them
    if part in (None, "lamp"):
        lamp_alone(clips, scenes)
    if part in (None, "silence"):
        silence(clips[::3])
    if part in (None, "door"):
        whole_door(door)


if __name__ == "__main__":
    main()

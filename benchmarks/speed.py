"""Time Lipgate beside its peers, on the same frames and in the same run. `make bench` runs this.

Times are CPU time. Each round times Lipgate and then at once its peer, so that both meet the same
machine; a figure is the median of the rounds, with their quartiles. With --corpus it uses that
corpus's first account; without, a drawn person. Linux only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.boards import FACTORS, frame_rate
from benchmarks.memory import memory_after_a_visit
from device.access.events import Kind
from device.access.roster import Member, Roster
from device.matching.descriptor import normalised
from device.matching.ensemble import decode_frames, frames_for
from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.runtime.virtual_door import VirtualDoor
from device.sim.clips import read_clip
from device.sim.light_model import LightModel
from device.sim.mock_camera import MockCamera
from device.supervisor import InlineExecutor
from device.vision.face_network import load_face_network
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.utterance import Utterance
from enroll_tool.drawn_faces import PEOPLE, perform, write_clip
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import Case, accounts_of
from enroll_tool.face_models import ensure_face_network, ensure_models
from enroll_tool.recording import record
from enroll_tool.training.enrolment import enrol

USUAL, LARGE = 100, 1_000  # users
VGA = 640, 480
VISITS = 4  # to a round, since the light of some doorsteps costs more
DECOYS = "my wifi is off", "see you", "good day", "what now", "all ok"


class Peers:
    def __init__(self, process: subprocess.Popen, folder: Path) -> None:
        self._process, self._file = process, folder / "peers.npz"

    def time(self, work: str, **arrays: object) -> float:
        """CPU seconds an item."""
        np.savez(self._file, **arrays)
        print(json.dumps([work, str(self._file)]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise click.ClickException("the peers stopped; run benchmarks/peers.py to see why")
        return float(answer)


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Holds takes/, decoys/ and tests/."""
    models: Path
    profile: Profile
    peers: Peers
    rounds: int

    def clips(self) -> Iterator[Path]:
        """One for each round, and one before them to warm up on."""
        return islice(cycle(sorted((self.folder / "tests").iterdir())), self.rounds + 1)

    def utterances(self) -> Iterator[tuple[Path, Utterance]]:
        return ((clip, record(resized(clip, VGA), self.models).take) for clip in self.clips())

    def door(
        self, listener: Callable = lambda event: None, executor: Executor | None = None
    ) -> VirtualDoor:
        roster = roster_of(crowd(self.profile, USUAL))
        return VirtualDoor(roster, self.models, listener, seed=0, executor=executor)


def cpu_each(work: Callable, items: Sequence) -> float:
    began = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - began) / len(items)


def say(label: str, rounds: Sequence[tuple[float, float]], peer: str) -> None:
    """From each round's seconds for Lipgate and for the peer. The first round is the warm-up."""
    ours, theirs = np.transpose(rounds[1:])
    low, ratio, high = np.percentile(ours / theirs, [25, 50, 75])
    print(
        f"{label:<48}{np.median(ours) * 1000:7.2f} ms {ratio:6.3f} ({low:.3f}–{high:.3f}) × "
        f"{peer}, {np.median(theirs) * 1000:.2f} ms",
        flush=True,
    )


class TimedExecutor(InlineExecutor):
    """Counts the CPU seconds of the work that a real door gives to other cores."""

    spent = 0.0
    judged = False

    def submit(self, work: Callable, /, *arguments: object) -> Future:
        began = time.process_time()
        future = super().submit(work, *arguments)
        self.judged |= work.__name__ == "judge"
        self.spent += time.process_time() - began
        return future


def visits(bench: Bench) -> None:
    """All that the door does while someone is there: tracking, lamp, face network and matcher."""
    events, other_cores = [], TimedExecutor()
    door = bench.door(events.append, other_cores)
    camera = MockCamera(door.loop.ready, door.pins)
    whole, locked, mock, in_the_loop = [], [], [], []
    clips = cycle(sorted((bench.folder / "tests").iterdir()))
    for _ in range(bench.rounds + 1):
        costs, unlocked, peer, filming = [], [], 0.0, 0.0
        for clip in islice(clips, VISITS):
            frames, images = list(resized(clip, VGA)), []
            filming -= time.process_time()
            for frame in camera.visitor(frames):
                images.append(frame.image)
                unlocked.append(door.controller.unlocked)
                other_cores.spent, other_cores.judged = 0.0, False
                costs.append(cpu_each(door.show, [frame]))
                if whole and door.loop.reading.phase is Phase.SPEAKING and not other_cores.judged:
                    in_the_loop.append(costs[-1] - other_cores.spent)
            filming += time.process_time()
            peer += len(images) * bench.peers.time("face_mesh", images=images)
            for _ in range(60):  # a minute, for the door to relock and any wait to pass
                door.show(camera.nobody(1))
        whole.append((np.mean(costs), peer / len(costs)))
        locked.append((np.mean(costs, where=np.logical_not(unlocked)), peer / len(costs)))
        mock.append((filming / len(costs) - np.mean(costs), np.mean(costs)))
    say(f"a frame of a visit, {USUAL} users", whole, "FaceMesh")
    say("the same, only until the door unlocks", locked, "FaceMesh")
    say("the mock camera's work on a frame", mock, "the door's")
    grants = sum(event.kind is Kind.GRANT for event in events)
    print(f"  {grants} of {VISITS * len(whole)} visits granted")
    print("  the frame loop during an attempt, up to its pause:")
    for board, factor in FACTORS.items():
        mean, rate = 1000 * factor * np.mean(in_the_loop), frame_rate(in_the_loop, factor)
        print(f"  {board}, estimated: {mean:.0f} ms a frame, {rate:.1f} frames a second")


def idle(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 200, (12, 16, 3), np.uint8), VGA)
    still = [cv2.add(scene, rng.integers(0, 6, scene.shape, np.uint8)) for _ in range(32)]
    busy = [np.roll(image, 20 * n, axis=1) for n, image in enumerate(still)]
    door = bench.door()
    for label, images in ("a still scene", still), ("a scene that always moves", busy):
        rounds = []
        for clip in bench.clips():
            start = door.clock.now
            frames = [Frame(start + n / 30, images[n % len(images)]) for n in range(1, 301)]
            faces = [frame.image for frame in resized(clip, VGA)]
            rounds.append(
                (cpu_each(door.show, frames), bench.peers.time("face_mesh", images=faces))
            )
        say(f"a frame of nobody, {label}", rounds, "FaceMesh on a face")


def verdicts(bench: Bench) -> None:
    network = load_face_network(bench.models)
    usual, large = (Matcher(crowd(bench.profile, size), network) for size in (USUAL, LARGE))
    descriptors, small, scaled, ensembles = [], [], [], []
    for clip, utterance in bench.utterances():
        chips = [picture.chip for picture in utterance.pictures]
        ours = cpu_each(network.describe, utterance.pictures)
        descriptors.append((ours, bench.peers.time("dlib_descriptor", chips=chips)))
        # The door, too, has described the pictures by the time that the lips come to rest.
        ours = cpu_each(usual.judge, [utterance] * 5)
        scaled.append((cpu_each(large.judge, [utterance] * 5), ours))
        images = [frame.image for frame in islice(resized(clip, VGA), 2)]
        small.append((ours, bench.peers.time("dlib_frame", images=images)))
        ensembles.append(time_ensemble(bench, utterance))
    say("one face descriptor", descriptors, "dlib's")
    say(f"utterance to verdict, {USUAL} users", small, "a dlib frame")
    say(f"utterance to verdict, {LARGE:,} users", scaled, f"{USUAL} users")
    say("scoring an ensemble", ensembles, "hmmlearn")


def time_ensemble(bench: Bench, utterance: Utterance) -> tuple[float, float]:
    ensemble = bench.profile.password.ensemble
    frames = frames_for(ensemble, Probe(utterance).speech().features)
    ours = cpu_each(lambda _: decode_frames(ensemble, frames, len(frames)), range(50))
    arrays = {"means": ensemble.means.values, "frames": frames, "bounds": ensemble.bounds}
    return ours, bench.peers.time("hmmlearn", **arrays)


def cues(bench: Bench) -> None:
    """In stream time, so the machine's load plays no part."""
    door = bench.door()
    for rate in 30, 15:
        waits = []
        for seed, clip in enumerate(bench.clips()):
            face, light = next(resized(clip, VGA)).image, LightModel(seed)
            empty = np.full_like(face, 110)
            for _ in range(3 * rate + seed):
                door.show(Frame(door.clock.now + 1 / rate, empty))
            arrived = door.clock.now + 1 / rate
            while not door.loop.ready() and door.clock.now < arrived + 10:
                door.show(light.expose(Frame(door.clock.now + 1 / rate, face), door.pins.lamp))
            waits.append(door.clock.now - arrived)
        print(
            f"a face arrives to the ready cue, with the lamp, {rate} frames a second: "
            f"median {np.median(waits):.2f} s, longest {max(waits):.2f} s"
        )


def memory(bench: Bench) -> None:
    clip = write_clip(bench.folder / "vga.mp4", resized(next(bench.clips()), VGA))
    for size in USUAL, LARGE:
        roster = roster_of(crowd(bench.profile, size))
        daemon, *rest = memory_after_a_visit(roster, clip, bench.models, bench.folder / str(size))
        print(f"memory, {size:,} users: the daemon {daemon}; the guard {' '.join(map(str, rest))}")


def commands(bench: Bench) -> None:
    """Whole commands, once each."""
    clip, folder = next(bench.clips()), bench.folder
    phone = write_clip(folder / "4k.mp4", resized(clip, (3840, 2160)))
    environment = os.environ | {"LIPGATE_SITE": str(folder / "site"), "LIPGATE_PASSPHRASE": "bench"}
    for label, *arguments in (
        ("--help", "--help"),
        ("enroll", "enroll", "a", "--takes", folder / "takes", "--decoys", folder / "decoys"),
        ("verify, one clip", "verify", clip),
        ("verify, that clip at 4K", "verify", phone),
        ("verify, ten clips", "verify", *[clip] * 10),
        ("verify --explain", "verify", clip, "--explain", folder / "why.png"),
        ("simulate, one clip", "simulate", clip),
        ("simulate, ten clips", "simulate", *[clip] * 10),
    ):
        command = [sys.executable, "-m", "enroll_tool", *arguments]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode > 1:  # 1 is a denial
            raise click.ClickException(done.stderr)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{'lipgate ' + label:<48}{spent:7.2f} s", flush=True)


PARTS = {part.__name__: part for part in (visits, idle, verdicts, cues, memory, commands)}


def gather(corpus: Path | None, folder: Path) -> None:
    """Fill takes/, decoys/ and tests/ with up to ten clips each."""
    takes, decoys, tests = (folder / name for name in ("takes", "decoys", "tests"))
    for each in takes, decoys, tests:
        each.mkdir()
    if corpus is None:
        for n in range(20):
            frames = perform(PEOPLE[0], "open up for me", n)
            write_clip((takes, tests)[n // 10] / f"{n}.mp4", frames)
        for n, phrase in enumerate(DECOYS):
            write_clip(decoys / f"{n}.mp4", perform(PEOPLE[0], phrase))
        return
    clips = read_manifest(corpus)
    account = accounts_of(clips)[0]
    genuine = [c for c in clips if c.role == "test" and account.case_of(c) is Case.GENUINE]
    for place, chosen in (takes, account.takes), (decoys, account.decoys), (tests, genuine):
        for clip in chosen[:10]:
            (place / clip.path.name).symlink_to(clip.path.absolute())


def train(folder: Path, models: Path) -> Profile:
    takes, decoys = (
        {str(clip): record(read_clip(clip), models).take for clip in sorted(place.iterdir())}
        for place in (folder / "takes", folder / "decoys")
    )
    return enrol(takes, decoys, network=load_face_network(models)).profile


def resized(clip: Path, size: tuple[int, int]) -> Iterable[Frame]:
    """The clip's frames at this (width, height), cropped to its shape about their middle."""
    for frame in read_clip(clip):
        height, width = frame.image.shape[:2]
        scale = max(size[0] / width, size[1] / height)
        kept = round(size[0] / scale), round(size[1] / scale)
        middle = cv2.getRectSubPix(frame.image, kept, ((width - 1) / 2, (height - 1) / 2))
        yield Frame(frame.time, cv2.resize(middle, size))


def crowd(owner: Profile, size: int) -> dict[str, Profile]:
    """The owner among made-up people, with scrambled filters and half-scrambled descriptors."""
    rng, filter_ = np.random.default_rng(0), owner.filter.values

    def another() -> Profile:
        phases = np.exp(1j * np.angle(np.fft.rfft2(rng.normal(size=filter_.shape))))
        mouth = Quantized.of(np.fft.irfft2(abs(np.fft.rfft2(filter_)) * phases).astype(np.float32))
        if owner.face is None:
            return replace(owner, filter=mouth)
        looks = owner.face.descriptors.values
        noise = normalised(rng.standard_normal(looks.shape[1], np.float32))
        face = replace(owner.face, descriptors=Quantized.of(normalised(looks + noise)))
        return replace(owner, filter=mouth, face=face)

    return {f"{n:x}": another() for n in range(size - 1)} | {"owner": owner}


def roster_of(profiles: dict[str, Profile]) -> Roster:
    return Roster(members=tuple(Member(id, id, each.to_bytes()) for id, each in profiles.items()))


@click.command(help=__doc__)
@click.option("--peers", "python", required=True, help="The Python that has benchmarks/peers.txt.")
@click.option("--corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)))
@click.option("--rounds", type=click.IntRange(1), default=10, show_default=True)
def main(python: str, corpus: Path | None, parts: Sequence[str], rounds: int) -> None:
    models = ensure_models()
    ensure_face_network()
    command = [python, Path(__file__).with_name("peers.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory() as scratch,
        threadpool_limits(1),
        subprocess.Popen(command, text=True, **pipes) as process,
    ):
        folder = Path(scratch)
        gather(corpus, folder)
        bench = Bench(folder, models, train(folder, models), Peers(process, folder), rounds)
        print(f"profile: {len(bench.profile.to_bytes()) / 1000:.0f} kB")
        for part in parts or PARTS:
            PARTS[part](bench)


if __name__ == "__main__":
    main()

"""Time Lipgate beside its peers, on the same frames and in the same run. `make bench` runs this.

With --corpus it uses that corpus's first account; without, a drawn person. Linux only.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.usb import lipgate
from device.access.events import Kind
from device.access.roster import Member, Roster
from device.matching import matcher as matching
from device.matching.ensemble import paced, scores, soften
from device.matching.features import lip_features
from device.matching.patches import PATCH_SHAPE, patches_of
from device.matching.quantize import Quantized
from device.sim.clips import read_clip
from device.vision.frame import Frame
from device.vision.phase import Phase
from enroll_tool.drawn_faces import PEOPLE, perform, write_clip
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import Case, accounts_of
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record, record_clip
from enroll_tool.simulation import Simulation
from enroll_tool.training.enrolment import enrol
from tests.hil.rig import Rig
from tests.usb.provision import provision

ROSTERS = 100, 1_000
VGA = 640, 480


class TimedDoor(Simulation):
    """Times all that the door does with a frame, and none of what the mock camera does."""

    def __init__(self, roster, models):
        super().__init__(roster, models, seed=0)
        self.costs, self.images = [], []

    def show(self, frame):
        cost = timed(super().show, [frame])
        if self.controller.phase is not Phase.EMPTY:
            self.costs.append(cost)
            self.images.append(frame.image)


def timed(work, items):
    """Mean CPU and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    for item in items:
        work(item)
    return np.array([time.process_time() - cpu, time.perf_counter() - wall]) / len(items)


def say(label, cost, peer=None, peer_name=""):
    ratio = "" if peer is None else f"{cost[0] / peer[0]:8.3f} × {peer_name}"
    print(f"{label:<44}{cost[0] * 1000:9.2f}{cost[1] * 1000:9.2f}{ratio}", flush=True)


def material(corpus, folder):
    """Folders of ten takes and five decoys, and ten more clips of the password."""
    takes, decoys, tests = (folder / name for name in ("takes", "decoys", "tests"))
    for each in takes, decoys, tests:
        each.mkdir()
    if corpus is None:
        for n in range(20):
            write_clip(
                (takes, tests)[n // 10] / f"{n}.mp4", perform(PEOPLE[0], "open up for me", n)
            )
        for n, phrase in enumerate(["my wifi is off", "see you", "good day", "what now", "all ok"]):
            write_clip(decoys / f"{n}.mp4", perform(PEOPLE[0], phrase))
    else:
        clips = read_manifest(corpus)
        account = accounts_of(clips)[0]
        genuine = [c for c in clips if c.role == "test" and account.case_of(c) is Case.GENUINE]
        for place, chosen in (takes, account.takes), (decoys, account.decoys), (tests, genuine):
            for clip in chosen[:10]:
                (place / clip.path.name).symlink_to(clip.path.absolute())
    return takes, decoys, sorted(tests.iterdir())


def resized(clip, size):
    """The clip's frames at this (width, height), cropped to its shape about their middle."""
    for frame in read_clip(clip):
        height, width = frame.image.shape[:2]
        scale = max(size[0] / width, size[1] / height)
        kept = round(size[0] / scale), round(size[1] / scale)
        middle = cv2.getRectSubPix(frame.image, kept, ((width - 1) / 2, (height - 1) / 2))
        yield Frame(frame.time, cv2.resize(middle, size))


def crowd(profile, size):
    """The owner, among others whose filters have the owner's spectrum and random phases."""
    rng, spectrum = np.random.default_rng(0), abs(np.fft.rfft2(profile.filter.values))
    phases = np.exp(1j * np.angle(np.fft.rfft2(rng.normal(size=(size - 1, *PATCH_SHAPE)))))
    filters = np.fft.irfft2(spectrum * phases).astype(np.float32)
    others = {f"{n:x}": replace(profile, filter=Quantized.of(f)) for n, f in enumerate(filters)}
    return others | {"owner": profile}


def roster_of(profiles):
    return Roster(members=tuple(Member(id, id, each.to_bytes()) for id, each in profiles.items()))


def empty_scenes(count):
    """A doorstep with sensor noise, and the same with something always moving across it."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 200, (12, 16, 3), np.uint8), VGA)
    still = [cv2.add(scene, rng.integers(0, 6, scene.shape, np.uint8)) for _ in range(count)]
    return still, [np.roll(image, 20 * n, axis=1) for n, image in enumerate(still)]


def idle_cost(door, images):
    start = door.clock.now + 1
    frames = [Frame(start + n / 30, images[n % len(images)]) for n in range(600)]
    door.show(frames[0])
    return timed(lambda frame: Simulation.show(door, frame), frames[1:])


def visits(door, clips):
    """Play the clips; gives the stream seconds from last lip movement to relay, for each grant."""
    delays, judge = [], door.controller.judge
    ends = []
    door.controller.judge = lambda utterance: ends.append(utterance.end) or judge(utterance)
    for clip in clips:
        door.visit(clip.name, resized(clip, VGA))
    for happening in door.events:
        if happening.event.kind is Kind.UNLOCK:
            delays.append(happening.t - max(end for end in ends if end < happening.t))
    return delays


def verdicts(profile, utterances, peers):
    costs = []
    for size in ROSTERS:
        matcher = matching.Matcher(crowd(profile, size))
        costs.append(timed(matcher.judge, utterances * 5))
        peer = (peers["dlib"], "a dlib frame") if len(costs) == 1 else (costs[0], "100 users")
        say(f"utterance to verdict, {size:,} users", costs[-1], *peer)
    shortlisted = [matcher.judge(each).user for each in utterances]
    shortlist, matching.SHORTLIST = matching.SHORTLIST, ROSTERS[-1]
    same = sum(
        matcher.judge(u).user == user for u, user in zip(utterances, shortlisted, strict=True)
    )
    matching.SHORTLIST = shortlist
    print(f"  verdicts equal to a full search's: {same}/{len(utterances)}")


def daemon(profile, clip, folder, models):
    for size in ROSTERS:
        with Rig(folder / str(size), models) as rig:
            provision(rig.state / "link", roster_of(crowd(profile, size)))
            rig.start().stop()  # the first start makes the log
            ready = timed(lambda rig: rig.start(), [rig])[1]
            rig.show(clip)
            children = Path(f"/proc/{rig.process.pid}/task/{rig.process.pid}/children").read_text()
            main, *guard = (kilobytes(pid) / 1024 for pid in (rig.process.pid, *children.split()))
            print(
                f"daemon, {size:,} users: ready in {ready:.2f} s; after a visit, {main:.0f} MB "
                f"and {sum(guard):.0f} MB in the relay's guard"
            )


def kilobytes(pid):
    """Proportional set size: pages that processes share are divided among them."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])


def commands(takes, decoys, clip, folder):
    site = folder / "site"
    phone = write_clip(folder / "4k.mp4", resized(clip, (3840, 2160)))
    for label, *arguments in (
        ("enroll, ten takes and five decoys", "enroll", "a", "--takes", takes, "--decoys", decoys),
        ("verify, one clip", "verify", clip),
        ("verify, that clip at 4K", "verify", phone),
        ("verify, ten clips", "verify", *[clip] * 10),
        ("simulate, one clip", "simulate", clip),
    ):
        began = time.perf_counter()
        lipgate(site, *arguments)
        print(f"lipgate {label}: {time.perf_counter() - began:.2f} s")
    ask = [sys.executable, "-m", "enroll_tool", "--help"]
    print(f"lipgate --help: {timed(subprocess.check_output, [ask])[1]:.2f} s")


@click.command(help=__doc__)
@click.option("--peers", "python", required=True, help="The Python that has benchmarks/peers.txt.")
@click.option("--corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(python, corpus):
    models = ensure_models()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = Path(scratch)
        takes, decoys, tests = material(corpus, folder)
        right, other = (
            {clip.name: record_clip(clip, models).take for clip in sorted(place.iterdir())}
            for place in (takes, decoys)
        )
        profile = enrol(right, other).profile
        utterances = [record(resized(clip, VGA), models).take for clip in tests]
        ensemble = profile.ensemble
        features = lip_features(patches_of(utterances[0].mouths)) @ ensemble.projection.values.T
        frames = soften(paced(features, len(profile.expected)))

        door = TimedDoor(roster_of(crowd(profile, ROSTERS[0])), models)
        delays = visits(door, tests)
        still, busy = empty_scenes(60)
        arrays = {"means": ensemble.means.values, "frames": frames, "bounds": ensemble.bounds}
        np.savez(folder / "peers.npz", faces=door.images[:600], empty=still, **arrays)
        command = [python, Path(__file__).with_name("peers.py"), folder / "peers.npz"]
        peers = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))

        print(f"{'':44}{'CPU ms':>9}{'wall ms':>9}")
        for name, cost in peers.items():
            say(name, cost)
        say("frame with a face, 100 users", np.mean(door.costs, axis=0), peers["mesh"], "FaceMesh")
        for label, images in ("nobody, still scene", still), ("nobody, moving scene", busy):
            say(f"frame with {label}", idle_cost(door, images), peers["mesh"], "FaceMesh")
        scoring = timed(lambda _: scores(ensemble, frames), range(200))
        for name in "hmmlearn, subunits", "hmmlearn, chains":
            say("ensemble scoring", scoring, peers[name], name)
        verdicts(profile, utterances, peers)
        print(f"last lip movement to relay: median {statistics.median(delays):.2f} s", end=" ")
        print(f"over {len(delays)} grants in {len(tests)} visits")
        print(f"profile: {len(profile.to_bytes()) / 1000:.0f} kB")
        daemon(profile, tests[0], folder, models)
        commands(takes, decoys, tests[0], folder)


if __name__ == "__main__":
    main()

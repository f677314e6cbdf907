"""Does the door leak? Play it 100,000 frames of comings and goings, and watch the process.

    python -m benchmarks.soak [--frames N]

The controller, frame loop, matcher, lamp and journal are the real ones, on stream time. Exits
with 1 if memory or file descriptors grow after the first fifth of the run.
"""

import itertools
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from device.access.roster import Member, Roster
from device.storage.journal import Journal
from enroll_tool.drawn_faces import PEOPLE, perform
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record
from enroll_tool.simulation import Simulation
from enroll_tool.training.enrolment import enrol

OWNER, STRANGER = PEOPLE[:2]
PASSWORD = "open up"
SCENES = [(OWNER, PASSWORD), (OWNER, "my wifi"), (STRANGER, PASSWORD), (OWNER, "")]
EMPTY_FRAMES = 375  # fifteen seconds between visitors
ALLOWED_GROWTH_MB = 2.0


class CountingSimulation(Simulation):
    frames = 0

    def show(self, frame):
        self.frames += 1
        super().show(frame)


def footprint():
    """Resident megabytes, and open descriptors."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024, len(list(Path("/proc/self/fd").iterdir()))


@click.command(help=__doc__)
@click.option("--frames", default=100_000)
def main(frames):
    models = ensure_models()
    takes = {str(n): record(perform(OWNER, PASSWORD, n), models).take for n in range(5)}
    roster = Roster(members=(Member("owner", "Owner", enrol(takes, {}).profile.to_bytes()),))
    clips = itertools.cycle([list(perform(*scene, take=9)) for scene in SCENES])
    door, tally, samples = CountingSimulation(roster, models), Counter(), []
    with tempfile.TemporaryDirectory() as folder, closing(Journal(Path(folder))) as journal:
        print("  frames      MB  descriptors")
        for tenth in range(1, 11):
            while door.frames < frames * tenth / 10:
                door.visit("visitor", next(clips))
                for _ in range(EMPTY_FRAMES):
                    door.show(door.camera.nobody())
                for happening in door.events:
                    journal.record(happening.t, True, happening.event)
                    tally[str(happening.event.kind)] += 1
                # These two are the simulation's records, which a real door does not keep.
                door.events.clear()
                door.board.histories.clear()
            journal.flush()  # or a file that it is writing would be counted
            samples.append(footprint())
            print(f"{door.frames:8,}  {samples[-1][0]:6.1f}  {samples[-1][1]:11}", flush=True)
    growth = max(memory for memory, _ in samples[1:]) - samples[1][0]
    leaked = max(count for _, count in samples[1:]) - samples[1][1]
    print(f"{dict(tally)}\ngrowth: {growth:.1f} MB, {leaked} descriptors")
    sys.exit(growth > ALLOWED_GROWTH_MB or leaked > 0)


if __name__ == "__main__":
    main()

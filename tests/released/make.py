"""Makes `0.1.0.tar.xz`: all that release 0.1.0 stores, for two drawn people at one door.

    git worktree add /tmp/lipgate-0.1.0 c1bf81a
    (cd /tmp/lipgate-0.1.0 && PYTHONPATH=. python $OLDPWD/tests/released/make.py)

It runs on that release's code, not on this. Do not make the archive again to get a test to pass:
it stands for what users have on their disks.
"""

import shutil
import tarfile
import tempfile
from pathlib import Path

from enroll_tool.face_models import ensure_models
from tests.hil.rig import Rig
from tests.usb.clips import OTHER_PHRASES, clip, takes
from tests.usb.test_real_door import Tool, insert


def make(work: Path) -> list[Path]:
    lipgate, stick = Tool(work / "site"), work / "stick"
    stick.mkdir()
    with Rig(work / "rig", ensure_models()) as rig:
        door_key = rig.run("pair", lipgate("site", "key").split()[-1]).stdout
        lipgate("doors", "pair", "front", "--key", door_key)
        lipgate("site", "time-zone", "Europe/Paris")
        lipgate("site", "rekey")
        lipgate("enroll", "Gone", "--takes", takes(work / "gone", 2, range(3)))
        lipgate("users", "remove", "Gone")
        lipgate("enroll", "Ада", "--takes", takes(work / "ada", 0, range(4)))
        lipgate("enroll", "Bo", "--takes", takes(work / "bo", 1, range(3)))
        hours = "--schedule", "mon-fri 08:00-18:00; sat 22:00-02:00", "--until", "2099-12-31"
        lipgate("users", "set", "Bo", *hours, "--card", 77, "--door", "front")
        lipgate("push", "--stick", stick)
        rig.start()
        assert insert(rig, stick)[0] == 0
        lipgate("doors", "collect", stick)

        rig.show(clip(work, take=9))
        rig.expect("grant")
        rig.expect("lock")
        rig.show(clip(work, phrase=OTHER_PHRASES[0]))
        rig.expect("deny")
        # The stick is left with a receipt that is not collected, and a roster not delivered.
        assert insert(rig, stick)[0] == 0
        (receipt,) = stick.glob("lipgate/*.receipt")
        kept = receipt.rename(work / receipt.name)
        lipgate("users", "set", "Bo", "--suspend")
        lipgate("push", "--stick", stick)
        kept.rename(receipt)
        lipgate("site", "backup", work / "backup.zip")
        assert rig.stop() == 0
    return [lipgate.folder, work / "backup.zip", stick, shutil.move(rig.state, work / "door")]


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = make(Path(scratch))
        with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz"), "w:xz") as archive:
            for part in parts:
                archive.add(part, part.name, filter=anonymous)

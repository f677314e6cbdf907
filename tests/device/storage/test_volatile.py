from pathlib import Path

import pytest

from device.storage import volatile

CARD = "24 1 179:2 / / rw,noatime shared:1 - ext4 /dev/mmcblk0p2 rw\n"
OVERLAY = (
    "24 26 179:2 / /media/root-ro ro,relatime shared:2 - ext4 /dev/mmcblk0p2 ro\n"
    "25 26 0:22 / /media/root-rw rw,relatime shared:3 - tmpfs tmpfs-root rw\n"
    "26 1 0:23 / / rw,relatime shared:1 - overlay overlayroot rw,lowerdir=/media/root-ro,"
    "upperdir=/media/root-rw/overlay,workdir=/media/root-rw/overlay-workdir/_\n"
)
CONTAINER = "26 1 0:23 / / rw - overlay overlay rw,lowerdir=/l,upperdir=/var/lib/docker/u\n"


def mounted(point, what):
    return f"40 26 0:40 / {point} rw,noatime shared:9 - {what} rw\n"


@pytest.mark.parametrize(
    ("mounts", "reverts"),
    [
        (CARD, None),
        (CONTAINER, None),
        (OVERLAY, True),
        (OVERLAY + mounted(r"/srv/my\040door", "ext4 /dev/mmcblk0p3"), None),
        (OVERLAY + mounted(r"/srv/my\040door2", "ext4 /dev/mmcblk0p3"), True),
        (CARD + mounted("/srv", "tmpfs tmpfs"), False),
        (CARD + mounted("/srv", "ext4 /dev/zram1"), False),
        (CARD + mounted("/srv", "tmpfs tmpfs") + mounted("/srv", "ext4 /dev/sda1"), None),
    ],
)
def test_state_that_a_reboot_loses_is_known(tmp_path, monkeypatch, mounts, reverts):
    (tmp_path / "mountinfo").write_text(mounts)
    monkeypatch.setattr(volatile, "MOUNTS", tmp_path / "mountinfo")
    found = volatile.volatility(Path("/srv/my door/state"))
    assert (found and found.reverts) is reverts


@pytest.mark.skipif(not Path("/dev/shm").is_mount(), reason="there is no /dev/shm")
def test_a_link_into_real_memory_is_followed(tmp_path):
    (tmp_path / "state").symlink_to("/dev/shm")
    assert "is in memory" in volatile.volatility(tmp_path / "state").cause

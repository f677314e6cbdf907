"""Making a door the site's own. With `replace`, it takes the place of the one with that name."""

from contextlib import suppress
from pathlib import Path

from device.errors import LipgateError
from device.link import stick as files
from device.link.envelope import Purpose, claimed_sender
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import MAX_RECEIPT_BYTES
from enroll_tool.admin.push import open_receipt
from enroll_tool.site.names import tidy
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site
from enroll_tool.usb.cable import Cable


def by_key(site: Site, name: str, key_text: str, replace: bool = False) -> PairedDoor:
    """With the key that the installer printed."""
    key = PublicKey.from_text("door", key_text)
    site.check_door_name(tidy(name), key, replace)
    return _add(site, name, key)


def by_cable(site: Site, name: str, port: str | None = None, replace: bool = False) -> PairedDoor:
    with Cable(site, port) as cable:
        site.check_door_name(tidy(name), cable.greeting.door, replace)
        site.save()  # a door must never obey a key that is not yet on disk
        door = _add(site, name, cable.pair())
        cable.set_clock()
    return door


def by_stick(site: Site, name: str, mount: Path, replace: bool = False) -> bool:
    """Whether a door has answered. If none has, the stick now holds an invitation."""
    site.check_door_name(tidy(name), None, replace)
    stick = files.Stick(mount)
    if key := _invited_door(site, stick):
        _add(site, name, key)
        stick.remove(files.INVITATION)
        return True
    site.save()
    stick.write(files.HANDOVER, site.index.handover)
    stick.write(files.INVITATION, site.index.key.public.to_text("site").encode())
    return False


def _add(site: Site, name: str, key: PublicKey) -> PairedDoor:
    with site.edit():
        before = site.find_door(name)
        door = site.add_door(name, key)
        if before:  # new hardware must not stop asking for cards
            door.rules, door.address = before.rules, before.address
        site.record("pair", door=door.name, detail=key.id)
    return door


def _invited_door(site: Site, stick: files.Stick) -> PublicKey | None:
    """The one new door that has answered this site's invitation on the stick."""
    if stick.read(files.INVITATION, files.MAX_INVITATION_BYTES) is None:
        return None
    known, answers = {files.receipt_file(door.key) for door in site.doors}, set()
    for path in stick.folder.glob("*.receipt"):
        with suppress(LipgateError):  # another site's, or a file that macOS left
            if path.name not in known and (envelope := stick.read(path.name, MAX_RECEIPT_BYTES)):
                door = claimed_sender(Purpose.RECEIPT, envelope)
                open_receipt(site, envelope, door)
                answers.add(door)
    if len(answers) > 1:
        raise LinkError(f"several new doors have answered; delete {stick.folder} and start again")
    return answers.pop() if answers else None

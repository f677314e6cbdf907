"""Carries files between a stick and the daemon, as a short-lived process of its own.

The daemon never touches the stick, so one that stalls or is pulled out cannot hold up the door.
The courier never touches a key, and all that it carries is signed or public.
"""

import socket
from pathlib import Path
from typing import TypeVar

from device.link import stick as files
from device.link.errors import LinkError
from device.link.handover import MAX_HANDOVER_BYTES
from device.link.keys import PublicKey
from device.link.messages import Greeting, Op, StickResult, hello, read_reply, request_for
from device.link.settings import LinkSettings

T = TypeVar("T")
WAIT_TIMEOUT = 100


def carry(settings: LinkSettings, mount: Path) -> str:
    """Deliver this door's roster and leave a receipt. Anything less than both is an error."""
    stick = files.Stick(mount)
    if not stick.folder.is_dir():
        raise LinkError("the stick has no lipgate folder")
    chain = stick.read(files.HANDOVER, MAX_HANDOVER_BYTES) or b""
    greeting = _ask(settings, Greeting, Op.HELLO, hello(chain))
    door, done = greeting.door, "the roster is applied"
    try:
        update = _offer(settings, stick, door)
        if update is None:
            door, done = _accept_invitation(settings, stick), "the door is paired"
    except LinkError as error:
        if greeting.site is None:
            raise
        why = str(error).encode(errors="replace").decode()
        outcome = _ask(settings, StickResult, Op.RECEIPT, why)
    else:
        outcome = _ask(settings, StickResult, Op.RECEIPT if update is None else Op.PUSH, update)
    try:
        stick.write(files.receipt_file(door), outcome.receipt)
    except LinkError as error:
        raise LinkError(f"{outcome.refusal or done}; {error}") from error
    if outcome.refusal:
        raise LinkError(outcome.refusal)
    return done


def announce(settings: LinkSettings, succeeded: bool) -> None:
    """Have the door signal the result, once the stick is unmounted and safe to pull."""
    _ask(settings, bool, Op.SIGNAL, succeeded)


def _offer(settings: LinkSettings, stick: files.Stick, door: PublicKey) -> bytes | None:
    """Hand over the profiles, and give the sealed update that goes with them."""
    parts = stick.read_roster(door)
    if (update := next(parts, None)) is not None:
        _ask(settings, int, Op.OFFER, update)
        for batch in parts:
            _ask(settings, int, Op.PROFILES, batch)
    return update


def _accept_invitation(settings: LinkSettings, stick: files.Stick) -> PublicKey:
    invitation = stick.read(files.INVITATION, files.MAX_INVITATION_BYTES)
    if invitation is None:
        raise LinkError("the stick has no roster for this door")
    site = PublicKey.from_text("site", invitation.decode(errors="replace"))
    return _ask(settings, PublicKey, Op.PAIR, site.raw)


def _ask(settings: LinkSettings, kind: type[T], op: Op, argument: object) -> T:
    if settings.stick_socket is None:
        raise LinkError("sticks are turned off in the configuration")
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(WAIT_TIMEOUT)
        try:
            daemon.connect(str(settings.stick_socket))
            daemon.sendall(request_for(op, argument))
            daemon.shutdown(socket.SHUT_WR)
            with daemon.makefile("rb") as stream:
                reply = stream.read()
        except OSError as error:
            raise LinkError(
                f"lipgated does not answer at {settings.stick_socket}: {error}"
            ) from error
    if not reply:
        raise LinkError("lipgated stopped before it answered")
    return read_reply(kind, reply)

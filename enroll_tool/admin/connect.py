"""Reaching doors, by the network where they have an address, and by the cable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from device.errors import LipgateError
from device.link.errors import LinkError
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.usb import cable
from enroll_tool.usb.connection import Connection, VersionMismatch
from enroll_tool.usb.network import Network

T = TypeVar("T")
MAX_AT_ONCE = 64
_NO_ROUTE = "it is not on the cable, and has no network address"


@dataclass(slots=True)
class Answers(Generic[T]):
    """By door name."""

    given: dict[str, T] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)


@contextmanager
def connect(site: Site, name: str | None = None, port: str | None = None) -> Iterator[Connection]:
    """With no name: the door on the cable, or else the site's only door."""
    door = site.door(name) if name else None
    if not (name or port) and any(each.address for each in site.doors) and not cable.plugged_in():
        if len(site.doors) > 1:
            example = next(each.name for each in site.doors if each.address)
            raise SiteError(f"no door is on the cable, so add a door's name, such as {example}")
        door = site.doors[0]
    with ExitStack() as stack:
        link = None
        if door and door.address and not port:
            try:
                link = stack.enter_context(_opened(site, Network(site, door), name))
            except LinkError:
                if not cable.plugged_in():
                    raise
        yield link or stack.enter_context(_opened(site, cable.Cable(site, port), name))


@contextmanager
def connect_all(
    site: Site, names: Sequence[str] = (), port: str | None = None
) -> Iterator[Answers[Connection]]:
    """To the named doors, or else to the one on the cable and all that have an address.

    Those on the network are dialled by their first request. If the cable is the only way to any
    of them, its failure is raised.
    """
    wanted = [site.door(name) for name in names] or site.doors
    links: Answers[Connection] = Answers()
    networked = [door for door in wanted if door.address and not (port and len(names) == 1)]
    no_route = _NO_ROUTE
    with ExitStack() as stack:
        if port or not networked or cable.plugged_in():
            try:
                only = names[0] if len(names) == 1 else None
                link = stack.enter_context(_opened(site, cable.Cable(site, port), only))
                if any(door.name == link.name for door in wanted):
                    links.given[link.name] = link
            except LinkError as error:
                if not networked:
                    raise
                no_route = str(error)
                if not names:
                    site.notify(f"Going on without the cable: {error}.")
        for door in wanted:
            if door.name not in links.given and door.address:
                links.given[door.name] = link = Network(site, door)
                stack.callback(link.close)
            elif door.name not in links.given and names:
                links.failed[door.name] = no_route
        yield links


def ask_all(
    site: Site, names: Sequence[str], port: str | None, question: Callable[[Connection], T]
) -> Answers[T]:
    """Those on the network first, so that a slow cable delays none of them."""
    with ExitStack() as stack:
        doors = (door for door in map(site.door, names) if door.address)
        links = [stack.enter_context(closing(Network(site, door))) for door in doors]
        answers = ask_each(links, question)
    why = _NO_ROUTE
    if answers.given.keys() < set(names) and (port or not links or cable.plugged_in()):
        try:
            with _opened(site, cable.Cable(site, port), None) as link:
                if link.name in names and link.name not in answers.given:
                    on_cable = ask_each([link], question)
                    answers.given |= on_cable.given
                    answers.failed |= on_cable.failed
        except LinkError as error:
            why = str(error)
    rest = (name for name in names if name not in answers.given)
    return Answers(answers.given, {name: answers.failed.get(name, why) for name in rest})


def ask_each(links: Iterable[Connection], question: Callable[[Connection], T]) -> Answers[T]:
    """All at once. `question` must not edit the site."""
    answers: Answers[T] = Answers()
    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        for name, future in [(link.name, pool.submit(question, link)) for link in links]:
            try:
                answers.given[name] = future.result()
            except LipgateError as error:
                answers.failed[name] = str(error)
    return answers


@contextmanager
def _opened(site: Site, link: Connection, name: str | None) -> Iterator[Connection]:
    try:
        with link:
            link.door(name)
            yield link
    except VersionMismatch as error:
        with suppress(SiteError), site.edit():
            if known := site.door_with(error.greeting.door):
                known.release = error.greeting.release
        raise

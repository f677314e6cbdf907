"""A format's version, and the chain of upgrades that leads to it."""

from collections.abc import Callable, Mapping
from typing import Any

from device.formats.errors import DamagedError, TooNewError, TooOldError
from device.release import RELEASE

Upgrades = Mapping[int, Callable[[Any], Any]]
"""For each older version, a function from its content to that of the next version."""


def unchanged(content: Any) -> Any:
    """The upgrade to a version that only adds fields with defaults."""
    return content


def check(name: str, found: object, current: int, writer: str | None = None) -> int:
    """Give `found` if it is a version that this release knows of."""
    if type(found) is not int or found < 1:
        raise DamagedError(f"the {name} is damaged: it has no version")
    if found > current:
        raise too_new(name, f"it has version {found}, not {current}", writer)
    return found


def too_new(name: str, detail: str, writer: str | None = None) -> TooNewError:
    source = f"Lipgate {writer}, a newer version" if writer else "a newer version of Lipgate"
    return TooNewError(f"the {name} is from {source} than this {RELEASE} ({detail})")


def upgrade(name: str, content: Any, found: int, current: int, upgrades: Upgrades) -> Any:
    steps = range(found, current)
    if not all(step in upgrades for step in steps):
        raise TooOldError(f"the {name} has version {found}, and this Lipgate needs {current}")
    for step in steps:
        try:
            content = upgrades[step](content)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise DamagedError(f"the {name} is damaged: it is not version {step}") from error
    return content

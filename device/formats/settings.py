"""Check a TOML table against a frozen dataclass, whose annotations say what is allowed.

A field is a bool, int, float, str, Path, Literal or another such dataclass. Numbers are
`Annotated` with a `Range`. `X | None` is switched off by `false`. A field with no default is
required. `__post_init__` raises ValueError for what involves several keys.
"""

import difflib
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from device.errors import LipgateError

T = TypeVar("T")

_WRITTEN_AS: dict[type, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text in quotes"),
    Path: ((str,), "a path in quotes"),
}


class ConfigError(LipgateError):
    pass


@dataclass(frozen=True)
class Range:
    """Both ends are allowed."""

    low: float
    high: float


def parse(section: type[T], table: Any, folder: Path, name: str = "") -> T:
    """Build `section` from `table`. Relative paths start at `folder`."""
    assert is_dataclass(section)
    if not isinstance(table, dict):
        raise ConfigError(f"{name} must be a section, headed [{name}]")
    prefix = f"{name}." if name else ""
    hints = get_type_hints(section, include_extras=True)
    for key in table:
        if key not in hints:
            near = difflib.get_close_matches(key, hints, n=1)
            advice = f"; did you mean {prefix}{near[0]}?" if near else ""
            raise ConfigError(f"unknown key {prefix + key!r}{advice}")
    for field in fields(section):
        if field.name not in table and field.default is field.default_factory is MISSING:
            raise ConfigError(f"{prefix}{field.name} is missing")
    values = {key: _value(hints[key], value, folder, prefix + key) for key, value in table.items()}
    try:
        return section(**values)
    except ValueError as error:
        raise ConfigError(f"[{name}] {error}" if name else str(error)) from error


def _value(hint: Any, value: Any, folder: Path, name: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return None if value is False else _value(arguments[0], value, folder, name)
    if origin is Annotated:
        number, limits = _value(arguments[0], value, folder, name), arguments[1]
        if not limits.low <= number <= limits.high:
            raise ConfigError(f"{name} must be from {limits.low} to {limits.high}, not {value}")
        return number
    if origin is Literal:
        if not any(type(value) is type(choice) and value == choice for choice in arguments):
            choices = ", ".join(map(repr, arguments))
            raise ConfigError(f"{name} must be one of {choices}, not {value!r}")
        return value
    if hint not in _WRITTEN_AS:
        return parse(hint, value, folder, name)
    types, wording = _WRITTEN_AS[hint]
    if type(value) not in types:
        raise ConfigError(f"{name} must be {wording}, not {value!r}")
    return folder / value if hint is Path else value

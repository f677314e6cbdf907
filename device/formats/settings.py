"""Check a TOML table against a frozen dataclass, whose annotations say what is allowed.

A field is another such dataclass, a Path, or any value that msgspec knows. Numbers are
`Annotated` with a `Range`. `X | None` is switched off by `false`. A field with no default is
required. `__post_init__` raises ValueError for what involves several keys.
"""

import difflib
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from device.errors import LipgateError

T = TypeVar("T")

_WORDING: dict[type, str] = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text in quotes",
    inspect.CustomType: "a path in quotes",
}


class ConfigError(LipgateError):
    pass


def Range(low: float, high: float) -> msgspec.Meta:
    """Both ends are allowed."""
    return msgspec.Meta(ge=low, le=high)


def parse(section: type[T], table: Any, folder: Path, name: str = "") -> T:
    """Build `section` from `table`. Relative paths start at `folder`."""
    if not isinstance(table, dict):
        raise ConfigError(f"{name} must be a section, headed [{name}]")
    prefix = f"{name}." if name else ""
    hints = get_type_hints(section, include_extras=True)
    for key in table:
        if key not in hints:
            near = difflib.get_close_matches(key, hints, n=1)
            advice = f"; did you mean {prefix}{near[0]}?" if near else ""
            raise ConfigError(f"unknown key {prefix + key!r}{advice}")
    layout = inspect.type_info(section)
    assert isinstance(layout, inspect.DataclassType)
    for field in layout.fields:
        if field.required and field.name not in table:
            raise ConfigError(f"{prefix}{field.name} is missing")
    values = {key: _value(hints[key], value, folder, prefix + key) for key, value in table.items()}
    try:
        return section(**values)
    except ValueError as error:
        raise ConfigError(f"[{name}] {error}" if name else str(error)) from error


def _value(hint: Any, value: Any, folder: Path, name: str) -> Any:
    if type(None) in get_args(hint):
        return None if value is False else _value(get_args(hint)[0], value, folder, name)
    if isinstance(hint, type) and is_dataclass(hint):
        return parse(hint, value, folder, name)
    try:
        return msgspec.convert(value, hint, dec_hook=lambda _, path: folder / path)
    except msgspec.ValidationError as error:
        wanted = _wanted(hint, value)
        complaint = f"must be {wanted}, not {value!r}" if wanted else f"is wrong: {error}"
        raise ConfigError(f"{name} {complaint}") from error


def _wanted(hint: Any, value: Any) -> str | None:
    if get_origin(hint) is Literal:
        return f"one of {', '.join(map(repr, get_args(hint)))}"
    if get_origin(hint) is Annotated and type(value) in (int, get_args(hint)[0]):
        limits = get_args(hint)[1]
        return f"from {limits.ge} to {limits.le}"
    return _WORDING.get(type(inspect.type_info(hint)))

"""The one encoding of everything that is sent or stored, checked against its type on reading.

    length of the JSON (4 bytes, big-endian) | JSON | the content of each bytes field, in order

In the JSON a bytes field is just its length, so that profiles are not blown up into text.
"""

import dataclasses
import json
import math
from collections.abc import Callable
from datetime import date
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from device.link.errors import LinkError

T = TypeVar("T")
Buffer = bytes | bytearray | memoryview


class RecordError(LinkError):
    pass


def dump(record: object) -> bytes:
    attachments: list[bytes] = []

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            attachments.append(value)
            return len(value)
        if isinstance(value, set | frozenset):
            return sorted(value)
        if isinstance(value, date):
            return value.isoformat()
        if hasattr(value, "to_json"):
            return value.to_json()
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    text = json.dumps(record, default=plain, separators=(",", ":"), allow_nan=False).encode()
    return b"".join([len(text).to_bytes(4), text, *attachments])


def load(kind: type[T], data: Buffer) -> T:
    """Missing, unknown and mistyped fields are errors, as are bytes left over."""
    view = memoryview(data)
    end = 4 + int.from_bytes(view[:4])
    attachments = _Attachments(view[end:])
    try:
        _require(end <= len(view), "it is cut short")
        record = _decoder(kind)(json.loads(str(view[4:end], "ascii")), attachments)  # type: ignore[arg-type]
        _require(not attachments.rest, "it has bytes left over")
    except (ValueError, OverflowError, RecursionError) as error:
        raise RecordError(f"a record is damaged or from another version: {error}") from error
    return record


@dataclasses.dataclass
class _Attachments:
    rest: memoryview

    def take(self, size: int) -> bytes:
        _require(0 <= size <= len(self.rest), "it is cut short")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return bytes(taken)


@cache
def _decoder(kind: Any) -> Callable[[Any, _Attachments], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # always X | None
        present = _decoder(arguments[0])
        return lambda value, rest: None if value is None else present(value, rest)
    if origin in (tuple, list, set, frozenset):
        item = _decoder(arguments[0])
        return lambda value, rest: origin([item(each, rest) for each in _typed(value, list)])
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda value, rest: {k: item(v, rest) for k, v in _typed(value, dict).items()}
    if kind is bytes:
        return lambda value, rest: rest.take(_typed(value, int))
    if kind is float:
        return lambda value, rest: _finite(value)
    if kind is date:
        return lambda value, rest: date.fromisoformat(_typed(value, str))
    if kind in (bool, int, str):
        return lambda value, rest: _typed(value, kind)
    if issubclass(kind, str):  # a StrEnum
        return lambda value, rest: kind(_typed(value, str))
    if hasattr(kind, "from_json"):
        return lambda value, rest: kind.from_json(value)
    fields = {name: _decoder(hint) for name, hint in get_type_hints(kind).items()}

    def build(value: Any, rest: _Attachments) -> Any:
        _require(_typed(value, dict).keys() == fields.keys(), "it has the wrong fields")
        return kind(**{name: decode(value[name], rest) for name, decode in fields.items()})

    return build


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError(f"it has {type(value).__name__} where {kind.__name__} belongs")
    return value


def _finite(value: Any) -> float:
    _require(type(value) in (int, float) and math.isfinite(value), "it has a bad number")
    return float(value)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)

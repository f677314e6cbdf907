"""The one encoding of every record that is stored or sent.

    MessagePack of [version, the release that wrote it, content]

Content is checked against a type: dataclasses, msgspec Structs, and whatever else msgspec knows.
Any other class takes part through `to_json()` and a class method `from_json(plain)`.

A field with a default may be absent. An unknown field or enum value is refused, since ignoring a
rule could admit someone.
"""

import hashlib
import json
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from device.errors import LipgateError
from device.formats import first_release, versions
from device.formats.errors import DamagedError, FormatError
from device.release import RELEASE

T = TypeVar("T")
Buffer = bytes | bytearray | memoryview


@dataclass(frozen=True)
class Document(Generic[T]):
    """One kind of record. Upgrades work on plain dicts, lists, strings, numbers and bytes."""

    name: str
    """As in "the site is damaged"."""
    kind: type[T]
    version: int = 1
    upgrades: versions.Upgrades = field(default_factory=dict)
    first_release_bytes: Collection[str] | None = None
    """If release 0.1.0 wrote this document, as version 1: the names of its bytes fields."""

    def dump(self, record: T) -> bytes:
        return msgspec.msgpack.encode((self.version, RELEASE, record), enc_hook=_to_json)

    def load(self, data: Buffer) -> T:
        with self._reading():
            if self.first_release_bytes is not None and first_release.wrote(data):
                return self.from_plain(first_release.read(data, self.first_release_bytes), 1)
            version, writer, content = _FRAME.decode(data)
            versions.check(self.name, version, self.version, writer)
            if version == self.version and _checks_own_fields(self.kind):
                return msgspec.msgpack.decode(content, type=self.kind)
            return self.from_plain(msgspec.msgpack.decode(content), version)

    def dump_json(self, record: T) -> bytes:
        """For a small file that people may read: one object, with "version" beside the fields."""
        return json.dumps({"version": self.version, **to_plain(record)}).encode()

    def load_json(self, data: Buffer) -> T:
        with self._reading():
            content = msgspec.json.decode(data, type=dict)
            return self.from_plain(content, content.pop("version", None))

    def from_plain(self, content: Any, version: object) -> T:
        found = versions.check(self.name, version, self.version)
        content = versions.upgrade(self.name, content, found, self.version, self.upgrades)
        with self._reading():
            record = msgspec.convert(
                content, self.kind, dec_hook=_from_json, builtin_types=(bytes,)
            )
            if unknown := _unknown_field(content, to_plain(record)):
                raise versions.too_new(self.name, f"it has a field {unknown!r}")
        return record

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FormatError:
            raise
        except (ValueError, TypeError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            if str(error).startswith(("Invalid enum value", "Object contains unknown field")):
                raise versions.too_new(self.name, str(error)) from error
            raise DamagedError(f"the {self.name} is damaged: {error}") from error
        except LipgateError as error:  # from a record's own checks
            raise DamagedError(f"the {self.name} is not valid: {error}") from error


def to_plain(record: object) -> Any:
    """As dicts, lists, strings, numbers and bytes."""
    return msgspec.to_builtins(record, builtin_types=(bytes,), enc_hook=_to_json)


def digest(record: object) -> str:
    """SHA-256 of the content, whatever the order of its sets and dicts."""
    content = msgspec.msgpack.encode(record, enc_hook=_to_json, order="deterministic")
    return hashlib.sha256(content).hexdigest()


_FRAME = msgspec.msgpack.Decoder(tuple[int, str, msgspec.Raw])
_NESTED = frozenset({dict, list, float})


def _checks_own_fields(kind: type) -> bool:
    """A Struct that forbids unknown fields is read ten times faster, and so suits long tables.

    It must hold no dataclass, and whoever reads it must check the range of its floats.
    """
    config = getattr(kind, "__struct_config__", None)
    return config is not None and config.forbid_unknown_fields


def _to_json(value: Any) -> Any:
    return value.to_json()


def _from_json(kind: Any, plain: Any) -> Any:
    return kind.from_json(plain)


def _unknown_field(given: Any, understood: Any) -> object:
    """msgspec skips fields that a dataclass lacks, and takes NaN for a number. We do neither."""
    if type(given) is float and not math.isfinite(given):
        raise ValueError("it has a bad number")
    pairs: Any = ()
    if type(given) is dict and type(understood) is dict:
        if not given.keys() <= understood.keys():
            return str((given.keys() - understood.keys()).pop()) or "''"
        pairs = zip(given.values(), map(understood.__getitem__, given), strict=True)
    elif type(given) is list and type(understood) in (list, tuple):
        pairs = zip(given, understood, strict=False)
    for value, known in pairs:
        if value and type(value) in _NESTED and (unknown := _unknown_field(value, known)):
            return unknown
    return None

"""Reads the records of release 0.1.0, which are version 1 of their documents.

    length of the JSON (4 bytes, big-endian) | JSON | the content of each bytes field, in order

In the JSON a bytes field is just its length, so the reader must be told which fields those are.
"""

import json
from collections.abc import Collection
from typing import Any


def wrote(data: bytes | bytearray | memoryview) -> bool:
    """No JSON reached 2 GiB, and every later record starts with a byte over 127."""
    return len(data) > 0 and data[0] < 0x80


def read(data: bytes | bytearray | memoryview, bytes_fields: Collection[str]) -> Any:
    view = memoryview(data)
    position = 4 + int.from_bytes(view[:4])

    def filled(value: Any, is_bytes: bool) -> Any:
        nonlocal position
        if type(value) is dict:
            return {key: filled(each, key in bytes_fields) for key, each in value.items()}
        if type(value) is list:
            return [filled(each, is_bytes) for each in value]
        if is_bytes and type(value) is int and value >= 0:
            position += value
            return bytes(view[position - value : position])
        return value

    content = json.loads(bytes(view[4:position]))
    if bytes_fields:
        content = filled(content, False)
    if position != len(view):
        raise ValueError("it is cut short, or has bytes left over")
    return content

"""The recordings that a profile is trained from. They never leave the laptop."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from device.formats.codec import Document


class Source(StrEnum):
    CLIP = "clip"
    DOOR = "door"
    WEBCAM = "webcam"
    BROWSER = "browser"


@dataclass(frozen=True, slots=True)
class Take:
    """Or a decoy. Release 0.1.0 kept only the utterance."""

    utterance: bytes = field(repr=False)
    recorded: float | None = None
    """Unix seconds."""
    source: Source | None = None
    door: str | None = None


@dataclass(frozen=True, slots=True)
class Material:
    takes: tuple[Take, ...]
    decoys: tuple[Take, ...]
    duress: tuple[Take, ...] = ()
    """Takes of the duress password."""


def _wrap_utterances(content: dict[str, Any]) -> dict[str, Any]:
    return {kind: [{"utterance": each} for each in takes] for kind, takes in content.items()}


MATERIAL_DOCUMENT = Document(
    "set of takes", Material, 2, {1: _wrap_utterances}, first_release_bytes={"takes", "decoys"}
)

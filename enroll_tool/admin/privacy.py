"""Everything that a site holds about one person, in a file to give them."""

import json
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import cv2
import numpy as np

from device.errors import LipgateError
from device.vision.utterance import Utterance
from enroll_tool.admin import facts, log, sheets
from enroll_tool.site import profiles
from enroll_tool.site.index import Training, User
from enroll_tool.site.site import Site

FRAMES_A_ROW = 10
README = """\
This is everything that the Lipgate site holds about you.

person.json    Your name, rules and cards, and where and when each recording was made.
log.csv        What doors and administrators did about you, as far as the site has fetched it.
recordings/    Each recording: its pictures (.png), and exactly what is stored (.safetensors).
profile.safetensors    The numbers by which a door knows your face and password.

The recordings show you mouthing your password: keep them to yourself. A keypad code is held only
as a salted hash, which is left out because the code could be worked out from it.

The doors named in person.json hold your profile and rules, and a few numbers that they have learned
about your face, but no pictures. Backups of the site hold what it held when they were made.
"""


def export(site: Site, user: User, file: IO[bytes]) -> list[str]:
    """A ZIP, not encrypted. Says what could not be read, which the file says too."""
    person: dict[str, Any] = facts.of(user) | {
        "time_zone": site.index.time_zone,
        "group_rules": {name: str(site.index.groups[name].window) for name in user.groups or ()},
        "held_by_doors": [door.name for door in site.doors if user.id in door.admits],
        "suspended_by_doors": [door.name for door in site.doors if user.id in door.suspended],
        "recordings": [],
    }
    parts = {"the log": _events(site, user)}
    if user.training:
        parts["the profile"] = _profile(site, user.training)
        parts["the recordings"] = _recordings(site, user.training, person["recordings"])
    missing = []
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("README.txt", README)
        for what, files in parts.items():
            try:
                for name, content in files:
                    archive.writestr(name, content)
            except LipgateError as error:
                missing.append(f"{what}: {error}")
        text = json.dumps(person | {"unreadable": missing}, indent=2, ensure_ascii=False)
        archive.writestr("person.json", text)
    return missing


def _events(site: Site, user: User) -> Iterator[tuple[str, bytes]]:
    rows = log.rows(site, log.Query(user.id))
    text = sheets.write(log.Row._fields, rows)
    yield "log.csv", text.encode("utf-8-sig")


def _profile(site: Site, trained: Training) -> Iterator[tuple[str, bytes]]:
    yield "profile.safetensors", site.vault.get(trained.profile)


def _recordings(
    site: Site, trained: Training, listing: list[dict[str, Any]]
) -> Iterator[tuple[str, bytes]]:
    material = profiles.material_of(site, trained)
    kinds = {"take": material.takes, "decoy": material.decoys, "duress-take": material.duress}
    for kind, takes in kinds.items():
        for number, take in enumerate(takes, 1):
            name, when = f"recordings/{kind}-{number}", facts.timestamp(take.recorded)
            listing.append({"name": name, "time": when, "source": take.source, "door": take.door})
            yield f"{name}.safetensors", take.utterance
            utterance = Utterance.from_bytes(take.utterance)
            yield f"{name}-mouth.png", _png(_film_strip(utterance.mouths))
            if len(utterance.faces):
                yield f"{name}-face.png", _png(_film_strip(utterance.faces))
            if utterance.pictures:
                row = np.hstack([picture.pixels for picture in utterance.pictures])
                yield f"{name}-pictures.png", _png(row)


def _film_strip(frames: np.ndarray) -> np.ndarray:
    """(frames, height, width) as one picture, to be read in rows."""
    padded = np.pad(frames, ((0, -len(frames) % FRAMES_A_ROW), (0, 0), (0, 0)))
    return np.vstack(
        [np.hstack(row) for row in padded.reshape(-1, FRAMES_A_ROW, *frames.shape[1:])]
    )


def _png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()

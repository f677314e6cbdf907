"""The overlays that a door has learned, one private file for each user.

Flash memory keeps old blocks, so each is encrypted with a key that only its user's enrolled face
gives. What a removal leaves on the card cannot be read.
"""

import hmac
import logging
import secrets
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from device.files import erase, private_folder, write_private
from device.formats.errors import DamagedError, TooNewError, TooOldError
from device.matching.overlay import Overlay
from device.matching.profile import Profile
from device.matching.template import FaceTemplate
from device.matching.verdict import Verdict

_NONCE_BYTES = 12
_log = logging.getLogger(__name__)


class OverlayStore(Mapping[str, Overlay]):
    """By user ID. Reading never waits for the disk, so a matcher may read while the door learns."""

    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder, nothing outlasts the process."""
        self._folder = folder
        self._mutex = threading.Lock()
        self._anchors: dict[str, bytes] = {}
        self._overlays: dict[str, Overlay] = {}

    def __getitem__(self, user: str) -> Overlay:
        return self._overlays[user]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._overlays))

    def __len__(self) -> int:
        return len(self._overlays)

    def sync(self, profiles: Mapping[str, Profile]) -> None:
        """Take up the overlays of a roster's users, and erase every other one."""
        with self._mutex:
            self._anchors = {id: each.face.digest for id, each in profiles.items() if each.face}
            self._overlays = {
                user: overlay
                for user, overlay in self._overlays.items()
                if overlay.anchor == self._anchors.get(user)
            }
            if self._folder is None:
                return
            owners = {self._file_name(user): user for user in self._anchors}
            for path in list(private_folder(self._folder).iterdir()):
                if path.name not in owners:
                    erase(path)
                elif owners[path.name] not in self._overlays:
                    self._load(owners[path.name], path)

    def learn(self, verdict: Verdict) -> None:
        """Remember the face of a live grant, if the matcher was sure enough to offer it."""
        user, lesson = verdict.user, verdict.lesson
        with self._mutex:
            # The roster may have changed since the verdict.
            if user is None or lesson is None or lesson.anchor != self._anchors.get(user):
                return
            overlay = self._overlays[user].joined(lesson) if user in self._overlays else lesson
            self._overlays[user] = overlay
            if self._folder:
                nonce = secrets.token_bytes(_NONCE_BYTES)
                sealed = self._cipher(user).encrypt(nonce, overlay.template.to_bytes(), None)
                write_private(self._folder / self._file_name(user), nonce + sealed)

    def _file_name(self, user: str) -> str:
        """It changes with the enrolled face, so a stale overlay is known without being read."""
        return self._derived(user, b"name").hex()[:32]

    def _cipher(self, user: str) -> ChaCha20Poly1305:
        return ChaCha20Poly1305(self._derived(user, b"key"))

    def _derived(self, user: str, purpose: bytes) -> bytes:
        return hmac.digest(self._anchors[user], purpose + b":" + user.encode(), "sha256")

    def _load(self, user: str, path: Path) -> None:
        try:
            stored = path.read_bytes()
            content = self._cipher(user).decrypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:], None)
            template = FaceTemplate.from_bytes(content)
            self._overlays[user] = Overlay(self._anchors[user], template)
        except (InvalidTag, ValueError, DamagedError, TooOldError):
            _log.warning("%s: the overlay is damaged or out of date, and is started afresh", path)
            erase(path)
        except TooNewError as error:
            _log.warning("%s: %s, so this user's face is not learned", path, error)
            del self._anchors[user]

"""`lockout.json`: the policy's saved state, with a spare that is never the older of the two."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from device.access.lockout import MAX_RECENT, SUSPEND_AFTER
from device.access.saved_state import Restored, SavedState
from device.files import private_folder, sync_folder, write_private
from device.formats.codec import Document
from device.formats.errors import FormatError, TooNewError
from device.storage.set_aside import unused_name


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    guesses = {
        user: {"in_a_row": n, "recent": min(n, MAX_RECENT), "suspended": n >= SUSPEND_AFTER}
        for user, n in content.pop("wrong").items()
    }
    counts = {"resumptions": content.pop("pardons"), "unknown_faces": content.pop("failures")}
    return content | {"counts": counts | {"guesses": guesses}, "lockdown": False, "last_used": {}}


DOCUMENT = Document("file", SavedState, version=2, upgrades={1: _from_version_1})


class StateFile:
    """Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "lockout.json"
        self._spare = folder / "lockout.json.spare"
        self._lockdown = folder / "lockdown"
        """Empty, so that a full card can take it and damage cannot spoil it."""
        self._unreadable: dict[Path, Exception] = {}
        self.damage: str | None = None
        """What `restore` found wrong, and what to do."""

    def restore(self) -> Restored:
        """A sound `lockout.json` is left as it is, for the release before this to roll back to."""
        state = self._read(self.path)
        spare = self._read(self._spare)
        state, lockdown = state or spare, any(self._lockdown.parent.glob(self._lockdown.name))
        errors = self._unreadable.values()
        too_new = next((each for each in errors if isinstance(each, TooNewError)), None)
        if too_new or (errors and not state):
            self.damage = (
                "nobody is admitted until `lipgate doors clear`, as any suspension may be in "
                f"{self.path.name}: {too_new or next(iter(errors))}"
            )
            return Restored(None, lockdown=lockdown)
        state = state or SavedState.fresh()
        state = replace(state, lockdown=state.lockdown or lockdown)
        try:
            if self.path in self._unreadable:
                self.damage = f"{self.path.name} was damaged, and its spare is in use"
                self.save(state)
            else:
                self._write(self._spare, state)
        except OSError:
            return Restored(state, writable=False)
        return Restored(state)

    def save(self, state: SavedState) -> None:
        if state.lockdown and not self._lockdown.exists():
            with suppress(OSError):
                self._lockdown.touch(0o600)
                sync_folder(self.path.parent)
        self._write(self._spare, state)
        self._write(self.path, state)
        if not state.lockdown and self._lockdown.exists():
            self._lockdown.unlink()
            sync_folder(self.path.parent)

    def _read(self, path: Path) -> SavedState | None:
        try:
            return DOCUMENT.load_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (FormatError, OSError) as error:
            self._unreadable[path] = error
        return None

    def _write(self, path: Path, state: SavedState) -> None:
        private_folder(path.parent)
        if path in self._unreadable and path.exists():
            path.replace(unused_name(path.with_name(f"{path.name}.unreadable")))
        self._unreadable.pop(path, None)
        write_private(path, DOCUMENT.dump_json(state))

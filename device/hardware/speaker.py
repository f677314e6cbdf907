"""Speech through ALSA: the owner's recording of a prompt, or else espeak-ng's reading of it."""

import subprocess
import tempfile
from typing import IO

from device.errors import LipgateError
from device.hardware.settings import SpeakerSettings

_SYNTHESIS_TIMEOUT = 10.0


class SpeakerError(LipgateError):
    pass


class Speaker:
    """Both programs run as children, so that a sound card that hangs holds up nothing here."""

    def __init__(self, settings: SpeakerSettings) -> None:
        self._settings = settings
        self._player: subprocess.Popen[bytes] | None = None

    def say(self, prompt: str) -> None:
        """Begin it, and cut short any other. `prompt` is a field of `Words`."""
        self.close()
        with tempfile.TemporaryFile() as sound:
            if self._render(prompt, sound):
                sound.seek(0)
                command = ["aplay", "--quiet", f"--device={self._settings.device}"]
                self._player = _start(command, stdin=sound)

    def speaking(self) -> bool:
        """Raises SpeakerError if the last prompt could not be played."""
        player = self._player
        if player is None or player.poll() is None:
            return player is not None
        self._player = None
        _finish(player)
        return False

    def close(self) -> None:
        if player := self._player:
            self._player = None
            player.kill()
            player.communicate()

    def _render(self, prompt: str, sound: IO[bytes]) -> bool:
        """Write a WAV file. False for a prompt that is switched off."""
        settings = self._settings
        if recording := settings.recording(prompt):
            sound.write(recording.read_bytes())
        elif words := getattr(settings.words, prompt):
            command = ["espeak-ng", "--stdout", "--stdin", "-b1", "-s150", f"-v{settings.voice}"]
            _finish(_start(command, stdin=subprocess.PIPE, stdout=sound), words.encode())
        else:
            return False
        return True


def _start(
    command: list[str], stdin: IO[bytes] | int, stdout: IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
    except FileNotFoundError as error:
        raise SpeakerError(f"{command[0]} is missing; run the installer again") from error


def _finish(program: subprocess.Popen[bytes], text: bytes | None = None) -> None:
    with program:
        try:
            _, complaint = program.communicate(text, _SYNTHESIS_TIMEOUT)
        finally:
            program.kill()
    if program.returncode:
        raise SpeakerError(complaint.decode(errors="replace").strip().rpartition("\n")[2])

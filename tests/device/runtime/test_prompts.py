import os
import shutil
import wave

import pytest

from device.access.signals import Signal
from device.formats.settings import ConfigError
from device.hardware.settings import SpeakerSettings, Words
from device.hardware.speaker import Speaker, SpeakerError
from device.runtime.prompts import Prompter
from device.vision.phase import Problem
from tests.hil.rig import until

needs_speech = pytest.mark.skipif(
    not (shutil.which("espeak-ng") and shutil.which("aplay")), reason="needs espeak-ng and aplay"
)


def spoken(*stages):
    """Each stage is (seconds, signal, problem)."""
    prompter, now, said = Prompter(), 0.0, []
    for seconds, signal, problem in stages:
        since = now
        while now < since + seconds:
            said.append(prompter.prompt(now, (signal, since, problem)))
            now += 0.25
    return [prompt for prompt in said if prompt]


def play(tmp_path, prompt, **settings):
    """The samples that reach ALSA."""
    sink = tmp_path / "sink.raw"
    sink.unlink(missing_ok=True)
    speaker = Speaker(SpeakerSettings(f"file:FILE={sink},FORMAT=raw", **settings))
    speaker.say(prompt)
    until(lambda: not speaker.speaking())
    return sink.read_bytes() if sink.exists() else b""


def test_a_visit_is_talked_through_and_a_passer_by_is_left_alone():
    far, dark = (Signal.CLOSER, Problem.TOO_SMALL), (Signal.CLOSER, Problem.TOO_DARK)
    assert spoken((0.75, *far), (5, Signal.IDLE, None), (60, Signal.FAULT, None)) == []
    visit = (2, *far), (2, *dark), (3, Signal.READY, None), (5, Signal.GRANTED, None)
    assert spoken(*visit) == ["closer", "too_dark", "ready", "granted"]


def test_it_does_not_nag_yet_helps_the_next_visitor():
    far = Signal.CLOSER, Problem.TOO_SMALL
    assert spoken((600, *far), (11, Signal.IDLE, None), (2, *far)) == ["closer"] * 4


def test_every_denial_has_the_same_words_and_every_prompt_has_some():
    assert {tuple(spoken((2, Signal.DENIED, problem))) for problem in Problem} == {("denied",)}
    said = {word for one in Signal for why in Problem for word in spoken((2, one, why))}
    assert said == set(Words.__slots__)


@needs_speech
def test_words_are_spoken_in_any_language_and_are_never_options(tmp_path):
    english = play(tmp_path, "closer")
    french = play(
        tmp_path, "closer", voice="fr", words=Words(closer="--Approchez, s'il vous plaît")
    )
    assert any(english) and len(french) > len(english) > 20_000
    assert play(tmp_path, "closer", words=Words(closer="")) == b""


@needs_speech
def test_a_recording_takes_the_place_of_the_words(tmp_path):
    samples = os.urandom(16_000)
    with wave.open(str(tmp_path / "Closer.WAV"), "wb") as recording:
        recording.setparams((1, 2, 16_000, 0, "NONE", ""))
        recording.writeframes(samples)
    (tmp_path / "closer.txt").write_text("the script")
    assert play(tmp_path, "closer", recordings=tmp_path).startswith(samples)


@needs_speech
def test_a_wrong_voice_or_device_is_named(tmp_path):
    with pytest.raises(SpeakerError, match="voice"):
        play(tmp_path, "closer", voice="zz")
    speaker = Speaker(SpeakerSettings("no-such-card"))
    speaker.say("closer")
    with pytest.raises(SpeakerError, match="audio open error"):
        until(lambda: not speaker.speaking())


def test_a_recording_that_is_no_wav_is_refused(tmp_path):
    (tmp_path / "wait.mp3").write_bytes(b"ID3")
    with pytest.raises(ConfigError, match=r"wait\.mp3: a recording must be a WAV"):
        SpeakerSettings("default", recordings=tmp_path).check()

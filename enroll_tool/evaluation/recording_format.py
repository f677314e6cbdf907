"""A `Recording` as bytes, for the cache."""

import numpy as np

from device.formats.arrays import ArrayDocument
from device.vision.phase import Problem
from device.vision.utterance import Utterance
from enroll_tool.recording import Recording

_DOCUMENT = ArrayDocument("recording", 1)
_PROBLEMS = (None, *Problem)


def to_bytes(recording: Recording) -> bytes:
    utterances = recording.utterances
    parts = {str(n): np.frombuffer(each.to_bytes(), np.uint8) for n, each in enumerate(utterances)}
    take, problem = (None, *utterances).index(recording.take), _PROBLEMS.index(recording.problem)
    return _DOCUMENT.dump({"facts": np.array([take, problem, recording.offset]), **parts})


def from_bytes(data: bytes) -> Recording:
    parts = _DOCUMENT.load(data)
    take, problem, offset = parts.pop("facts").tolist()
    utterances = tuple(Utterance.from_bytes(parts[str(n)].tobytes()) for n in range(len(parts)))
    return Recording(utterances, _PROBLEMS[int(problem)], (None, *utterances)[int(take)], offset)

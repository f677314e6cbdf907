import numpy as np
import pytest

from device.sim.clips import read_clip
from device.vision.phase import Problem
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.recording import record


def pictures(take):
    return [frame.image for frame in perform(PEOPLE[0], "a", take)]


@pytest.mark.parametrize("person", PEOPLE, ids=lambda person: str(person.seed))
def test_everyone_is_tracked_through_one_utterance(models, person):
    recording = record(perform(person, "open up"), models)
    assert len(recording.utterances) == 1
    assert 0.7 < recording.take.duration < 1.4


def test_silence_and_photos_have_a_face_but_no_motion(models):
    for frames in perform(PEOPLE[1], ""), photo(PEOPLE[1]):
        assert record(frames, models).problem is Problem.NO_MOTION


def test_a_take_repeats_and_takes_differ():
    assert np.array_equal(pictures(1), pictures(1))
    assert not np.array_equal(pictures(1)[0], pictures(2)[0])


@pytest.mark.parametrize("fps", [15, 60])
def test_a_written_clip_reads_back(tmp_path, fps):
    drawn = list(perform(PEOPLE[2], "a", fps=fps))
    read = list(read_clip(write_clip(tmp_path / "take.mp4", drawn)))
    assert [frame.time for frame in read] == pytest.approx([frame.time for frame in drawn])
    assert np.abs(read[-1].image.astype(int) - drawn[-1].image).mean() < 4

from concurrent.futures import Executor, Future

import cv2
import numpy as np
import pytest

from device.vision.frame import Frame
from device.vision.model_files import DETECTOR, ModelError
from device.vision.motion import glance, lip_motion
from device.vision.networks import Detector, Landmarker
from device.vision.phase import Problem
from device.vision.pose import Pose
from device.vision.sighting import NOSE_BASE
from device.vision.tracker import FaceTracker
from enroll_tool.drawn_faces import PEOPLE, perform

EMPTY = np.full((288, 360, 3), 90, np.uint8)


def still(person=0):
    return next(perform(PEOPLE[person], "")).image


def moved(image, shift=0j, step=1 + 0j):
    centre = complex(180, 144)
    return Pose(centre + shift - centre * step, step).inverse().sample(image, image.shape[:2])


class Late(Executor):
    """Does a job only when it is waited for, as on a board that is too slow."""

    def submit(self, job, *arguments):
        future = Future()
        future.result = lambda timeout: job(*arguments)
        return future


def track(models, images, executor=None):
    tracker = FaceTracker(models, executor=executor)
    return [tracker.update(Frame(n / 25, image)) for n, image in enumerate(images)]


@pytest.mark.parametrize("executor", [None, Late()])
def test_the_mouth_patch_holds_still_while_the_head_moves(models, executor):
    image, sways = still(), np.sin(np.arange(50) / 5)
    steps = np.exp((0.08 + 0.15j) * sways)
    seen = track(
        models,
        [moved(image, (25 + 8j) * s, t) for s, t in zip(sways, steps, strict=True)],
        executor,
    )
    assert {sighting.track for sighting in seen} == {1}
    glances = [glance(sighting.mouth) for sighting in seen]
    assert max(map(lip_motion, glances, glances[3:])) < 0.1
    assert max(cv2.absdiff(seen[0].mouth, sighting.mouth).mean() for sighting in seen) < 6


def test_the_landmark_network_runs_on_few_frames(models):
    seen = track(models, [frame.image for frame in perform(PEOPLE[0], "open up now")])
    assert sum(sighting.landmarks is not None for sighting in seen) < len(seen) / 5


def test_frames_go_on_while_landmarks_are_found_but_not_for_long(models):
    def anchored(executor):
        seen = track(models, [still()] * 30, executor)
        return [number for number, sighting in enumerate(seen) if sighting.picture]

    assert (anchored(None), anchored(Late())) == ([0, 20], [0, 24])


def test_a_failure_to_find_landmarks_is_not_hidden(models):
    class Broken(Executor):
        def submit(self, job, *arguments):
            (future := Future()).set_exception(MemoryError())
            return future

    with pytest.raises(MemoryError):
        track(models, [still()] * 30, Broken())


def test_another_face_in_the_same_place_is_another_track(models):
    seen = track(models, [still(0)] * 5 + [still(2)] * 10)
    assert (seen[4].track, seen[5], seen[-1].track) == (1, None, 2)


def test_a_gap_in_the_stream_breaks_the_track(models):
    tracker, image = FaceTracker(models), still()
    assert tracker.update(Frame(0, image))
    assert tracker.update(Frame(1, image)) is None


def test_the_nearest_face_is_followed_even_if_it_comes_second(models):
    far = moved(still(0), step=0.7)
    seen = track(models, [np.hstack([far, EMPTY])] * 5 + [np.hstack([far, still(1)])] * 35)
    assert seen[4].pose.place(NOSE_BASE).real < 360 < seen[-1].pose.place(NOSE_BASE).real
    assert seen[-1].track != seen[4].track


@pytest.mark.parametrize("arrival", [26, 29, 51])
def test_an_arriving_face_is_tracked_within_a_third_of_a_second(models, arrival):
    seen = track(models, [EMPTY] * arrival + [still()] * 8)
    assert not any(seen[:arrival])
    assert seen[-1]


def test_a_still_empty_scene_rarely_wakes_the_detector(models, monkeypatch):
    searches = []
    monkeypatch.setattr(Detector, "faces", lambda self, image: searches.append(1) or [])
    track(models, [EMPTY] * 250)
    assert len(searches) == 5


def test_a_face_that_leaves_is_lost_at_once(models):
    assert track(models, [still()] * 3 + [EMPTY])[-1] is None


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda image: image, None),
        (lambda image: image // 7, Problem.TOO_DARK),
        (lambda image: cv2.resize(image, None, fx=0.35, fy=0.35), Problem.TOO_SMALL),
        (lambda image: cv2.resize(image, None, fx=5, fy=5), None),
    ],
)
def test_picture_quality(models, change, problem):
    assert track(models, [change(still())])[0].problem is problem


def test_a_damaged_model_is_named(models, tmp_path):
    (tmp_path / DETECTOR).write_bytes((models / DETECTOR).read_bytes()[:-1])
    with pytest.raises(ModelError, match=f"{DETECTOR}: the face model is damaged"):
        Detector(tmp_path)
    with pytest.raises(ModelError, match="cannot read"):
        Landmarker(tmp_path)


def masked(colour):
    return lambda image: cv2.rectangle(image.copy(), (128, 174), (232, 236), colour, -1)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda image: cv2.convertScaleAbs(image, alpha=2.6), Problem.GLARE),
        (lambda image: image[:196].copy(), Problem.MOUTH_OUTSIDE),
        (lambda image: image[:220].copy(), None),
        (masked((225, 190, 140)), Problem.MOUTH_COVERED),
        (masked((30, 30, 30)), Problem.MOUTH_COVERED),
        (masked((146, 170, 216)), Problem.MOUTH_COVERED),
        (lambda image: cv2.merge([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] * 3), None),
    ],
    ids=["glare", "cut off", "chin cut off", "blue mask", "black scarf", "hand", "infrared"],
)
def test_lips_that_cannot_be_seen_are_named(models, change, problem):
    assert track(models, [change(still())])[0].problem is problem


@pytest.mark.parametrize(("fps", "problem"), [(7.5, Problem.SLOW_CAMERA), (12, None)])
def test_a_slow_camera_is_named(models, fps, problem):
    tracker, image = FaceTracker(models), still()
    assert [tracker.update(Frame(n / fps, image)) for n in range(4)][-1].problem is problem


def test_two_near_faces_are_both_followed_and_a_bystander_is_not(models):
    def count(size):
        return len(
            FaceTracker(models).faces(Frame(0, np.hstack([still(0), moved(still(1), step=size)])))
        )

    assert (count(0.9), count(0.48)) == (2, 1)


def test_an_ignored_face_costs_little_and_keeps_no_smaller_one_out(models):
    tracker, poster = FaceTracker(models), moved(still(0), step=1.3)
    images = [np.hstack([poster, EMPTY])] * 25 + [
        np.hstack([poster, moved(still(1), step=0.7)])
    ] * 5
    seen = [tracker.faces(Frame(n / 25, image), ignored={1}) for n, image in enumerate(images)]
    assert len({faces[0].time for faces in seen}) <= len(images) / 5 + 1
    assert [face.track for face in seen[-1]] == [1, 2]

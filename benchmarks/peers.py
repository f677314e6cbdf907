"""Time the peers, in their own environment, on arrays that `benchmarks.speed` has saved.

Prints {work: [CPU seconds, wall seconds]} as JSON.
"""

import importlib.util
import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import cv2
import dlib
import mediapipe
import numpy as np
from hmmlearn.hmm import GaussianHMM


def each(work, items):
    work(items[0])
    cpu, wall = time.process_time(), time.perf_counter()
    for item in items:
        work(item)
    return (time.process_time() - cpu) / len(items), (time.perf_counter() - wall) / len(items)


def face_mesh(frames):
    with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1) as mesh:
        return each(mesh.process, frames)


def recogniser(frames):
    """Howdy's work on a frame: find the face, align it and embed it."""
    weights = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
    find = dlib.get_frontal_face_detector()
    align = dlib.shape_predictor(str(weights / "shape_predictor_5_face_landmarks.dat"))
    net = dlib.face_recognition_model_v1(str(weights / "dlib_face_recognition_resnet_model_v1.dat"))

    def recognise(frame):
        for face in find(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 0):
            net.compute_face_descriptor(frame, align(frame, face), 1)

    return each(recognise, frames)


def chain(means):
    """A left-to-right model of unit Gaussians, which may stay, step or skip."""
    states, axes = means.shape
    moves = sum(np.eye(states, k=step) for step in range(3))
    model = GaussianHMM(states, covariance_type="diag")
    model.startprob_, model.transmat_ = np.eye(states)[0], moves / moves.sum(axis=1)[:, None]
    model.n_features, model.means_, model.covars_ = axes, means, np.ones((states, axes))
    return model


def hmms(means, frames, bounds):
    cuts = bounds * len(frames) // bounds[-1]
    jobs = [
        (chain(learner[first:last]), frames[start:end])
        for learner in means
        for (first, last), (start, end) in zip(pairwise(bounds), pairwise(cuts), strict=True)
    ]
    return each(lambda _: [model.decode(part) for model, part in jobs], range(20))


def main(path):
    with np.load(path) as saved:
        faces, empty = (np.ascontiguousarray(saved[name][..., ::-1]) for name in ("faces", "empty"))
        means, frames, bounds = saved["means"], saved["frames"], saved["bounds"]
    timings = {
        "mesh": face_mesh(faces),
        "mesh, empty": face_mesh(empty),
        "dlib": recogniser(faces[::25]),
        "hmmlearn, subunits": hmms(means, frames, bounds),
        "hmmlearn, chains": hmms(means, frames, bounds[[0, -1]]),
    }
    print(json.dumps(timings))


if __name__ == "__main__":
    main(sys.argv[1])

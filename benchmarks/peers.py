"""Time the peers, in their own environment, whenever `benchmarks.speed` asks.

Each line of input is JSON: the work's name, and a file of arrays to do it on. Each line of output
is the CPU seconds that one item took.
"""

import importlib.util
import json
import os
import sys
import time
from itertools import pairwise
from pathlib import Path

import cv2
import dlib
import mediapipe
import numpy as np
from hmmlearn.hmm import GaussianHMM

# MediaPipe hands each frame from thread to thread, which costs up to a third more across cores.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

WEIGHTS = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1)
find = dlib.get_frontal_face_detector()
align = dlib.shape_predictor(str(WEIGHTS / "shape_predictor_5_face_landmarks.dat"))
network = dlib.face_recognition_model_v1(str(WEIGHTS / "dlib_face_recognition_resnet_model_v1.dat"))


def each(work, items):
    began = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - began) / len(items)


def in_rgb(images):
    return [cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images]


def face_mesh(images):
    return each(mesh.process, in_rgb(images))


def dlib_frame(images):
    """Howdy's work on a frame: find the face, align it and describe it."""

    def recognise(image):
        for face in find(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), 0):
            network.compute_face_descriptor(image, align(image, face), 1)

    return each(recognise, in_rgb(images))


def dlib_descriptor(chips):
    return each(network.compute_face_descriptor, in_rgb(chips))


def chain(means):
    """A left-to-right model of unit Gaussians, which may stay, step or skip."""
    states, axes = means.shape
    moves = sum(np.eye(states, k=step) for step in range(3))
    model = GaussianHMM(states, covariance_type="diag")
    model.startprob_, model.transmat_ = np.eye(states)[0], moves / moves.sum(axis=1)[:, None]
    model.n_features, model.means_, model.covars_ = axes, means, np.ones((states, axes))
    return model


def hmmlearn(means, frames, bounds):
    """One model for each subunit of each learner, on its share of the frames."""
    cuts = bounds * len(frames) // bounds[-1]
    jobs = [
        (chain(learner[first:last]), frames[start:end])
        for learner in means
        for (first, last), (start, end) in zip(pairwise(bounds), pairwise(cuts), strict=True)
    ]

    def decode(_):
        return [model.decode(part) for model, part in jobs]

    decode(None)
    return each(decode, range(10))


WORK = {work.__name__: work for work in (face_mesh, dlib_frame, dlib_descriptor, hmmlearn)}

if __name__ == "__main__":
    for line in sys.stdin:
        name, path = json.loads(line)
        with np.load(path) as arrays:
            print(WORK[name](**arrays), flush=True)

"""Utterances of drawn people, tracked once for each test process."""

from functools import cache

from device.vision.face_network import load_face_network
from enroll_tool.drawn_faces import PEOPLE, perform
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record
from enroll_tool.training.enrolment import enrol

PASSWORD = "open up now"


@cache
def said(person=0, phrase=PASSWORD, take=0):
    return record(perform(PEOPLE[person], phrase, take), ensure_models()).take


def takes(count=3, person=0, phrase=PASSWORD):
    return {f"take {n}": said(person, phrase, n) for n in range(count)}


def network():
    return load_face_network(ensure_models())


@cache
def profile_of(person=0):
    """From the least that is allowed: three takes, no decoys and no face network."""
    return enrol(takes(person=person), {}).profile


@cache
def whole_face_profile_of(person=0):
    return enrol(takes(person=person), {}, network=network()).profile

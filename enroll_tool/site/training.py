"""Training a profile from stored takes."""

from collections.abc import Iterable, Mapping

from device.vision.utterance import Utterance
from enroll_tool.face_models import face_network
from enroll_tool.site.site import Site
from enroll_tool.site.takes import Material, Take
from enroll_tool.training.enrolment import Enrolment, enrol

Takes = dict[str, Take]
"""By the label that the administrator knows them by."""


def labelled(noun: str, takes: Iterable[Take]) -> Takes:
    return {f"stored {noun} {number}": take for number, take in enumerate(takes, 1)}


def utterances(takes: Mapping[str, Take]) -> dict[str, Utterance]:
    return {label: Utterance.from_bytes(take.utterance) for label, take in takes.items()}


def retrain(site: Site, material: Material, words: int | None) -> Enrolment:
    takes = utterances(labelled("take", material.takes))
    decoys = utterances(labelled("decoy", material.decoys))
    duress = utterances(labelled("duress take", material.duress))
    network = face_network(site.notify) if any(each.pictures for each in takes.values()) else None
    return enrol(
        takes, decoys, words, network=network, stored={*takes, *decoys, *duress}, duress=duress
    )

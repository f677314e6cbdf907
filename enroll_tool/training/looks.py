"""One person's utterances to their face template."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from device.matching import descriptor
from device.matching.descriptor import Describer
from device.matching.identity import design_filter
from device.matching.probe import Probe, View
from device.matching.template import MAX_LOOKS, FaceTemplate, Look
from device.vision.face_picture import FacePicture
from enroll_tool.training.filters import registered

ONE_LOOK = 0.90  # the mean similarity within a sitting


@dataclass(frozen=True, eq=False)
class Sample:
    """One clip of the person who is enrolling."""

    view: View
    """The same way round as their other clips."""
    descriptor: np.ndarray | None
    pictures: tuple[FacePicture, ...]


def descriptor_of(probe: Probe, network: Describer) -> np.ndarray:
    """(descriptor.SIZE,): of the pictures and their mirror images, so that either way matches."""
    pictures = [
        *probe.pictures,
        probe.utterance.pictures[0].mirrored(),
        probe.pictures[-1].mirrored(),
    ]
    return descriptor.normalised(np.mean([network.describe(each) for each in pictures], axis=0))


def sittings(descriptors: np.ndarray, most: int | None = None) -> list[np.ndarray]:
    """The rows of (n, descriptor.SIZE) descriptors, in groups that look alike."""
    if len(descriptors) == 1:
        return [np.arange(1)]
    tree = linkage(descriptors, "average", "cosine")
    labels = fcluster(tree, 1 - ONE_LOOK, "distance")
    if most and labels.max() > most:
        labels = fcluster(tree, most, "maxclust")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def face_template(samples: Sequence[Sample], mouths: Sequence[np.ndarray]) -> FaceTemplate:
    """From samples that have descriptors, and the registered mouth patches of each.

    Each sitting has a look, so that a few new takes are not outvoted by many old ones. Several
    sittings also have a look in common, which is the best guess at a day unlike any of them.
    """
    descriptors = np.array([sample.descriptor for sample in samples])
    discounts = np.array([discount(sample.pictures[-1]) for sample in samples], np.float32)
    eyes = registered([sample.view.eye_patches for sample in samples])
    groups = sittings(descriptors, MAX_LOOKS - 1)
    means = [descriptor.normalised(descriptors[group].mean(axis=0)) for group in groups]
    if len(groups) > 1:
        groups.append(np.arange(len(samples)))
        means.append(descriptor.normalised(np.mean(means, axis=0)))
    looks = []
    for mean, group in zip(means, groups, strict=True):
        filters = (design_filter([part[row] for row in group]) for part in (mouths, eyes))
        looks.append(Look(mean * (1 - discounts[group].mean()), *filters))
    return FaceTemplate.of(looks)


def discount(picture: FacePicture) -> float:
    """The share by which similarity to a blurred, faint or colourless picture is overstated.

    Strangers look more alike when both are seen so: by about these amounts on the corpora.
    """
    grey = cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine, middling, coarse = (cv2.GaussianBlur(grey, (0, 0), s)[45:130, 45:130] for s in (1, 2, 4))
    sharpness = (fine - middling).std() / ((middling - coarse).std() + 1e-6)
    blue, _, red = cv2.split(picture.pixels[60:130, 55:120])
    colour = cv2.absdiff(red, blue).mean() / (grey[60:130, 55:120].mean() + 1)
    return float(
        max(
            np.interp(sharpness, (0.3, 0.53), (0.085, 0)),
            np.interp((fine - coarse).std(), (3.3, 4.5), (0.03, 0)),
            np.interp(colour, (0.02, 0.04), (0.03, 0)),
        )
    )

"""One person's utterances to their face template."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from device.matching import descriptor
from device.matching.descriptor import Describer
from device.matching.identity import design_filter
from device.matching.probe import Probe
from device.matching.template import MAX_LOOKS, FaceTemplate, Look
from enroll_tool.training.filters import registered

ONE_LOOK = 0.90  # the mean similarity within a sitting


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


def face_template(
    descriptors: np.ndarray, mouths: Sequence[np.ndarray], eyes: Sequence[np.ndarray]
) -> FaceTemplate:
    """From each utterance's descriptor, registered mouth patches and eye patches.

    Each sitting has a look, so that a few new takes are not outvoted by many old ones. Several
    sittings also have a look in common, which is the best guess at a day unlike any of them.
    """
    groups = sittings(descriptors, MAX_LOOKS - 1)
    means = [descriptor.normalised(descriptors[group].mean(axis=0)) for group in groups]
    if len(groups) > 1:
        groups.append(np.arange(len(descriptors)))
        means.append(descriptor.normalised(np.mean(means, axis=0)))
    eyes = registered(eyes)
    return FaceTemplate.of(
        [
            Look(mean, *(design_filter([part[row] for row in group]) for part in (mouths, eyes)))
            for mean, group in zip(means, groups, strict=True)
        ]
    )

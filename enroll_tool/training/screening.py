"""Find the clips that show somebody else, and those that were filmed in a mirror."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from device.matching import descriptor
from device.matching.descriptor import Describer
from device.matching.face_gate import MIRROR_HANDICAP, MOUTH_THRESHOLD, STRONG_MOUTH
from device.matching.identity import design_filter
from device.matching.probe import Probe
from device.vision.utterance import Utterance
from enroll_tool.training.filters import registered
from enroll_tool.training.looks import Sample, descriptor_of, sittings

SAME_MOUTH = 8.75  # PSR between two single utterances
SAME_FACE = 0.84  # similarity between two sittings


def screen(
    clips: Mapping[str, Utterance],
    network: Describer | None,
    known: Collection[str],
    voters: Collection[str],
) -> dict[str, Sample]:
    """The clips of one person: whoever is in those named in `known`, or in most of `voters`."""
    probes = [Probe(each) for each in clips.values()]
    descriptors = [
        descriptor_of(probe, network) if network and probe.pictures else None for probe in probes
    ]
    plain, mirrored = _mouth_ratios(probes)
    people = _people(np.maximum(plain, mirrored - MIRROR_HANDICAP / 2), descriptors)
    person_in = dict(zip(clips, people.tolist(), strict=True))
    majority = [person for person, _ in Counter(person_in[name] for name in voters).most_common(1)]
    own = np.isin(people, [*majority, *(person_in[name] for name in known)])
    turned = _turned(plain * own, mirrored * own, int(own.argmax()))
    return {
        name: Sample(
            probe.mirrored if turned[row] else probe.plain, descriptors[row], probe.pictures
        )
        for row, (name, probe) in enumerate(zip(clips, probes, strict=True))
        if own[row]
    }


def same_person(
    old_takes: Sequence[Utterance], new_takes: Sequence[Utterance], network: Describer | None
) -> bool | None:
    """Whether two sets of takes show one person; None if that cannot be told.

    Without both faces there are only the mouths, which often do not match on another day.
    """
    old, new = ([Probe(take) for take in takes] for takes in (old_takes, new_takes))
    filter_ = design_filter(registered([probe.plain.mouth_patches for probe in old]))
    ratios = [max(view.mouth.likeness(filter_).psr for view in (p.plain, p.mirrored)) for p in new]
    if np.median(ratios) >= MOUTH_THRESHOLD:
        return True
    seen = [[probe for probe in probes if probe.pictures] for probes in (old, new)]
    if network is None or not all(seen):
        return None
    before, now = (
        _sitting_means(np.stack([descriptor_of(probe, network) for probe in probes]))[1]
        for probes in seen
    )
    return bool((before @ now.T).max() >= SAME_FACE)


def _mouth_ratios(probes: Sequence[Probe]) -> tuple[np.ndarray, np.ndarray]:
    """(n, n) PSR between each two, as they are and with one of them mirrored."""
    filters = [design_filter([probe.plain.mouth_patches]) for probe in probes]
    plain = np.array(
        [[probe.plain.mouth.likeness(each).psr for each in filters] for probe in probes]
    )
    plain = (plain + plain.T) / 2
    mirrored = np.zeros_like(plain)
    # Clips that are linked as they stand are the same way round, so only the rest are tried.
    _, groups = connected_components(plain >= STRONG_MOUTH)
    for row, column in np.argwhere(groups[:, None] < groups).tolist():
        ratio = probes[row].mirrored.mouth.likeness(filters[column]).psr
        mirrored[row, column] = mirrored[column, row] = ratio
    return plain, mirrored


def _people(ratios: np.ndarray, descriptors: Sequence[np.ndarray | None]) -> np.ndarray:
    """(n,) a number for the person in each clip. More is asked of mouths if faces are seen."""
    linked = ratios >= SAME_MOUTH
    if seen := [row for row, each in enumerate(descriptors) if each is not None]:
        groups, means = _sitting_means(np.stack([each for each in descriptors if each is not None]))
        sitting = np.empty(len(seen), int)
        for number, group in enumerate(groups):
            sitting[group] = number
        linked[np.ix_(seen, seen)] = (means @ means.T >= SAME_FACE)[np.ix_(sitting, sitting)]
    linked |= ratios >= MOUTH_THRESHOLD
    return np.asarray(connected_components(linked)[1])


def _sitting_means(descriptors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    groups = sittings(descriptors)
    return groups, descriptor.normalised(
        np.stack([descriptors[each].mean(axis=0) for each in groups])
    )


def _turned(plain: np.ndarray, mirrored: np.ndarray, first: int) -> np.ndarray:
    """(n,) which clips to mirror so that all face like the first, by the surest pairs first."""
    flips = (mirrored - MIRROR_HANDICAP > plain) & (mirrored >= SAME_MOUTH)
    sureness = np.where(flips, mirrored, plain)
    turned, placed = np.zeros(len(plain), bool), np.arange(len(plain)) == first
    while not placed.all():
        open_pairs = np.where(placed[:, None] & ~placed, sureness, -np.inf)
        known, new = np.unravel_index(open_pairs.argmax(), open_pairs.shape)
        turned[new], placed[new] = turned[known] ^ flips[known, new], True
    return turned

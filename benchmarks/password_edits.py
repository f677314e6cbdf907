"""Right and wrong attempts that the corpora lack, made by editing the ones that they have."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.spoken_accounts import Spoken
from device.matching.features import DCT_ORDER, resample, timed_features

REST = 6  # frames at each end of an utterance
MOST_PACE = 1.28  # every edit is also sped or slowed, so that length alone tells nothing
_APPEARANCE = DCT_ORDER * (DCT_ORDER + 1) // 2


def edits(
    right: Spoken, others: Sequence[Spoken], rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Kinds of attempt and their features, from a right one and its sitting's other phrases."""
    count = min(max(len(right.words), 2), 4)
    before, *words, after = _split(right.description, count)
    yield "paced", _joined([right.description], rng.choice([-1, 1]) * rng.uniform(0.5, 1))

    order = rng.permutation(count)
    while (order == np.arange(count)).all():
        order = rng.permutation(count)
    swapped = [before, *(words[index] for index in order), after]
    yield "reordered", _joined(swapped if rng.random() < 0.7 else [right.description[::-1]], rng)

    lost = {rng.integers(count)} if count == 4 and rng.random() < 0.5 else range(count // 2, count)
    kept = [word for index, word in enumerate(words) if index not in lost]
    yield "missing", _joined([before, *kept, after], rng)

    if not others:
        return
    other = others[rng.integers(len(others))]
    lead, *theirs, tail = _split(other.description, min(len(other.words), 4))
    place = rng.integers(1, count)
    longer = (
        [lead, theirs[0], *words, after],
        [before, *words, theirs[-1], tail],
        [before, *words[:place], theirs[rng.integers(len(theirs))], *words[place:], after],
    )
    yield "added", _joined(longer[rng.choice(3, p=[0.4, 0.4, 0.2])], rng)

    # Words are found by equal shares, which holds only for digits. No join shows in features.
    if len(right.words) == len(other.words) == 4:
        place = rng.choice([n for n in range(4) if other.words[n] != right.words[n]]) + 1
        parts = _split(right.features, 4, rest=4)
        parts[place] = _split(other.features, 4, rest=4)[place]
        yield "substituted", np.concatenate(parts)


def _split(track: np.ndarray, words: int, rest: int = REST) -> list[np.ndarray]:
    return np.split(track, np.linspace(rest, len(track) - rest, words + 1).round().astype(int))


def _joined(parts: Sequence[np.ndarray], pace: float | np.random.Generator) -> np.ndarray:
    """The features of descriptions in a row, at a pace from -1 to 1, or a random one."""
    joined = [parts[0]]
    for part in map(np.copy, parts[1:]):
        part[:, _APPEARANCE:] += joined[-1][-1, _APPEARANCE:] - part[0, _APPEARANCE:]
        joined.append(part)
    track = np.concatenate(joined)
    factor = MOST_PACE ** (pace if isinstance(pace, float) else pace.uniform(-1, 1))
    places = np.linspace(0, len(track) - 1, round(len(track) * factor))
    return timed_features(resample(track, places))[0]

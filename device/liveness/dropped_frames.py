"""A slow board skips frames, but the camera's delay is in the frames that it took."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

_LONGEST_RUN = 4
_TOLERANCE = 0.15  # frames; a gap that is no whole number of them is a change of rate


class Moment(NamedTuple):
    time: float
    region: np.ndarray
    level: float
    """Of the pattern, as set after this frame."""


def filled_in(moments: Sequence[Moment]) -> Iterator[Moment]:
    """The moments, with a blend of its neighbours in the place of each frame that was skipped."""
    gaps = np.diff([moment.time for moment in moments]).tolist()
    for index, gap in enumerate(gaps):
        before, after = moments[index : index + 2]
        yield before
        frames = gap / max(min(gaps[max(index - 3, 0) : index + 4]), 1e-3)
        if abs(frames - round(frames)) < _TOLERANCE and frames < _LONGEST_RUN + 1:
            for skipped in range(1, round(frames)):
                share = skipped / round(frames)
                region = cv2.addWeighted(before.region, 1 - share, after.region, share, 0)
                yield Moment(before.time + share * gap, region, before.level)
    yield from moments[-1:]

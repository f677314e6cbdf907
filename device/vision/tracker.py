"""Find the faces that are near enough to be visitors, and keep a track of each."""

from collections.abc import Container
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import cv2

from device.supervisor import InlineExecutor
from device.vision.anchor import find_anchor
from device.vision.flicker import Flicker
from device.vision.frame import Frame
from device.vision.networks import Detector, FaceBox, Landmarker
from device.vision.phase import Problem
from device.vision.quality import FrameRate
from device.vision.search import Lookout
from device.vision.sighting import Sighting
from device.vision.track import Track

LANDMARK_INTERVAL = 0.8  # seconds; half of it for a face that is unfit or changing
MAX_FACES = 3
MAX_IGNORED = 6
_BYSTANDER = 0.6  # of the nearest face's size
_UNSETTLED = 0.8  # seconds after a jolt, which flicker may have caused
_IGNORED_INTERVAL = 0.2  # seconds between looks at an ignored face
_IGNORED_LANDMARK_INTERVAL = 10.0


class FaceTracker:
    def __init__(
        self,
        models: Path,
        landmark_interval: float = LANDMARK_INTERVAL,
        executor: Executor | None = None,
    ) -> None:
        """With an `executor`, routine landmarks are found there, and frames go on meanwhile."""
        cv2.setNumThreads(1)  # on pictures this small, its workers spend more than they save
        self._detector = Detector(models)
        self._landmarker = Landmarker(models)
        self._landmark_interval = landmark_interval
        self._executor = executor or InlineExecutor()
        self._numbered = 0
        self.reset()

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._lookout, self._rate, self._flicker = Lookout(), FrameRate(), Flicker()

    def update(self, frame: Frame) -> Sighting | None:
        """The nearest face alone."""
        return max(self.faces(frame), key=lambda face: face.eye_span, default=None)

    def faces(
        self, frame: Frame, ignored: Container[int] = (), pictured: Container[int] = ()
    ) -> list[Sighting]:
        """The latest sighting of each track, the oldest track first.

        `ignored` tracks, such as a poster's, are looked at less often and keep nobody else out.
        `pictured` tracks need no more pictures for now, and so half as many landmarks.
        """
        if self._tracks:
            jolted = any(frame.time - track.jolted < _UNSETTLED for track in self._tracks)
            self._flicker.update(frame, closely=jolted)
        kept = [track for track in self._tracks if self._follow(track, frame, ignored, pictured)]
        if len(kept) < len(self._tracks):
            # The next frame is searched, and not this one, in which the face may be half gone.
            self._tracks, self._lookout = kept, Lookout()
            if not kept:
                self._rate = FrameRate()
        else:
            watched = [track for track in kept if track.number not in ignored]
            resting = self._lookout.resting(frame.time, bool(watched))
            if not resting and self._lookout.due(frame, [track.box for track in watched]):
                self._search(frame, ignored)
        if self._tracks and self._rate.too_slow(frame.time):
            return [replace(track.sighting, problem=Problem.SLOW_CAMERA) for track in self._tracks]
        return [track.sighting for track in self._tracks]

    def _follow(
        self, track: Track, frame: Frame, ignored: Container[int], pictured: Container[int]
    ) -> bool:
        if track.number not in ignored:
            return track.follow(frame, self._landmark_interval * (1 + (track.number in pictured)))
        if 0 <= frame.time - track.sighting.time < _IGNORED_INTERVAL:
            return True
        return track.follow(frame, _IGNORED_LANDMARK_INTERVAL)

    def _search(self, frame: Frame, ignored: Container[int]) -> None:
        if not self._tracks:
            self._flicker.update(frame, closely=True)
        idle = [track for track in self._tracks if track.number in ignored][:MAX_IGNORED]
        active = [track for track in self._tracks if track.number not in ignored]
        boxes = [box for box in self._detector.faces(frame.image) if not _among(box, idle)]
        nearest = 0.0  # the detector's sizes are compared only with each other
        for box in boxes[:MAX_FACES]:
            if abs(box.side) < _BYSTANDER * nearest:
                break
            if not _among(box, active):
                if (track := self._acquire(frame, box)) is None:
                    continue
                active.append(track)
            nearest = max(nearest, abs(box.side))
        active.sort(key=lambda track: -track.sighting.eye_span)
        least = _BYSTANDER * active[0].sighting.eye_span if active else 0
        near = [track for track in active[:MAX_FACES] if track.sighting.eye_span >= least]
        self._tracks = sorted(idle + near, key=lambda track: track.number)

    def _acquire(self, frame: Frame, box: FaceBox) -> Track | None:
        # The detector's box is loose, so the first landmarks only place a better one.
        if (landmarks := self._landmarker.landmarks(frame.image, box)) is None:
            return None
        anchor = find_anchor(self._landmarker, frame, FaceBox.around(landmarks))
        if anchor is None or _among(anchor.box, self._tracks):
            return None
        self._numbered += 1
        return Track(self._numbered, frame, anchor, self._landmarker, self._flicker, self._executor)


def _among(box: FaceBox, tracks: list[Track]) -> bool:
    return any(abs(box.centre - track.box.centre) < abs(track.box.side) / 2 for track in tracks)

"""The corpora as the password gate sees them: each owner's clips, registered and described."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from device.matching.features import describe, timed_features
from device.matching.identity import Texture, design_filter
from device.matching.patches import patches_of, warp
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip, read_manifest
from enroll_tool.evaluation.protocol import Case, Presentation, accounts_of
from enroll_tool.training.augment import nuisance
from enroll_tool.training.filters import registered

MOST_IN_FILTER = 15


@dataclass(frozen=True, eq=False)
class Spoken:
    clip: Clip
    description: np.ndarray
    features: np.ndarray

    @classmethod
    def of(cls, clip: Clip, patches: np.ndarray) -> "Spoken":
        description = describe(patches)
        return cls(clip, description, timed_features(description)[0])

    @property
    def words(self) -> list[str]:
        return self.clip.phrase.split()


@dataclass(frozen=True, eq=False)
class SpokenAccount:
    corpus: str
    takes: list[Spoken]
    decoys: list[Spoken]
    nuisance: np.ndarray
    tests: dict[Case, list[Spoken]]
    """The owner's own: genuine, near and A."""


def spoken_accounts(folders: Sequence[Path], footage: Footage) -> Iterator[SpokenAccount]:
    """Of every corpus in the folders. A corpus and its reverse count as one."""
    for manifest in sorted(path for folder in folders for path in folder.glob("*/clips.csv")):
        clips = read_manifest(manifest.parent)
        patches = {
            clip: patches_of(take.mouths)
            for clip in clips
            if (take := footage.recording(Presentation(clip)).take)
            # A mouth crop that is framed anew has no eyes to be scaled by, as it has at a door.
            and not (clip.view == "mouth" and clip.session != 1)
        }
        for person in dict.fromkeys(clip.person for clip in patches if clip.role == "enrol"):
            own = [clip for clip in patches if clip.person == person]
            enrolled = [patches[clip] for clip in own if clip.role != "test"]
            filter_ = design_filter(registered(enrolled[:MOST_IN_FILTER]))
            placed = {clip: _placed(patches[clip], filter_) for clip in own}
            spoken = {clip: Spoken.of(clip, placed[clip]) for clip in own}
            tests = [spoken[clip] for clip in own if clip.role == "test"]
            for account in accounts_of(own):
                yield SpokenAccount(
                    manifest.parent.name.removesuffix("-reversed"),
                    [spoken[clip] for clip in account.takes],
                    [spoken[clip] for clip in account.decoys],
                    nuisance([placed[clip] for clip in account.takes], np.random.default_rng(0)),
                    {
                        case: [each for each in tests if account.case_of(each.clip) is case]
                        for case in (Case.GENUINE, Case.NEAR, Case.A)
                    },
                )


def _placed(patches: np.ndarray, filter_: np.ndarray) -> np.ndarray:
    return warp(patches, Texture(patches).likeness(filter_).registration)

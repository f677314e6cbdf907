"""Liu and Cheung (2014): multi-boosted HMMs, and the six methods that they compare them with."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from device.errors import LipgateError
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.method import split_failures
from enroll_tool.evaluation.papers import baum_welch, segmentation
from enroll_tool.evaluation.papers.lip_features import CATEGORIES, FrontEnd, normalise, shape
from enroll_tool.evaluation.papers.lip_track import LipTrack, OnLipTracks, lip_track
from enroll_tool.evaluation.papers.subunit_models import Ensemble, SingleModel
from enroll_tool.evaluation.protocol import Account, Outcome, Presentation, Trial
from enroll_tool.evaluation.workers import Workers
from enroll_tool.training.boosting import random_subspace

STATES, MIXTURES = 3, 2
MAX_IMPOSTORS = 90  # a subunit: the most that the paper trains against
BORROWED_TAKES = 2  # of each other account, as in the paper
# The paper gives neither of these.
ITERATIONS = 5
VARIANCE_FLOOR = 1.0  # of a feature's variance over its subunit

_Models = Sequence[SingleModel | Ensemble]


@dataclass(frozen=True)
class LiuCheung(OnLipTracks):
    segmented: bool = True
    ordered: bool = True
    """An HMM, as against a Gaussian mixture."""
    rounds: int = 30
    """0 for one model, unboosted."""
    subspace: float = 0.7
    data_sharing: bool = True
    categories: tuple[str, ...] = CATEGORIES

    note = (
        "As in the paper, this method also trains on other accounts' enrol rows: for its PCA "
        "basis, and as impostors. Its thresholds come from those rows, the takes and the decoys."
    )

    def enrol(self, footage: Footage, accounts: Sequence[Account], workers: Workers) -> "Trained":
        takes = [clip for account in accounts for clip in account.takes]
        tracks = list(filter(None, (lip_track(footage, Presentation(clip)) for clip in takes)))
        if not tracks:
            raise LipgateError("no enrol clip holds an utterance")
        categories = [c for c in self.categories if c != "shape" or takes[0].view == "face"]
        if not categories:
            raise LipgateError("mouth clips have no shape features")
        cutter = Cutter(footage, FrontEnd.fit(tracks, categories), self.segmented)
        if min(cutter.front_end.sizes) * self.subspace < 1:
            raise LipgateError(f"a subspace of {self.subspace} leaves a category no feature")
        results = workers.map("Enrolling", partial(self._train, cutter, accounts), accounts)
        return Trained(cutter, *split_failures(accounts, results))

    def _train(self, cutter: "Cutter", accounts: Sequence[Account], own: Account) -> _Models | str:
        rng = np.random.default_rng(zlib.crc32(f"{own.person} {own.phrase}".encode()))
        borrowed = [c for each in accounts if each != own for c in each.takes[:BORROWED_TAKES]]
        takes = cutter.labelled(own.takes, own.words)
        pool = takes + cutter.labelled([*own.decoys, *borrowed], own.words)
        count = own.words if self.segmented else 1
        if len(takes) < 2 * count:
            return "fewer than two takes hold an utterance"

        # A whole-phrase model gets as many Gaussians as the subunits' models have together.
        gaussians = STATES * MIXTURES * own.words // count
        fit = partial(
            baum_welch.fit,
            states=gaussians // MIXTURES if self.ordered else 1,
            mixtures=MIXTURES if self.ordered else gaussians,
            iterations=ITERATIONS,
            variance_floor=VARIANCE_FLOOR,
            rng=rng,
        )
        subspace = partial(random_subspace, cutter.front_end.sizes, self.subspace, rng)
        models = []
        for index in range(count):
            genuine = np.stack([unit for _, unit in takes[index::count]])
            others = [unit for label, unit in pool if label != takes[index][0]]
            if not others:
                return "nothing to train against"
            impostors = np.stack([others[n] for n in rng.permutation(len(others))[:MAX_IMPOSTORS]])
            model = (
                Ensemble.train(genuine, impostors, fit, subspace, self.rounds, self.data_sharing)
                if self.rounds
                else SingleModel.train(genuine, impostors, fit)
            )
            if model is None:
                return "no learner was better than chance"
            models.append(model)
        return models


_PLAIN = partial(LiuCheung, subspace=1.0, data_sharing=False)
VARIANTS = {
    "liu-cheung": LiuCheung(),
    "gmm": _PLAIN(segmented=False, ordered=False, rounds=0),
    "hmm": _PLAIN(segmented=False, rounds=0),
    "s-gmm": _PLAIN(ordered=False, rounds=0),
    "s-hmm": _PLAIN(rounds=0),
    "boosted-gmm": _PLAIN(segmented=False, ordered=False),
    "boosted-hmm": _PLAIN(segmented=False),
}


@dataclass(frozen=True)
class Cutter:
    """From clips to the aligned sequences that the models see."""

    footage: Footage
    front_end: FrontEnd
    segmented: bool

    def units(self, track: LipTrack, words: int) -> np.ndarray:
        """(words, 30, features), or unsegmented (1, 30 × words, features)."""
        count = words if self.segmented else 1
        length = segmentation.SUBUNIT_FRAMES * words // count
        features, boundaries = self.front_end.features(track), _boundaries(track, count)
        return normalise(segmentation.align(features, boundaries, length))

    def labelled(self, clips: Sequence[Clip], words: int) -> list[tuple[object, np.ndarray]]:
        """The clips' units, sized for a password of so many words, with who says what in each."""
        units: list[tuple[object, np.ndarray]] = []
        for clip in clips:
            if track := lip_track(self.footage, Presentation(clip)):
                said = clip.phrase.casefold().split() if self.segmented else [clip.phrase]
                cut = self.units(track, len(said) if self.segmented else words)
                units += zip([(clip.person, part) for part in said], cut, strict=True)
        return units


@dataclass(frozen=True)
class Trained:
    cutter: Cutter
    models: Mapping[Account, _Models]
    failures: Mapping[Account, str]

    def score(
        self, probes: Sequence[Presentation], accounts: Sequence[Account]
    ) -> list[list[Outcome]]:
        tracks = list(filter(None, (lip_track(self.cutter.footage, probe) for probe in probes)))
        units = {
            words: np.stack([self.cutter.units(track, words) for track in tracks], axis=1)
            for words in {account.words for account in accounts}
        }
        columns = [_verify(self.models[account], units[account.words]) for account in accounts]
        return [list(row) for row in zip(*columns, strict=True)]

    def findings(self, trials: Sequence[Trial]) -> dict[str, float]:
        """The cuts between words, against the manifest's. The two ends are taken as found."""
        rows = []
        for clip in dict.fromkeys(trial.probe.clip for trial in trials):
            words = len(clip.word_starts)
            if self.cutter.segmented and words > 1:
                track = lip_track(self.cutter.footage, Presentation(clip))
                rows += [_against_word_starts(track, clip)] if track else []
        if not rows:
            return {}
        return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def _verify(models: _Models, units: np.ndarray) -> list[Outcome]:
    """Algorithm 3, line 19, on (subunits, probes, frames, features): every subunit must pass."""
    distances = np.array([model.distance(each) for model, each in zip(models, units, strict=True)])
    excess = distances - [[model.threshold] for model in models]
    return [
        Outcome(
            "match" if over.max() < 0 else f"subunit {over.argmax() + 1} failed",
            -worst,
            bool(over.max() < 0),
        )
        for worst, over in zip(distances.max(axis=0).tolist(), excess.T, strict=True)
    ]


def _boundaries(track: LipTrack, subunits: int) -> np.ndarray:
    if subunits == 1 or not track.outlines.size:
        return segmentation.equal_parts(len(track.frames), subunits)
    return segmentation.valley_search(shape(track.outlines)[:, -1], subunits)


def _against_word_starts(track: LipTrack, clip: Clip) -> dict[str, float]:
    count, words, starts = len(track.frames), len(clip.word_starts), clip.word_starts
    true = np.array(
        [min(track.frames[0], starts[1] - 1), *starts[1:], max(track.frames[-1], starts[-1] + 1)]
    )
    ways = {
        "valley search": _boundaries(track, words),
        "equal parts": segmentation.equal_parts(count, words),
    }
    shares = {}
    for way, places in ways.items():
        found = np.interp(places, np.arange(count), track.frames)
        shares[f"Segmentation error, {way}"] = segmentation.segmentation_error(found, true)
        shares[f"Cuts within 3 frames, {way}"] = float(np.mean(abs(found - true)[1:-1] <= 3))
    return shares

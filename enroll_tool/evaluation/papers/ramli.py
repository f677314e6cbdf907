"""Ramli, Samad and Hussain (2008): a UMACE filter on mouth images, with average fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import cv2
import numpy as np

from device.matching.umace import correlate, peak_to_sidelobe, spectra, umace
from device.vision.sighting import FACE_SHAPE
from enroll_tool.evaluation import metrics
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.method import split_failures
from enroll_tool.evaluation.papers.lip_localiser import PICTURE_HEIGHT, LipLocaliser
from enroll_tool.evaluation.papers.lip_track import OnLipTracks, lip_track
from enroll_tool.evaluation.protocol import Account, Case, Outcome, Presentation, Trial
from enroll_tool.evaluation.workers import Workers

PATCH_SIZE = (90, 60)  # columns, rows
FRAMES = 20


def mace(images: np.ndarray) -> np.ndarray:
    """Eq. 1 with c all ones, from (n, rows, columns) images, as a half spectrum."""
    full = np.fft.fft2(images)
    weighted = full / ((abs(full) ** 2).mean(axis=0) + 1e-12)
    gram = (full.reshape(len(full), -1).conj() @ weighted.reshape(len(full), -1).T).real
    shares = np.linalg.lstsq(gram, np.ones(len(full)), rcond=None)[0]  # a frame may come twice
    half = np.tensordot(shares, weighted, 1)[:, : images.shape[2] // 2 + 1]
    return (half * images[0].size).astype(np.complex64)


def total_success(genuine: np.ndarray, impostor: np.ndarray) -> int:
    """Eq. 17's count of right answers, at the threshold that suits these very scores best."""
    if not len(genuine) or not len(impostor):
        return len(impostor) + int(np.isfinite(genuine).sum())
    far, frr = metrics.error_curve(genuine, impostor)
    return round(((1 - far) * len(impostor) + (1 - frr) * len(genuine)).max())


@dataclass(frozen=True)
class Cropper:
    footage: Footage
    localiser: LipLocaliser | None
    """None for mouth clips, which are the patch already."""

    def patches(self, probe: Presentation) -> tuple[np.ndarray, list[bool]]:
        """(up to FRAMES, 60, 90) grey patches, and for each frame whether the mouth was found.

        Found means nearer to the landmarks' lip centre than the lips' corners are.
        """
        patches, found = [], []
        if track := lip_track(self.footage, probe):
            outlines = dict(zip(track.frames[:FRAMES].tolist(), track.outlines, strict=False))
            frames = islice(enumerate(self.footage.frames(probe)), max(outlines) + 1)
            for outline, image in ((outlines[n], f.image) for n, f in frames if n in outlines):
                if self.localiser is None:
                    patches.append(cv2.resize(image, PATCH_SIZE, interpolation=cv2.INTER_AREA))
                    continue
                scale = min(PICTURE_HEIGHT / len(image), 1)
                picture = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                if (lips := self.localiser.lips(picture)) is None:
                    found.append(False)
                    continue
                centre = int(lips.real) + 0.5, int(lips.imag) + 0.5  # whole pixels, so no blur
                patches.append(cv2.getRectSubPix(picture, PATCH_SIZE, centre))
                miss = abs(lips / scale - complex(*outline.mean(axis=0)))
                found.append(bool(miss < np.ptp(outline[:, 0]) / 2))
        greys = [cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY) for patch in patches]
        return np.array(greys, np.float32).reshape(-1, *PATCH_SIZE[::-1]), found


@dataclass(frozen=True)
class Template:
    filters: Mapping[str, np.ndarray]
    threshold: float


class Ramli(OnLipTracks):
    note = (
        "The skin model and face template come from every account's first enrol row. An account's "
        "threshold is its lowest score for a take left out of the filter."
    )

    def enrol(self, footage: Footage, accounts: Sequence[Account], workers: Workers) -> "Trained":
        firsts = [account.takes[0] for account in accounts if account.takes[0].view == "face"]
        faces = workers.map("Sampling skin", partial(_face_patch, footage), firsts)
        cropper = Cropper(footage, LipLocaliser.fit(faces) if faces else None)
        results = workers.map("Enrolling", partial(_design, cropper), accounts)
        return Trained(cropper, *split_failures(accounts, results))


@dataclass(frozen=True)
class Trained:
    cropper: Cropper
    templates: Mapping[Account, Template]
    failures: Mapping[Account, str]

    def score(
        self, probes: Sequence[Presentation], accounts: Sequence[Account]
    ) -> list[list[Outcome]]:
        templates = [self.templates[account] for account in accounts]
        return [_verify(*self.cropper.patches(probe), templates) for probe in probes]

    def findings(self, trials: Sequence[Trial]) -> dict[str, float]:
        """The paper's impostors are other people, so the owner's wrong phrases are left out."""
        shares = {}
        by_clip = {t.probe.clip: t.outcome.detail["found"] for t in trials if t.outcome.detail}
        if found := [each for frames in by_clip.values() for each in frames]:
            shares["Frames in which the mouth was found"] = sum(found) / len(found)
        trials = [trial for trial in trials if trial.case not in (Case.A, Case.NEAR)]
        strangers = sum(trial.case is not Case.GENUINE for trial in trials)
        if 0 < strangers < len(trials):
            shares["TSR of denying everyone"] = strangers / len(trials)
            right = sum(not trial.wrong for trial in trials)
            shares["TSR at thresholds from enrolment"] = right / len(trials)
            for name in ("UMACE", "MACE"):
                shares[f"Best TSR, {name}, fused"] = _best_tsr(trials, name, fused=True)
                shares[f"Best TSR, {name}, single frames"] = _best_tsr(trials, name, fused=False)
        return shares


def _face_patch(footage: Footage, clip: Clip) -> np.ndarray:
    shot = footage.shot(clip)
    return shot.face.sample(shot.images[0], FACE_SHAPE)


def _design(cropper: Cropper, account: Account) -> Template | str:
    cropped = (cropper.patches(Presentation(clip))[0] for clip in account.takes)
    images = [patches for patches in cropped if len(patches)]
    if len(images) < 2:
        return "the lips were found in fewer than two takes"
    takes = [spectra(patches) for patches in images]
    left_out = [
        _psr(take, umace(np.concatenate(takes[:index] + takes[index + 1 :]))).mean()
        for index, take in enumerate(takes)
    ]
    filters = {"UMACE": umace(np.concatenate(takes)), "MACE": mace(np.concatenate(images))}
    return Template(filters, float(min(left_out)))


def _psr(frames: np.ndarray, filter_: np.ndarray) -> np.ndarray:
    return peak_to_sidelobe(correlate(frames, filter_), sidelobe=20, mask=5)


def _verify(patches: np.ndarray, found: list[bool], templates: Sequence[Template]) -> list[Outcome]:
    if not len(patches):
        return [Outcome("no lips found", acquired=False, detail={"found": found})] * len(templates)
    frames, outcomes = spectra(patches), []
    for template in templates:
        psrs = {name: _psr(frames, filter_) for name, filter_ in template.filters.items()}
        score = float(psrs["UMACE"].mean())  # Eq. 13
        granted = score >= template.threshold
        reason = "match" if granted else "low PSR"
        outcomes.append(Outcome(reason, score, granted, detail={"found": found, **psrs}))
    return outcomes


def _best_tsr(trials: Sequence[Trial], name: str, fused: bool) -> float:
    """With each account's threshold chosen on its test scores, as the paper does."""
    scores: dict[Account, tuple[list[float], list[float]]] = {t.account: ([], []) for t in trials}
    for trial in trials:
        psrs = (trial.outcome.detail or {}).get(name, np.full(FRAMES, -np.inf))
        scores[trial.account][trial.case is not Case.GENUINE].extend(
            [psrs.mean()] if fused else psrs
        )
    right = sum(total_success(np.array(own), np.array(other)) for own, other in scores.values())
    return right / sum(len(own) + len(other) for own, other in scores.values())

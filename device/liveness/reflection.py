"""How the light on a face changed from each frame to the next.

Light that falls on a face multiplies its picture: brows stay dark and cheeks brighten. Glare on
a screen adds the same to both. Each step is therefore split, by least squares, into a multiple of
the face's own shading, a smooth veil, and a small shift.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from device.vision.sighting import Sighting
from device.vision.tone import Tone

REGION = np.s_[:48, 8:64]
"""Of the face patch: from the brows to the upper lip, which speech hardly moves."""
_ROWS, _COLUMNS = _CELLS = 12, 14
_Y, _X = np.mgrid[-1 : 1 : _ROWS * 1j, -1 : 1 : _COLUMNS * 1j].astype(np.float32)
_VEIL = np.ones_like(_X), _X, _Y
_RIDGE = 1e-7 * np.eye(6, dtype=np.float32)
_FITS = 3
_FLICKER_HZ = 100, 120
_WHITE = 218  # the grey level at which skin's red clips, and tone curves are least sure
_BURNT_OUT = 0.2  # the share of white pixels at which a cell no longer answers to light
_MIN_CELLS = 36


def light_on(sighting: Sighting) -> float:
    """The mean linear light on a face, from 0 to 1."""
    return cv2.mean(cv2.LUT(sighting.face[REGION], sighting.tone.light))[0]


@dataclass(frozen=True, slots=True)
class Steps:
    """Changes between n + 1 frames, as shares of the light on the face."""

    cells: np.ndarray
    """(n, cells) The whole change."""
    shading: np.ndarray
    """(n,) The part of it that is in proportion to the face's own shading."""
    weight: np.ndarray
    """(n,) Low where the face blinked or jerked."""
    face: np.ndarray
    """(rows, columns) The mean picture, whose own mean is 1."""
    usable: np.ndarray
    """(cells,) 1, or 0 where the face is burnt out."""

    @classmethod
    def between(cls, regions: np.ndarray, tone: Tone) -> "Steps | None":
        """From (n + 1, rows, columns) uint8 pictures of REGION. None if they are mostly white."""
        brightest = regions[regions.reshape(len(regions), -1)[:, ::7].sum(axis=1).argmax()]
        white = (brightest >= _WHITE).astype(np.float32)
        white = cv2.resize(white, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        usable = (white < _BURNT_OUT).astype(np.float32).ravel()
        if usable.sum() < _MIN_CELLS:
            return None
        light = cv2.LUT(regions.reshape(-1, regions.shape[2]), tone.light)
        light = cv2.resize(light, (_COLUMNS, _ROWS * len(regions)), interpolation=cv2.INTER_AREA)
        light = light.reshape(len(regions), -1)
        level = light.mean(axis=1, keepdims=True)
        cells = 2 * np.diff(light, axis=0) / (level[1:] + level[:-1])
        face = (light / level).mean(axis=0).reshape(_CELLS)

        basis = np.stack([face, *np.gradient(face), *_VEIL]).reshape(6, -1)
        trust = usable / face.ravel()
        for _ in range(_FITS):
            weighted = basis * (trust / trust.sum())
            fit = cells @ weighted.T @ np.linalg.inv(weighted @ basis.T + _RIDGE)
            errors = (cells - fit @ basis) ** 2 + np.float32(1e-10)
            misfit = errors @ trust
            # Eyes and creases are restless, and count for less the next time round.
            unrest = 1 / misfit @ errors
            trust = usable / (unrest + 0.1 * _middle(unrest))
        return cls(cells, fit[:, 0], 1 / (misfit / _middle(misfit) + 0.25), face, usable)

    def without_mains(self, times: np.ndarray) -> "Steps":
        """Take out what the tracker left of mains flicker, given the steps' (n,) times."""

        def beat(hertz: float) -> np.ndarray:
            """(n, 4) orthonormal: the flicker as the frames sample it, and its slow drift."""
            wave = np.exp(2j * np.pi * hertz * times)
            drift = wave * (times - times.mean())
            return np.linalg.qr(np.stack([wave.real, wave.imag, drift.real, drift.imag]).T)[0]

        basis = max(map(beat, _FLICKER_HZ), key=lambda each: ((each.T @ self.cells) ** 2).sum())
        rest = (np.eye(len(times)) - basis @ basis.T).astype(np.float32)
        return replace(self, cells=rest @ self.cells, shading=rest @ self.shading)

    @property
    def brightness(self) -> np.ndarray:
        """(n,) The whole change, as a share of the light on the usable cells."""
        return self.cells @ self.usable / (self.face.ravel() @ self.usable)

    def detail_share(self, lamp: np.ndarray) -> float:
        """How much of the face's fine detail shows in its response to the lamp's (n,) steps.

        Near 1 for a surface that the lamp lights, however unevenly, and near 0 for glare. Each
        cell has a vote, so that a bright spot on the tip of the nose cannot carry the face.
        """
        response = ((self.weight * lamp) @ self.cells).reshape(_CELLS)
        broad = cv2.blur(response, (3, 3))
        detail = self.face / cv2.blur(self.face, (3, 3)) - 1
        shows = np.abs(response - broad - broad * detail) < np.abs(response - broad)
        votes = detail**2 * self.usable.reshape(_CELLS)
        return float((votes * shows).sum() / (votes.sum() + 1e-9))


def _middle(values: np.ndarray) -> np.float32:
    return np.sort(values)[len(values) // 2]

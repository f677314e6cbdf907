"""Narrow a roster to the few users who are worth a full comparison."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from device.matching import descriptor
from device.matching.face_gate import FACE_FLOOR, WORST_PICTURE_SLACK
from device.matching.patches import PATCH_SHAPE
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.matching.template import FaceTemplate

SHORTLIST = 6
_ROUGH_LIST = 32  # users who are ranked by the whole descriptor, after its first 128 numbers
_NEAR = FACE_FLOOR - 0.025  # more than the mouth can add to a similarity
_FAMILIAR = 0.95  # similarity of a face in the light and place of its enrolment


class Shortlist:
    """A user whom it misses is denied."""

    def __init__(self, profiles: Mapping[str, Profile]) -> None:
        self._faces = _Faces({user: each.face for user, each in profiles.items() if each.face})
        self._all_mouths = _Mouths(profiles)
        self._lone_mouths = _Mouths(
            {user: each for user, each in profiles.items() if not each.face}
        )

    def of(self, probe: Probe, face: np.ndarray | None) -> list[str]:
        """`face` is the utterance's normalised descriptor, if it has one."""
        if face is None:
            return self._all_mouths.likeliest(probe)
        return self.beside(list(self._faces.likeliest(face, _NEAR)), probe)

    def beside(self, users: list[str], probe: Probe) -> list[str]:
        """These users, and the likeliest of those who are known by their mouths alone."""
        return users + self._lone_mouths.likeliest(probe)

    def familiar(self, face: np.ndarray) -> str | None:
        """The user whose face this is, if it looks just as enrolled and like nobody else's.

        Others must be further off than usual, since a second picture might bring them nearer.
        """
        match list(self._faces.likeliest(face, _NEAR - WORST_PICTURE_SLACK).items()):
            case [(user, similarity)] if similarity >= _FAMILIAR:
                return user
        return None


class _Faces:
    def __init__(self, templates: Mapping[str, FaceTemplate]) -> None:
        self._templates = list(templates.items())
        outputs = [
            each.descriptors.values[:, descriptor.OUTPUTS].copy() for each in templates.values()
        ]
        self._first_rows = np.cumsum([0, *map(len, outputs)])[:-1]
        self._outputs = np.concatenate(outputs) if outputs else np.empty(0)

    def likeliest(self, face: np.ndarray, least: float) -> dict[str, float]:
        """The nearest, and whoever else reaches `least`, with their similarities."""
        if not self._templates:
            return {}
        rough = np.maximum.reduceat(self._outputs @ face[descriptor.OUTPUTS], self._first_rows)
        listed = [self._templates[row] for row in np.argsort(-rough)[:_ROUGH_LIST].tolist()]
        looks = Quantized.joined([each.descriptors for _, each in listed])
        owners = [user for user, each in listed for _ in range(len(each.descriptors.codes))]
        # In rising order, so that each user is left with their nearest look.
        rising = sorted(zip(looks.project(face[None])[0].tolist(), owners, strict=True))
        near = {user: similarity for similarity, user in rising}
        ranked = sorted(near, key=lambda user: -near[user])[:SHORTLIST]
        return {user: near[user] for user in ranked if user == ranked[0] or near[user] >= least}


class _Mouths:
    def __init__(self, profiles: Mapping[str, Profile]) -> None:
        self._users: Sequence[str] = list(profiles)
        self._profiles = list(profiles.values())

    @cached_property
    def _filters(self) -> np.ndarray:
        filters = np.empty((len(self._users), *PATCH_SHAPE), np.float32)
        for row, profile in zip(filters, self._profiles, strict=True):
            row[:] = profile.filter.values
        return filters.reshape(len(filters), -1)

    def likeliest(self, probe: Probe) -> list[str]:
        if len(self._users) <= SHORTLIST:
            return list(self._users)
        plain, mirrored = (
            view.mouth.glimpse(self._filters) for view in (probe.plain, probe.mirrored)
        )
        rows = [*np.argsort(-plain)[:SHORTLIST].tolist(), int(mirrored.argmax())]
        return list(dict.fromkeys(self._users[row] for row in rows))

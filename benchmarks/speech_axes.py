"""Make device/matching/speech_axes.npz: the principal axes of how lips move in GRID.

GRID is by M. Cooke, J. Barker, S. Cunningham and X. Shao (2006; CC BY 4.0). The file holds a
covariance pooled over six talkers, and no mean or picture of any of them. Every password model
is tied to it, so making it again calls for a new version of that format.
"""

from pathlib import Path

import click
import numpy as np

from device import matching
from device.matching.features import FEATURES, describe, dynamics, hurried, resample
from device.matching.patches import patches_of
from device.matching.quantize import Quantized
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import record_clip

# Every clip of the six talkers, and a few longer sentences for the rest of the vocabulary.
STRIDES = {"grid-door": 1, "grid-phrases": 16}


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpora: Path) -> None:
    models, frames = ensure_models(), []
    for name, stride in STRIDES.items():
        for clip in read_manifest(corpora / name)[::stride]:
            if take := record_clip(clip.path, models).take:
                description = describe(patches_of(take.mouths))
                frames.append(dynamics(resample(description, hurried(description))))
    motion = np.concatenate(frames)
    variances, axes = np.linalg.eigh(motion.T @ motion / len(motion))
    quantized = Quantized.of(axes.T[-FEATURES:])
    np.savez_compressed(
        Path(matching.__file__).with_name("speech_axes.npz"),
        codes=quantized.codes,
        scales=quantized.scales,
        variances=variances[-FEATURES:],
    )


if __name__ == "__main__":
    main()

import numpy as np
import pytest
import scipy.fft

from device.matching.features import FEATURES, dct, lip_features
from device.matching.flow import opening
from device.matching.patches import X, patches_of
from device.matching.quantize import Quantized
from tests.speech import said


def test_dct_is_scipys_lowest_triangle():
    patches = np.random.default_rng(0).normal(size=(2, 32, 48))
    whole = scipy.fft.dctn(patches, axes=(1, 2), norm="ortho")
    expected = whole[:, [0, 0, 1, 0, 1, 2], [0, 1, 0, 2, 1, 0]]
    assert dct(patches, 3) == pytest.approx(expected, abs=1e-5)
    assert dct(patches).shape == (2, 91)


def test_features_are_float32_and_ignore_exposure():
    patches = patches_of(said().mouths)
    features = lip_features(patches)
    assert (features.dtype, features.shape[1]) == (np.float32, FEATURES)
    assert lip_features(patches * 0.5 + 10) == pytest.approx(features, abs=0.01)


def test_a_long_pause_adds_few_frames():
    patches = patches_of(said().mouths)
    paused = np.concatenate([patches[:20], patches[[20] * 25], patches[20:]])
    assert len(lip_features(paused)) - len(lip_features(patches)) < 8


def test_a_frozen_or_black_picture_gives_finite_features():
    for level in 0, 128:
        assert np.isfinite(lip_features(patches_of(np.full((20, 64, 96), level, np.uint8)))).all()


def test_opening_rises_as_the_lips_part():
    gaps = 4 * np.sin(np.linspace(0, np.pi, 21))[:, None, None]
    rows = np.arange(32)[:, None] - 14
    patches = 150 - 100 * np.exp(-((rows / (2 + gaps)) ** 4)) * np.exp(-4 * X**2)
    curve = opening(patches.astype(np.float32))
    assert curve.argmax() in (9, 10)
    assert curve.max() > 2


def test_quantizing_errs_by_half_a_step_of_each_row_at_most():
    values = np.random.default_rng(0).normal(size=(3, 50)) * [[1], [1000], [0]]
    quantized = Quantized.of(values)
    assert (quantized.codes.dtype, quantized.values.dtype) == (np.int8, np.float32)
    assert (abs(quantized.values - values) <= abs(values).max(axis=1, keepdims=True) / 253).all()

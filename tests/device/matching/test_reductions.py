"""The quick forms of library functions must give what the libraries give."""

import cv2
import numpy as np
import pytest

from device.matching.patches import PATCH_SHAPE, blur
from device.matching.quantize import Quantized
from device.matching.reductions import average, energies, levels, quantile, slope
from device.matching.umace import correlate, spectra


@pytest.fixture(params=[2, 3, 50])
def stack(request):
    return (
        np.random.default_rng(request.param).normal(size=(request.param, *PATCH_SHAPE)).astype("f")
    )


def same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5 * abs(expected).max())


def test_reductions_agree_with_numpy(stack):
    same(average(stack), stack.mean(axis=0))
    same(levels(stack), stack.mean(axis=(1, 2), keepdims=True))
    same(energies(stack), (stack**2).sum(axis=(1, 2), keepdims=True))
    for share in 0, 0.5, 0.8, 1:
        same(quantile(stack, share), np.quantile(stack, share, axis=0))


@pytest.mark.parametrize("axis", range(3))
def test_slopes_agree_with_numpy_in_any_memory_order(stack, axis):
    for values in stack, stack.T, stack[..., ::-1]:
        same(slope(values, axis), np.gradient(values, axis=axis))


@pytest.mark.parametrize("sigma", [0.5, 1, 2.5, 10])
def test_blurs_agree_with_opencv(stack, sigma):
    same(blur(stack, sigma), np.stack([cv2.GaussianBlur(each, (0, 0), sigma) for each in stack]))


def test_spectra_and_correlation_agree_with_the_fft(stack):
    expected = np.fft.rfft2(stack)
    same(spectra(stack), expected)
    planes = np.fft.fftshift(np.fft.irfft2(expected * expected[0].conj()), axes=(1, 2))
    same(correlate(spectra(stack), spectra(stack[0])), planes)


def test_projection_agrees_with_the_plain_values(stack):
    matrix, vectors = Quantized.of(stack), stack[0]
    same(matrix.project(vectors), np.einsum("kn,ijn->kij", vectors, matrix.values))

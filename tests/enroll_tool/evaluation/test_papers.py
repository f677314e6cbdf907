"""The papers' mathematics, against slower and plainer ways to the same numbers."""

import cv2
import numpy as np
import pytest
from sklearn.decomposition import PCA

from device.matching.umace import correlate, peak_to_sidelobe, spectra, umace
from enroll_tool.evaluation.papers import lip_features, ramli, segmentation
from enroll_tool.evaluation.papers.baum_welch import Hmm
from enroll_tool.evaluation.papers.lip_localiser import LipLocaliser
from enroll_tool.evaluation.papers.lip_track import PATCH_SHAPE, LipTrack, steadied
from enroll_tool.evaluation.papers.subunit_models import Ensemble, WeakLearner
from enroll_tool.training.boosting import Round


def brute_force_plane(image, filter_):
    kernel = np.fft.irfft2(filter_)
    shifts = np.ndindex(image.shape)
    plane = [(np.roll(image, (-y, -x), axis=(0, 1)) * kernel).sum() for y, x in shifts]
    return np.fft.fftshift(np.reshape(plane, image.shape))


def test_correlation_and_psr_are_the_brute_force_ones():
    images = np.random.default_rng(0).random((4, 24, 30))
    filter_ = umace(spectra(images))
    shifted = np.roll(images[0], (1, -2), axis=(0, 1))
    plane = brute_force_plane(shifted, filter_)
    planes = correlate(spectra(shifted[None]), filter_)
    np.testing.assert_allclose(planes[0], plane, atol=1e-5 * plane.max())

    assert np.unravel_index(plane.argmax(), plane.shape) == (13, 13)
    lobes = [
        plane[13 + y, 13 + x]
        for y in range(-10, 10)
        for x in range(-10, 10)
        if max(abs(y), abs(x)) > 2
    ]
    expected = (plane.max() - np.mean(lobes)) / np.std(lobes)
    assert peak_to_sidelobe(planes)[0] == pytest.approx(expected, rel=1e-4)


def test_mace_gives_every_training_image_a_peak_of_one_and_no_filter_does_so_with_less_energy():
    images = np.random.default_rng(0).random((5, 12, 16))
    planes = correlate(spectra(images), ramli.mace(images))
    np.testing.assert_allclose(planes[:, 6, 8], 1, rtol=1e-4)

    # The same problem in pixels: least |all shifts × kernel|², given ones at no shift.
    shifts = [np.roll(images, by, axis=(1, 2)).reshape(5, -1) for by in np.ndindex(12, 16)]
    energy, at_origin = np.vstack(shifts).T @ np.vstack(shifts), shifts[0]
    directions = np.linalg.solve(energy, at_origin.T)
    kernel = directions @ np.linalg.solve(at_origin @ directions, np.ones(5))
    np.testing.assert_allclose(np.fft.irfft2(ramli.mace(images)).ravel(), kernel, atol=1e-6)


def test_total_success_counts_the_right_answers_at_the_best_threshold():
    assert ramli.total_success(np.array([3, 5, 6]), np.array([1, 2, 4, 4])) == 6
    assert ramli.total_success(np.array([-np.inf]), np.array([-np.inf, 1])) == 2


def test_the_localiser_finds_red_lips_on_skin_and_nothing_in_grey():
    def face(centre):
        image = np.full((384, 480, 3), (200, 160, 40), np.uint8)
        cv2.ellipse(image, centre, (72, 100), 0, 0, 360, (110, 150, 200), -1)
        for side in (-1, 1):
            cv2.circle(image, (centre[0] + 32 * side, centre[1] - 45), 9, (30, 40, 50), -1)
        return cv2.ellipse(
            image, (centre[0], centre[1] + 35), (26, 9), 0, 0, 360, (90, 90, 190), -1
        )

    localiser = LipLocaliser.fit([face((200, 200))[130:290:2, 128:272:2]])
    assert localiser.lips(face((300, 170))) == pytest.approx(300 + 205j, abs=1)
    assert localiser.lips(np.full((384, 480, 3), 128, np.uint8)) is None


def test_shape_is_nine_measures_over_the_first_frames():
    angles = np.pi * (1 + np.arange(16) / 8)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    features = lip_features.shape(np.stack([circle * (20, 5) + 90, circle * (18, 10) + 70]))
    np.testing.assert_allclose(features, [[1] * 9, [0.9, *[2] * 7, 1.8]])


def test_equalising_removes_level_contrast_and_a_slope_of_light():
    patches = np.random.default_rng(0).uniform(0, 100, (3, *PATCH_SHAPE))
    rows, columns = np.indices(PATCH_SHAPE)
    relit = patches.copy()
    relit[1] = 1.5 * relit[1] + 0.4 * columns - 0.2 * rows + 20
    np.testing.assert_allclose(
        lip_features.equalise(relit), lip_features.equalise(patches), atol=1e-3
    )


def test_the_pca_basis_is_scikit_learns():
    rng = np.random.default_rng(0)
    patches = rng.integers(0, 256, (2, 50, *PATCH_SHAPE), np.uint8)
    tracks = [LipTrack(np.arange(50), each, np.empty((50, 0, 2))) for each in patches]
    front_end = lip_features.FrontEnd.fit(tracks, ["pca", "dct"])
    pixels = np.concatenate([lip_features.equalise(each) for each in patches]).reshape(100, -1)
    reference = PCA(80, svd_solver="full").fit(pixels.astype(float)).components_
    np.testing.assert_allclose(abs(reference @ front_end.basis), np.eye(80), atol=0.02)
    assert front_end.features(tracks[0]).shape == (50, 80 + 91)


def test_the_valley_search_finds_closures_through_noise():
    closures = [0, 26, 50, 80, 107]
    area = np.sin(np.pi * np.interp(np.arange(108), closures, range(5))) ** 2
    noisy = area + np.random.default_rng(0).normal(0, 0.1, 108)
    np.testing.assert_allclose(segmentation.valley_search(noisy, 4), closures, atol=1)


def test_no_subunit_is_further_than_delta_t_from_the_mean_length():
    area = abs(np.arange(61.0) - 48)
    assert segmentation.valley_search(area, 2).tolist() == [0, 40, 60]
    assert segmentation.valley_search(area[18:], 2).tolist() == [0, 28, 42]


def test_the_cuts_are_chosen_together():
    # The deepest valley in reach of the start, at 14, leaves the one at 46 out of reach.
    frames = np.arange(61)
    depths = {14: 1.1, 26: 1, 46: 1}
    area = -sum(depth * np.exp(-(((frames - at) / 3) ** 2)) for at, depth in depths.items())
    np.testing.assert_allclose(segmentation.valley_search(area, 3), [0, 26, 46, 60], atol=2)


def test_a_subunit_looks_the_same_however_lively_and_wherever_the_lips_rest():
    units = np.random.default_rng(0).normal(size=(2, 30, 5))
    changed = units * [[[3]], [[0.5]]] + np.arange(10).reshape(2, 1, 5)
    np.testing.assert_allclose(
        lip_features.normalise(changed), lip_features.normalise(units), atol=0.01
    )


def test_steadying_undoes_a_nod():
    noise = np.random.default_rng(0).uniform(0, 255, (100, PATCH_SHAPE[1]))
    scene = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 5), None, 0, 255, cv2.NORM_MINMAX, 0)
    patches = np.stack([scene[top:][: PATCH_SHAPE[0]] for top in (8, 9, 11, 12)])
    assert steadied(patches).std(axis=0)[5:-5].mean() < 0.2 * patches.std(axis=0).mean()


@pytest.mark.parametrize("frames", [2, 5, 17, 40])
@pytest.mark.parametrize("subunits", [1, 4, 9])
def test_boundaries_always_rise(frames, subunits):
    area = np.random.default_rng(frames).random(frames)
    boundaries = segmentation.valley_search(area, subunits)
    assert (len(boundaries), boundaries[0], boundaries[-1]) == (subunits + 1, 0, frames - 1)
    assert np.all(np.diff(boundaries) > 0)


def test_alignment_is_exact_for_a_cubic():
    aligned = segmentation.align(np.arange(11.0)[:, None] ** 3, np.array([0, 4, 10]), 30)
    expected = np.array([np.linspace(0, 4, 30), np.linspace(4, 10, 30)]) ** 3
    np.testing.assert_allclose(aligned[..., 0], expected, rtol=1e-5, atol=1e-5)


def test_segmentation_error_is_the_papers_table_1():
    found, true = np.array([0, 26, 54, 82, 108]), np.array([0, 26, 53, 81, 108])
    expected = np.mean([0.00, 0.04, 0.07, 0.04])
    assert segmentation.segmentation_error(found, true) == pytest.approx(expected, abs=0.002)


def test_an_ensemble_votes_before_it_takes_the_nearest_take():
    # With one unit Gaussian, a frame at x has NLL -x²/2 below the peak.
    model = Hmm(np.ones((1, 1)), np.ones((1, 1)), np.zeros((1, 1, 1)), np.ones((1, 1, 1)))
    peak = -0.5 * np.log(2 * np.pi)
    rounds = [
        Round(WeakLearner(model, np.array([0]), peak - np.array([2, 0])), 1, 0),
        Round(WeakLearner(model, np.array([1]), peak - np.array([0, 8])), 3, 0),
    ]
    # The frame (2, 4) is 0 and 8 from the first take, and 2 and 0 from the second.
    assert Ensemble(rounds).distance(np.array([[[2.0, 4.0]]])) == pytest.approx([2 / 4])

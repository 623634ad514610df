"""The methods' stages against their papers' equations, written plainly."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import softmax
from skimage import color, data

import saliency_lib
from saliency_lib.methods import dsp, mc, mr, w2ms
from saliency_lib.parameters import Dgb, Dsp, W2ms
from saliency_lib.toolkit.clustering import affinity_propagation
from saliency_lib.toolkit.gaussians import fit_gaussians, wasserstein
from saliency_lib.toolkit.histograms import chi_square
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.similarity import neighbour_weights
from tests.scenes import overlap, scene

PHOTO = Photo(data.astronaut()[::2, ::2])
REGIONS = superpixels(PHOTO, 400)
N = REGIONS.count
W2 = wasserstein(fit_gaussians(PHOTO.lab, REGIONS))
MEMBERSHIP = w2ms.soft_clusters(W2, N)
CHI = chi_square(PHOTO, REGIONS)


def scaled(values):
    return (values - values.min()) / np.ptp(values)


def assert_close(ours, expected, tolerance=1e-3):
    np.testing.assert_allclose(ours, expected, atol=tolerance)


def test_w2ms_memberships():
    exemplars, responsibility = affinity_propagation(-(W2**2), np.arange(N))
    others = np.setdiff1d(np.arange(N), exemplars)
    sent = responsibility[:, others].astype(float)
    normal = (sent - sent.max(axis=1, keepdims=True)) / np.ptp(sent, axis=1, keepdims=True)
    assert_close(MEMBERSHIP[:, others], softmax(normal / normal.var(axis=1, keepdims=True), axis=0))
    assert np.array_equal(MEMBERSHIP[:, exemplars], np.eye(len(exemplars)))


def test_w2ms_global_saliency_as_printed():
    centres = MEMBERSHIP @ REGIONS.centre / MEMBERSHIP.sum(axis=1, keepdims=True)
    spread = np.einsum("ki,ij->k", MEMBERSHIP, cdist(REGIONS.centre, centres, "sqeuclidean"))
    assert_close(scaled(w2ms.printed_global_saliency(REGIONS, MEMBERSHIP)), scaled(MEMBERSHIP.T @ (1 / spread)))


def test_w2ms_global_saliency_by_mass():
    mass = MEMBERSHIP.sum(axis=1)
    # Positions are measured from the middle of the picture, where Eq. 6 has the centres' mean.
    position = REGIONS.position - 0.5
    centres = MEMBERSHIP @ position / mass[:, None]
    pairwise = cdist(position, centres, "sqeuclidean") + 2 * position @ centres.T
    spread = MEMBERSHIP @ pairwise @ mass / mass
    assert_close(scaled(w2ms.global_saliency(REGIONS, MEMBERSHIP)), scaled(MEMBERSHIP.T @ (1 / spread)))


@pytest.mark.parametrize("surround", [1, 4])
def test_w2ms_local_contrast(surround):
    apart = cdist(REGIONS.centre, REGIONS.centre)
    weights = np.exp(-((apart / (surround * apart[REGIONS.adjacent].mean())) ** 2))
    assert_close(w2ms.local_contrast(REGIONS, W2, surround), (W2 * weights).sum(axis=1) / weights.sum(axis=1))


@pytest.mark.parametrize(
    ("parameters", "sigma"),
    [(W2ms(), W2[REGIONS.adjacent].max() / 6), (W2ms.of(printed=True), W2.max() / 3)],
)
def test_w2ms_saliency_flow(parameters, sigma):
    edges = np.exp(-((W2 / sigma) ** 2), dtype=float) * REGIONS.adjacent
    edges /= edges.sum(axis=0)
    cluster = MEMBERSHIP.argmax(axis=0)
    inside = REGIONS.adjacent & (cluster[:, None] == cluster)
    start = flowed = scaled(w2ms.local_contrast(REGIONS, W2, 4))
    exchanged = [np.inf]
    while True:
        exchanged.append((abs(flowed[:, None] - flowed) * edges)[inside].mean())
        if exchanged[-2] - exchanged[-1] < 1e-5:
            break
        flowed = flowed @ edges
    assert len(exchanged) > 5
    assert_close(w2ms.saliency_flow(REGIONS, W2, MEMBERSHIP, parameters)(start), flowed)


def test_dsp_distribution_prior_and_coarse_map():
    weights = np.exp(-CHI / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    spread = (weights * cdist(weights @ REGIONS.position, REGIONS.position, "sqeuclidean")).sum(axis=1)
    assert_close(dsp.distribution_saliency(REGIONS, CHI, 3), scaled(np.exp(-3 * scaled(spread))))

    seeds = dsp.background_seeds(PHOTO, REGIONS, Dgb())
    assert 0 < seeds.sum() == (seeds & REGIONS.border).sum() < REGIONS.border.sum()
    to_seeds = np.sort((CHI + 0.15 * cdist(REGIONS.position, REGIONS.position))[:, seeds])
    assert_close(
        dsp.coarse_map(PHOTO, REGIONS, Dgb()), scaled(to_seeds[:, : round(seeds.sum() / 15)].sum(axis=1))
    )


@pytest.mark.parametrize("sinks", [True, False])
def test_dsp_propagation_as_printed(sinks):
    coarse, border = dsp.coarse_map(PHOTO, REGIONS, Dgb()), REGIONS.border
    linked = (REGIONS.within_two_steps | np.outer(border, border)) & ~np.eye(N, dtype=bool)
    weights = np.exp(-8 * (1 - CHI.mean()) * CHI.astype(float)) * linked
    weighted = coarse * np.exp(-((REGIONS.position - 0.5) ** 2).sum(axis=1) * 9 / 2)
    parameters = Dsp.of(printed=True, sinks=sinks)
    sends = (weighted > parameters.sink_level * weighted.mean()) | (not sinks)
    matrix = np.linalg.inv(np.diag(weights.sum(axis=1)) - 0.99 * weights @ np.diag(sends))
    np.fill_diagonal(matrix, 0)
    assert_close(dsp.propagate(coarse, REGIONS, CHI, border, parameters), scaled(matrix @ coarse))


@pytest.mark.parametrize("sinks", [True, False])
def test_dsp_propagation_with_the_whole_inverse(sinks):
    coarse, border = dsp.coarse_map(PHOTO, REGIONS, Dgb()), REGIONS.border
    linked = (REGIONS.within_two_steps | np.outer(border, border)) & ~np.eye(N, dtype=bool)
    weights = np.exp(-20 * (1 - CHI.mean()) * CHI.astype(float)) * linked
    weighted = coarse * np.exp(-((REGIONS.position - 0.5) ** 2).sum(axis=1) * 9 / 2)
    sends = weighted > weighted.mean()
    degree = weights.sum(axis=1) + 0.005
    matrix = np.linalg.inv(np.diag(degree) - 0.99 * weights @ np.diag(sends | (not sinks)))
    np.fill_diagonal(matrix, 0)
    start = weighted * sends if sinks else coarse
    expected = np.maximum(matrix @ (start * degree**0.3), 2 * start)
    assert_close(dsp.propagate(coarse, REGIONS, CHI, border, Dsp(sinks=sinks)), scaled(expected))


def test_dsp_sigmoid():
    values = np.float32([0, 3, 30, 60, 180, 230, 255])[None] / 255
    threshold = 120 / 255
    phi = np.where(
        values < threshold, 10 * (values / threshold - 1), 10 * (values - threshold) / (1 - threshold)
    )
    assert_close(dsp.sigmoid(values), (values + 1 / (1 + np.exp(-phi))) / 2, 1e-6)


def test_dsp_keeps_the_border_when_no_seed_is_left(monkeypatch):
    monkeypatch.setattr(dsp, "otsu", lambda _: -1.0)
    assert np.array_equal(dsp.background_seeds(Photo(PHOTO.rgb), REGIONS, Dgb()), REGIONS.border)


def test_refine_follows_the_coarse_map_and_sharpens_it():
    rgb, mask = scene(0, (200, 200))
    both, left = np.hstack([rgb, rgb]), np.hstack([mask, mask & False])
    blurred = ndimage.gaussian_filter(left.astype(float), 25)[::4, ::4]
    assert overlap(saliency_lib.refine(both, blurred), left) > 0.95
    with pytest.raises(ValueError, match="finite"):
        saliency_lib.refine(both, blurred * np.nan)


def test_ft():
    lab, binomial = color.rgb2lab(PHOTO.rgb), np.array([1, 4, 6, 4, 1]) / 16
    blurred = ndimage.convolve(lab, np.outer(binomial, binomial)[..., None], mode="mirror")
    assert_close(
        saliency_lib.ft(PHOTO.rgb), scaled(np.linalg.norm(blurred - lab.mean(axis=(0, 1)), axis=2)), 0.02
    )


def test_mr_ranking():
    weights = neighbour_weights(PHOTO, REGIONS, False, closed_border=True).astype(float)
    matrix = np.linalg.inv(np.diag(weights.sum(axis=1)) - 0.985 * weights)
    np.fill_diagonal(matrix, 0)
    assert_close(mr.ranking(weights, REGIONS)(REGIONS.sides[0]), scaled(matrix @ REGIONS.sides[0]))


def test_mc_absorbed_time():
    weights = neighbour_weights(PHOTO, REGIONS, False, closed_border=True)
    transient = weights + np.eye(N)
    degree = transient.sum(axis=1) + transient[:, REGIONS.border].sum(axis=1)
    expected = np.linalg.solve(np.eye(N) - transient / degree[:, None], np.exp(scaled(1 / degree)))
    np.testing.assert_allclose(mc.absorbed_time(weights, REGIONS), expected, rtol=1e-3)

"""Each kernel against a library, or against its equation written plainly."""

import numpy as np
import pytest
from scipy import linalg, ndimage
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from skimage import color, data, exposure, filters, graph, measure, segmentation
from sklearn.cluster import AffinityPropagation
from sklearn.metrics import adjusted_rand_score

from saliency_lib.arrays import resize, to_bytes
from saliency_lib.toolkit import bilateral, clustering, colour, frames, gaussians, graphs, histograms, pairs
from saliency_lib.toolkit.levels import otsu, unit_range
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.segmentation import felzenszwalb, slic
from saliency_lib.toolkit.sizes import working_shape
from saliency_lib.toolkit.texture import smoothed_gradient
from tests.scenes import blobs, scene

SEEDS = range(4)


@pytest.fixture(scope="module", params=["chelsea", "coffee"])
def photo(request):
    return Photo(getattr(data, request.param)()[:300, :400])


def colour_error(lab, labels):
    index = np.arange(labels.max() + 1)
    return sum(((plane - ndimage.mean(plane, labels, index)[labels]) ** 2).mean() for plane in lab)


def assert_connected(labels):
    assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))
    assert measure.label(labels, background=-1, connectivity=1).max() == labels.max() + 1


def test_lab_of_the_whole_colour_cube():
    cube = Photo(np.argwhere(np.ones((52, 52, 52))).reshape(416, 338, 3).astype(np.uint8) * 5)
    expected = color.rgb2lab(cube.rgb)
    np.testing.assert_allclose(cube.lab.transpose(1, 2, 0), expected, atol=0.03)
    np.testing.assert_allclose(colour.lab_bytes(cube.lab), expected * (2.55, 1, 1) + (0, 128, 128), atol=0.53)


@pytest.mark.parametrize("at_half", [False, True])
@pytest.mark.parametrize("area", [256, 1024])
def test_slic_fits_the_colours_as_well_as_scikit_images(photo, area, at_half):
    ours, count = superpixels(photo, area, 20, photo.half if at_half else None).labels, photo.pixels // area
    photo = photo.half if at_half else photo
    theirs = segmentation.slic(photo.rgb, n_segments=count, compactness=20, start_label=0)
    assert ours.max() == pytest.approx(theirs.max(), rel=0.25)
    assert colour_error(photo.lab, ours) < (1.3 if at_half else 1.1) * colour_error(photo.lab, theirs)
    assert adjusted_rand_score(ours.ravel(), theirs.ravel()) > 0.5


@pytest.mark.parametrize("seed", range(20))
def test_segments_are_connected_at_any_size(seed):
    random = np.random.default_rng(seed)
    shape = (*random.integers(1, 70, 2).tolist(), 3)
    rgb = blobs(seed, shape) // 2 + random.integers(0, 100, shape, np.uint8)
    assert_connected(slic(Photo(rgb).lab, 30, 10))
    labels = felzenszwalb(rgb.astype(np.float32), 80, 12)
    assert_connected(labels)
    assert np.bincount(labels.ravel()).min() >= min(12, labels.size)


@pytest.mark.parametrize("seed", SEEDS)
def test_graph_segments_agree_with_scikit_images(seed):
    random = np.random.default_rng(seed)
    tiles = random.integers(0, 250, (5, 6, 3)).repeat(20, axis=0).repeat(20, axis=1)
    image = (tiles + random.integers(0, 5, tiles.shape)).astype(np.uint8)
    theirs = segmentation.felzenszwalb(image, scale=200, sigma=0, min_size=40)
    assert adjusted_rand_score(felzenszwalb(image.astype(np.float32), 200, 40).ravel(), theirs.ravel()) > 0.95


def test_graph_segments_follow_the_papers_rule():
    image = np.random.default_rng(0).integers(0, 60, (14, 17, 1)).repeat(3, axis=2) * np.float32([1, 0, 0])
    grey, labels, tolerance = image[..., 0].ravel(), np.arange(14 * 17), np.full(14 * 17, 30.0)
    edges = [
        (i, i + step) for i in labels for step in (1, 17) if (i + step < 14 * 17 if step > 1 else i % 17 < 16)
    ]
    for i, j in sorted(edges, key=lambda edge: abs(grey[edge[0]] - grey[edge[1]])):
        a, b, weight = labels[i], labels[j], abs(grey[i] - grey[j])
        if a != b and weight <= min(tolerance[a], tolerance[b]):
            labels[labels == b] = a
            tolerance[a] = weight + 30 / (labels == a).sum()
    assert adjusted_rand_score(felzenszwalb(image.astype(np.float32), 30, 1).ravel(), labels) == 1


def test_region_geometry(photo):
    regions = superpixels(photo, 900)
    properties = measure.regionprops(regions.labels + 1, photo.lab.transpose(1, 2, 0))
    assert regions.size.tolist() == [p.area for p in properties]
    np.testing.assert_allclose(regions.centre - 0.5, [p.centroid for p in properties], atol=1e-3)
    np.testing.assert_allclose(regions.mean(photo.lab), [p.intensity_mean for p in properties], atol=1e-3)
    assert regions.sides[1].tolist() == [p.bbox[2] == 300 for p in properties]
    touching = {frozenset(edge) for edge in graph.RAG(regions.labels, connectivity=1).edges}
    assert {frozenset(edge) for edge in zip(*regions.edges)} == touching
    steps = csgraph.shortest_path(regions.adjacent, unweighted=True)
    assert np.array_equal(regions.within_two_steps, (steps == 1) | (steps == 2))
    assert np.array_equal(regions.paint(np.arange(regions.count)), regions.labels)


def test_gaussians_are_maximum_likelihood(photo):
    regions = superpixels(photo, 900)
    fitted = gaussians.fit_gaussians(photo.lab, regions)
    for i in range(regions.count):
        pixels = photo.lab[:, regions.labels == i].astype(float)
        np.testing.assert_allclose(fitted.mean[i], pixels.mean(axis=1), atol=1e-6)
        np.testing.assert_allclose(fitted.covariance[i], np.cov(pixels, bias=True), atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_wasserstein_against_matrix_roots_singular_ones_too(seed):
    random = np.random.default_rng(seed)
    factors = [random.normal(0, 8, (3, rank)) for rank in (0, 1, 2, 3, 3) * 5]
    covariance, mean = np.array([f @ f.T for f in factors]), random.normal(0, 5, (25, 3))

    def root(matrix):
        values, vectors = linalg.eigh(matrix)
        return vectors * np.sqrt(values.clip(0)) @ vectors.T

    traces = [[np.trace(a + b - 2 * root(root(a) @ b @ root(a))) for b in covariance] for a in covariance]
    expected = np.sqrt((cdist(mean, mean, "sqeuclidean") + traces).clip(0))
    np.testing.assert_allclose(
        gaussians.wasserstein(gaussians.Gaussians(mean, covariance)), expected, atol=0.03
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_affinity_propagation_clusters_as_scikit_learns(seed):
    random = np.random.default_rng(seed)
    points = random.normal(0, 1, (90, 2)) + 20 * np.argwhere(np.ones((2, 3))).repeat(15, axis=0)
    similarity = -cdist(points, points, "sqeuclidean")
    theirs = AffinityPropagation(damping=0.7, affinity="precomputed", random_state=0).fit(similarity)
    exemplars, responsibility = clustering.affinity_propagation(similarity, np.arange(90))
    assert len(exemplars) == len(theirs.cluster_centers_indices_)
    assert adjusted_rand_score(responsibility.argmax(axis=0), theirs.labels_) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
def test_a_few_candidates_find_the_clusters_of_all_points(seed):
    truth = np.arange(300) // 50
    points = np.random.default_rng(seed).normal(0, 1, (300, 2)) + 20 * np.argwhere(np.ones((2, 3)))[truth]
    candidates = np.arange(2, 300, 5)
    similarity = -cdist(points[candidates], points, "sqeuclidean")
    exemplars, responsibility = clustering.affinity_propagation(similarity, candidates)
    assert adjusted_rand_score(responsibility.argmax(axis=0), truth) == 1
    offers = -cdist(points[exemplars], points, "sqeuclidean")
    expected = [offers[k] - np.delete(offers, k, 0).max(axis=0) for k in range(len(exemplars))]
    np.testing.assert_allclose(responsibility, expected, atol=0.01)


@pytest.mark.parametrize("count", [40, 41])
@pytest.mark.parametrize("seed", SEEDS)
def test_responsibilities_written_plainly(seed, count):
    points = np.random.default_rng(seed).random((count, 2))
    s = -100 * cdist(points, points, "sqeuclidean") - np.arange(count) / 20  # lopsided, so that nothing ties
    exemplars, responsibility = clustering.affinity_propagation(s.T.copy(), np.arange(count))
    own, r, a, history = np.eye(count, dtype=bool), 0 * s, 0 * s, []
    s[own] = np.sort(s, axis=None)[s.size // 2]
    while len(history) < 16 or len(set(history[-16:])) > 1 or not history[-1]:
        r = 0.7 * r + 0.3 * (s - np.where(own, -np.inf, (a + s)[:, None]).max(axis=2))
        support = np.where(own, r, r.clip(0))
        others = support.sum(axis=0) - support
        a = 0.7 * a + 0.3 * np.where(own, others, others.clip(max=0))
        history.append(tuple(np.flatnonzero((a + r)[own] > 0)))
    assert tuple(exemplars) == history[-1]
    np.testing.assert_allclose(responsibility, r.T[exemplars], atol=0.1)


def test_k_means_finds_separate_groups():
    truth = np.arange(30) % 3
    points = np.float32([[0, 0, 0], [20, 50, 0], [40, 0, 50]])[truth] + np.random.default_rng(0).random(
        (30, 3), "f"
    )
    assert adjusted_rand_score(clustering.k_means(points, 3), truth) == 1


@pytest.mark.parametrize("gradient", [True, False])
def test_chi_square_written_plainly(photo, gradient):
    regions = superpixels(photo, 2500)
    labels, bins = regions.labels[::2, ::2].ravel(), histograms.feature_bins(photo, True, True)
    assert [(row.min() // 256, row.max() // 256) for row in bins] == [(0, 0), (1, 1), (2, 2), (3, 3)]
    assert bins.max() < histograms.BINS == 832
    expected = []
    for feature in bins[: 3 + gradient]:
        counts = np.array([np.bincount(feature[labels == i], minlength=832) for i in range(regions.count)])
        a = counts / counts.sum(axis=1, keepdims=True)
        expected.append(0.5 * ((a[:, None] - a) ** 2 / (a[:, None] + a + 1e-30)).sum(axis=2))
    np.testing.assert_allclose(
        histograms.chi_square(photo, regions, gradient), np.mean(expected, axis=0), atol=1e-5
    )


def test_colour_bins_of_known_colours():
    rgb = np.zeros((30, 40, 3), np.uint8) + np.uint8([223, 56, 32])  # L 50, a 63, b 52; hue 8°
    bins = histograms.feature_bins(Photo(rgb), True, True)
    lab, hsv, opponent, _ = (np.bincount(row).argmax() for row in bins)
    assert (lab % 64, hsv - 256, opponent - 512) == (7 * 8 + 7, 0 * 32 + 6 * 4 + 3, 1 * 64 + 7 * 8 + 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_graph_system_against_lapack(photo, seed):
    random, regions = np.random.default_rng(seed), superpixels(photo, 900)
    weights = random.random((regions.count,) * 2, np.float32)
    weights = (weights + weights.T) * graphs.with_clique(regions.within_two_steps, regions.border)
    diagonal, right = 1.01 * weights.sum(axis=1, dtype=float), random.random(regions.count)
    # The hubs only make it faster; any choice must give the same answer.
    system = graphs.GraphSystem(
        diagonal, weights, regions.border if seed else random.random(regions.count) < 0.3
    )
    inverse = np.linalg.inv(np.diag(diagonal) - weights)
    np.testing.assert_allclose(system.solve(right), inverse @ right, rtol=1e-8)
    np.testing.assert_allclose(system.inverse_diagonal(), inverse.diagonal(), rtol=1e-8)


def test_geodesic_distances_against_dijkstra(photo):
    regions = superpixels(photo, 900)
    colours = regions.mean(photo.lab)
    distance = cdist(colours, colours).astype(np.float32)
    noise = np.mean([row[near].min() for row, near in zip(distance, regions.adjacent)])
    expected = csgraph.dijkstra((np.maximum(distance - noise / 2, 0) + 1e-6) * regions.adjacent)
    start = np.where(np.eye(regions.count), 0, np.inf)
    np.testing.assert_allclose(
        graphs.geodesic_distances(start, distance, regions, regions.adjacent), expected, atol=1e-3
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_pairs_against_numpy(seed):
    random = np.random.default_rng(seed)
    points, weights = random.random((37, 2)), random.random((5, 37))
    np.testing.assert_allclose(pairs.squared_distances(points), cdist(points, points, "sqeuclidean"), atol=1e-6)
    some = points[:, 0] > 0.5
    assert np.array_equal(pairs.squared_distances(points, some), pairs.squared_distances(points)[some])
    np.testing.assert_allclose(pairs.decay(weights, 50), np.exp(-50 * weights), rtol=2e-5)
    assert 0 < pairs.decay(np.array([1e9]), 1)[0] < 1e-20
    np.testing.assert_allclose(pairs.weighted_sum(weights, points[:, 0]), weights @ points[:, 0], rtol=1e-5)
    variances = [np.trace(np.cov(points.T, aweights=row, bias=True)) for row in weights]
    np.testing.assert_allclose(pairs.spatial_variance(weights, points), variances, rtol=1e-4)


def test_upsampling_written_plainly():
    guide, saliency = blobs(0, (24, 32, 3)), np.random.default_rng(0).random((6, 8), np.float32)
    small = resize(guide, (6, 8))
    expected = np.empty((24, 32))
    for y, x in np.ndindex(24, 32):
        rows = np.arange(max(y // 4 - 1, 0), min(y // 4 + 2, 6))[:, None]
        columns = np.clip(np.arange(x // 4 - 1, x // 4 + 2), 0, 7)
        near = (1.5 - abs((y + 0.5) / 4 - rows - 0.5)) * (1.5 - abs((x + 0.5) / 4 - columns - 0.5))
        weights = near / (15**2 + ((small[rows, columns] - guide[y, x].astype(float)) ** 2).sum(axis=2)) ** 2
        expected[y, x] = np.average(saliency[rows, columns], weights=weights)
    np.testing.assert_allclose(bilateral.bilateral(saliency, guide, 4, 15), expected, atol=1e-5)


def test_upsampling_has_no_seams_between_bands(monkeypatch):
    guide, saliency = blobs(1, (101, 77, 3)), np.random.default_rng(0).random((26, 20), np.float32)
    whole = bilateral.bilateral(saliency, guide, 4, 15)
    monkeypatch.setattr(bilateral, "_BAND_PIXELS", 77 * 7)
    assert np.array_equal(bilateral.bilateral(saliency, guide, 4, 15), whole)


def test_frames_are_found_and_plain_photos_have_none(photo):
    assert frames.frame_widths(photo.rgb) == frames.frame_widths(scene()[0]) == [0, 0, 0, 0]
    framed = np.pad(photo.rgb, ((10, 20), (5, 15), (0, 0)), constant_values=255)
    np.testing.assert_allclose(frames.frame_widths(framed), [10, 20, 5, 15], atol=1)


@pytest.mark.parametrize(
    ("shape", "working"),
    [((500, 500), (500, 500)), ((3000, 4000), (300, 400)), ((3, 5000), (1, 2000)), ((100, 600), (100, 600))],
)
def test_working_shape(shape, working):
    assert working_shape(*shape) == working


def test_otsu_against_scikit_image():
    values = unit_range(data.coins().astype(np.float32))
    assert otsu(to_bytes(values)) == pytest.approx(filters.threshold_otsu(values), abs=0.01)


def test_otsu_in_a_gap():
    levels = np.uint8([0, 10, 20, 200, 255])
    assert (255 * otsu(levels), 255 * otsu(levels, mid_gap=True)) == pytest.approx((20.5, 110))


@pytest.mark.parametrize("seed", range(20))
def test_unit_range_reaches_both_ends(seed):
    random = np.random.default_rng(seed)
    values = (random.normal(0, 1, (7, 9)) * 10.0 ** random.integers(-20, 20)).astype(np.float32).T
    scaled = unit_range(values)
    assert (scaled.min(), scaled.max()) == (0, 1)
    np.testing.assert_allclose(scaled, exposure.rescale_intensity(values, out_range=(0, 1)), atol=1e-6)


def test_smoothed_gradient_written_plainly(photo):
    lab = photo.sample.lab.astype(float)
    across, down = (ndimage.correlate1d(lab, [-1, 0, 1], axis, mode="mirror") for axis in (2, 1))
    for ours, plane in zip(smoothed_gradient(photo.sample.lab).T, np.hypot(across, down)):
        small = measure.block_reduce(plane, 2)
        blurred = [
            ndimage.gaussian_filter(small, s, mode="mirror", radius=r) for s, r in ((0.75, 1), (1.25, 2))
        ]
        np.testing.assert_allclose(ours.T, 255 * unit_range(small + sum(blurred)), atol=0.51)


def test_regions_of_one_label():
    regions = Regions(np.zeros((3, 4), np.int32))
    assert (regions.count, regions.position.tolist(), regions.adjacent.any()) == (1, [[0.5, 0.5]], False)

"""DSP: discriminative saliency propagation with sink points (Chen, Zheng, Hu, Zhou 2016)."""

import numpy as np

from saliency_lib.arrays import Bools, Floats, otsu, resize, unit_range
from saliency_lib.parameters import Dgb, Dsp
from saliency_lib.toolkit.bilateral import bilateral
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import GraphSystem, degrees, with_clique
from saliency_lib.toolkit.histograms import chi_square
from saliency_lib.toolkit.pairs import decay, spatial_variance, weighted_sum
from saliency_lib.toolkit.photo import Photo, remembered, segments, superpixels
from saliency_lib.toolkit.regions import Regions

_SEGMENT_SCALE, _SEGMENT_AREA = 75, 250  # k at half resolution; the fewest pixels in a segment
_SIMILARITY_RATE, _SPREAD_RATE = 0.5, 3  # 1 / 2σ_d² of Eq. 1; how saliency falls with the spread
_NEAREST_SEEDS = 1 / 15  # L of Eq. 3, as a share of the seeds
_DISTANCE_TO_SEED = 0.15  # added to chi-square per picture width
_STRENGTH = 20  # of λ in Eq. 4
_ALPHA = 0.99
_CENTRE_SIGMA = 1 / 3
_DEGREE_POWER = 0.3
# A plain object on a plain ground may be one region each. Without these two, the object would get nothing
# from any neighbour, and the ground would get all of the object's rank through its only, weak, link.
_LEAK, _KEPT = 0.005, 2
_BILATERAL_CELL, _BILATERAL_COLOUR = 4, 15  # pixels; CIELab levels


@inside_frame
def dsp(photo: Photo, parameters: Dsp) -> Floats:
    """Propagation on superpixels and on graph-based segments, fused and refined."""
    return _fuse(photo, _two_levels(photo, parameters), parameters)


@inside_frame
def dsps(photo: Photo, parameters: Dsp) -> Floats:
    return _fuse(photo, [superpixels(photo, parameters.area)], parameters)


@inside_frame
def dgb(photo: Photo, parameters: Dgb) -> Floats:
    regions = superpixels(photo, parameters.area)
    return regions.paint(coarse_map(photo, regions, parameters))


@inside_frame
def refine(photo: Photo, parameters: Dsp, coarse: Floats) -> Floats:
    """DSP, with another method's map in place of its own coarse one (section 3.2.3)."""
    return _fuse(photo, _two_levels(photo, parameters), parameters, coarse)


def _two_levels(photo: Photo, parameters: Dsp) -> list[Regions]:
    return [superpixels(photo, parameters.area), segments(photo, _SEGMENT_SCALE, _SEGMENT_AREA)]


def _fuse(photo: Photo, levels: list[Regions], parameters: Dsp, given: Floats | None = None) -> Floats:
    maps = []
    for regions in levels:
        distance = chi_square(photo, regions, parameters.gradient)
        background = background_seeds(photo, regions, parameters.gradient, parameters.distribution)
        coarse = (
            coarse_map(photo, regions, parameters) if given is None else adopted(given, regions, background)
        )
        maps.append(regions.paint(propagate(coarse, regions, distance, background, parameters.sinks)))
    if not parameters.refinement:
        return unit_range(np.add.reduce([resize(level, photo.shape) for level in maps]))
    fused = unit_range(np.add.reduce([resize(level, photo.sample_shape) for level in maps]))
    return unit_range(bilateral(sigmoid(fused), photo.lab_bytes, _BILATERAL_CELL, _BILATERAL_COLOUR))


def distribution_saliency(regions: Regions, distance: Floats) -> Floats:
    """High where a region's look-alikes lie close together (Eq. 1, 2)."""
    spread = spatial_variance(decay(distance, _SIMILARITY_RATE), regions.position)
    return unit_range(decay(unit_range(spread), _SPREAD_RATE))


@remembered
def background_seeds(photo: Photo, regions: Regions, gradient: bool, distribution: bool) -> Bools:
    """The border regions, less those that look like an object. Objects most often touch the bottom."""
    if not distribution:
        return regions.border
    saliency = distribution_saliency(regions, chi_square(photo, regions, gradient))
    seeds = regions.border & (saliency <= otsu(saliency) * np.where(regions.sides[1], 1, 2))
    return seeds if seeds.any() else regions.border


def coarse_map(photo: Photo, regions: Regions, parameters: Dgb) -> Floats:
    """DGB: each region's distance to the background seeds most like it (Eq. 3)."""
    seeds = background_seeds(photo, regions, parameters.gradient, parameters.distribution)
    distance = chi_square(photo, regions, parameters.gradient)[seeds]
    distance += _DISTANCE_TO_SEED * np.sqrt(regions.squared_apart[seeds])
    nearest = max(1, round(len(distance) * _NEAREST_SEEDS))
    return unit_range(np.sort(distance.T.copy())[:, :nearest].sum(axis=1))


def adopted(given: Floats, regions: Regions, background: Bools) -> Floats:
    """Another method's map as the coarse one. The root keeps a few bright spots from making all else a sink."""
    return np.sqrt(unit_range(regions.pool(given))) * ~background


def centre_weighted(coarse: Floats, regions: Regions) -> Floats:
    """The coarse map under the centre prior (Eq. 9), and 0 at the sinks: where that is not above its mean."""
    weighted = coarse * decay(((regions.position - 0.5) ** 2).sum(axis=1), 0.5 / _CENTRE_SIGMA**2)
    return weighted * (weighted > weighted.mean())


def propagate(coarse: Floats, regions: Regions, distance: Floats, background: Bools, sinks: bool) -> Floats:
    """Manifold ranking with sink points (Eq. 4-8), scaled to [0, 1].

    Sinks receive but send nothing, so only the other regions' block of Eq. 8 has to be solved.
    """
    linked = with_clique(regions.within_two_steps, background)
    weights = decay(distance, _STRENGTH * (1 - distance.mean())) * linked
    degree = degrees(weights) + np.float32(_LEAK)
    weighted = centre_weighted(coarse, regions)
    seeds = weighted * degree**_DEGREE_POWER
    sends = seeds > 0 if sinks else np.ones(regions.count, bool)
    sent = weights[sends] * np.float32(_ALPHA)
    system = GraphSystem(degree[sends], sent.compress(sends, axis=1), hubs=background[sends])
    ranks = system.solve(seeds[sends])
    saliency = weighted_sum(sent.T, ranks) / degree
    saliency[sends] = ranks - system.inverse_diagonal() * seeds[sends]  # no region ranks itself
    return unit_range(np.maximum(saliency, _KEPT * weighted))


def sigmoid(saliency: Floats) -> Floats:
    """Push values away from Otsu's threshold (Eq. 10, 11)."""
    threshold = otsu(saliency)
    past = saliency - threshold
    phi = np.minimum(past, 0) * (10 / threshold) + np.maximum(past, 0) * (10 / max(1 - threshold, 1e-3))
    return (saliency + 1 / (1 + np.exp(-phi))) / 2

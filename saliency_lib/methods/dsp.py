"""DSP: discriminative saliency propagation with sink points (Chen, Zheng, Hu, Zhou 2016)."""

from functools import reduce

import cv2
import numpy as np

from saliency_lib import parameters as p
from saliency_lib.arrays import Bools, Floats, resize, to_bytes
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import GraphSystem, along, degrees, with_clique
from saliency_lib.toolkit.histograms import chi_square
from saliency_lib.toolkit.levels import otsu, unit_range
from saliency_lib.toolkit.pairs import decay, spatial_variance, squared_distances, weighted_sum
from saliency_lib.toolkit.photo import Photo, remembered, segments, superpixels
from saliency_lib.toolkit.regions import Regions

_SIMILARITY_RATE = 0.5  # 1 / 2σ_d² of Eq. 1
_CENTRE_SIGMA = 1 / 3
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


@inside_frame
def dsp(photo: Photo, parameters: p.Dsp) -> Floats:
    """Segment twice, make a coarse map of each, and propagate, fuse and refine them (the paper's Fig. 2)."""
    maps = []
    for regions in two_levels(photo, parameters):
        coarse = coarse_map(photo, regions, parameters)
        maps.append(propagated(photo, regions, coarse, parameters))
    return refined(photo, maps, parameters)


@inside_frame
def dsps(photo: Photo, parameters: p.Dsps) -> Floats:
    regions = first_level(photo, parameters)
    coarse = coarse_map(photo, regions, parameters)
    return refined(photo, [propagated(photo, regions, coarse, parameters)], parameters)


@inside_frame
def dgb(photo: Photo, parameters: p.Dgb) -> Floats:
    regions = superpixels(photo, parameters.area)
    return regions.paint(coarse_map(photo, regions, parameters))


@inside_frame
def refine(photo: Photo, parameters: p.Refine, given: Floats) -> Floats:
    """Run DSP, with another method's map in place of its own coarse one (section 3.2.3)."""
    maps = []
    for regions in two_levels(photo, parameters):
        coarse = unit_range(regions.pool(given))
        if parameters.soften:  # the root keeps a few bright spots from making all else a sink
            coarse = np.sqrt(coarse) * ~background_seeds(photo, regions, parameters)
        maps.append(propagated(photo, regions, coarse, parameters))
    return refined(photo, maps, parameters)


def first_level(photo: Photo, parameters: p.Ranking) -> Regions:
    return superpixels(photo, parameters.area, seen=photo.quarter if parameters.half_resolution else None)


def two_levels(photo: Photo, parameters: p.TwoLevels) -> list[Regions]:
    """Segment the photo twice: into superpixels, and into graph-based segments."""
    return [
        first_level(photo, parameters),
        segments(photo, parameters.segment_scale, parameters.segment_area, parameters.half_resolution),
    ]


def distances(photo: Photo, regions: Regions, parameters: p.Backgroundness) -> Floats:
    """Measure h, the chi-square distance between the regions' histograms (section 2.1)."""
    return chi_square(photo, regions, parameters.gradient, parameters.soft_bins, parameters.half_resolution)


def distribution_saliency(regions: Regions, distance: Floats, rate: float) -> Floats:
    """Favour the regions whose look-alikes lie close together (Eq. 1, 2)."""
    spread = unit_range(spatial_variance(decay(distance, _SIMILARITY_RATE), regions.position))
    return unit_range(decay(spread, rate) if rate else -spread)


@remembered
def background_seeds(photo: Photo, regions: Regions, parameters: p.Backgroundness) -> Bools:
    """Choose the border regions, less those that look like an object. Objects most often touch the bottom."""
    if not parameters.distribution:
        return regions.border
    saliency = distribution_saliency(regions, distances(photo, regions, parameters), parameters.spread_rate)
    seeds = regions.border & (saliency <= otsu(to_bytes(saliency)) * np.where(regions.sides[1], 1, 2))
    return seeds if seeds.any() else regions.border


def coarse_map(photo: Photo, regions: Regions, parameters: p.Dgb) -> Floats:
    """Compute DGB's map B: each region's distance to the background seeds most like it (Eq. 3)."""
    seeds = background_seeds(photo, regions, parameters)
    distance = distances(photo, regions, parameters)[seeds]
    distance += parameters.seed_distance * np.sqrt(squared_distances(regions.position, seeds))
    nearest = max(1, round(len(distance) * (1 / parameters.seed_ratio)))
    return unit_range(np.sort(distance.T.copy())[:, :nearest].sum(axis=1))


def centre_weighted(coarse: Floats, regions: Regions, sink_level: float = 1) -> Floats:
    """Weigh the coarse map by the centre prior (Eq. 9), with 0 at the sinks: up to `sink_level` × its mean."""
    weighted = coarse * decay(((regions.position - 0.5) ** 2).sum(axis=1), 0.5 / _CENTRE_SIGMA**2)
    return weighted * (weighted > sink_level * weighted.mean())


def propagate(
    coarse: Floats, regions: Regions, distance: Floats, background: Bools, parameters: p.Ranking
) -> Floats:
    """Spread saliency by manifold ranking with sink points (Eq. 4-8), and scale it to [0, 1].

    Sinks receive but send nothing, so only the other regions' block of Eq. 8 has to be solved.
    """
    linked = with_clique(regions.within_two_steps, background)
    weights = along(linked, decay(distance, parameters.strength * (1 - cv2.mean(distance)[0])))
    degree = degrees(weights) + np.float32(max(parameters.leak, 1e-9))
    sends, start = np.ones(regions.count, bool), coarse
    if parameters.sinks:
        weighted = centre_weighted(coarse, regions, parameters.sink_level)
        sends = weighted > 0
        start = weighted if parameters.weighted_seeds else coarse
    seeds = start * degree**parameters.degree_power
    sent = weights[sends] * np.float32(1 / (1 + parameters.mu))
    system = GraphSystem(degree[sends], sent.compress(sends, axis=1), hubs=background[sends])
    ranks = system.solve(seeds[sends])
    saliency = weighted_sum(sent.T, ranks) / degree
    # No region ranks itself, unless it is so large that its parts would have ranked each other.
    is_small = regions.size[sends] <= parameters.large_share * regions.labels.size
    saliency[sends] = ranks - system.inverse_diagonal() * seeds[sends] * is_small
    return unit_range(np.maximum(saliency, parameters.kept * start))


def refined(photo: Photo, maps: list[Floats], parameters: p.Ranking) -> Floats:
    """Pass the levels' mean through the sigmoid and the bilateral filter (section 2.4)."""
    fused = unit_range(reduce(np.add, maps))
    return unit_range(photo.smoothed(sigmoid(fused))) if parameters.refinement else resize(fused, photo.shape)


def sigmoid(saliency: Floats) -> Floats:
    """Push values away from Otsu's threshold (Eq. 10, 11), in 256 levels."""
    levels = to_bytes(saliency)
    threshold = otsu(levels, mid_gap=True)  # or the region at the gap's start would be pushed nowhere
    past = _LEVELS - threshold
    phi = 10 * past / np.where(past < 0, threshold, max(1 - threshold, 1e-3))
    return np.asarray(cv2.LUT(levels, ((_LEVELS + 1 / (1 + np.exp(-phi))) / 2).astype(np.float32)), np.float32)


def propagated(photo: Photo, regions: Regions, coarse: Floats, parameters: p.Ranking) -> Floats:
    distance = distances(photo, regions, parameters)
    background = background_seeds(photo, regions, parameters)
    return regions.paint(propagate(coarse, regions, distance, background, parameters))

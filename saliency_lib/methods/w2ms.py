"""W2MS: multi-scale region-based saliency with the W2 distance (Zhu, Klein, Frintrop, Cao, Cremers 2013)."""

from collections.abc import Callable

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Floats, Ints, evenly_spread
from saliency_lib.jit import kernel
from saliency_lib.parameters import W2ms
from saliency_lib.toolkit.clustering import affinity_propagation
from saliency_lib.toolkit.gaussians import fit_gaussians, wasserstein
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay, mean_nearby, spatial_moments, weighted_mean, weighted_sum
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.regions import Regions

_SETTLED = 1e-5  # c_min of Eq. 11
_MAX_FLOW_STEPS = 200


def w2ms(photo: Photo, parameters: W2ms) -> Floats:
    """Average the single-scale maps, each scale with half the superpixels of the last."""
    seen = photo.half if parameters.half_resolution else photo
    total = seen.blank()
    for scale in range(parameters.scales):
        regions = superpixels(photo, parameters.area * 2**scale, parameters.compactness, seen)
        if regions.count > 1:
            total += regions.paint(single_scale(seen, regions, parameters))
    return unit_range(photo.smoothed(total / parameters.scales) if parameters.half_resolution else total)


def single_scale(photo: Photo, regions: Regions, parameters: W2ms) -> Floats:
    """Multiply each region's global and local saliency."""
    distance = wasserstein(fit_gaussians(photo.lab, regions))
    membership = soft_clusters(distance, parameters.candidates)
    compact = unit_range(
        (global_saliency if parameters.by_mass else printed_global_saliency)(regions, membership)
    )
    contrast = unit_range(local_contrast(regions, distance, parameters.surround))
    if parameters.flow:
        flow = saliency_flow(regions, distance, membership, parameters)
        compact = unit_range(flow(compact)) if parameters.global_flow else compact
        contrast = unit_range(flow(contrast))
    if not parameters.global_cue or not parameters.local_cue:
        return compact if parameters.global_cue else contrast
    return unit_range(compact * contrast)


def soft_clusters(distance: Floats, candidates: int) -> Floats:
    """Give the (K, N) probability that each region belongs to each cluster (Eq. 2-5).

    At most `candidates` regions, spread evenly over the picture, may become exemplars.
    """
    chosen = evenly_spread(candidates, len(distance))
    exemplars, responsibility = affinity_propagation(-np.square(distance[chosen]), chosen)
    odds = decay(_surprise(responsibility, exemplars), 1)
    odds[:, exemplars] = np.eye(len(exemplars))  # Eq. 4
    return odds / odds.sum(axis=0)  # Eq. 5


@kernel
def _surprise(responsibility: Floats, exemplars: Ints) -> Floats:
    """Give minus the exponent of Eq. 3, less its least for each region: as printed, the odds underflow."""
    clusters, count = responsibility.shape
    is_member = np.ones(count, np.bool_)
    for region in exemplars:
        is_member[region] = False
    surprise = np.empty((clusters, count), np.float32)
    others = max(count - clusters, 1)
    for k, sent in enumerate(responsibility):
        low, high = np.float32(1e30), np.float32(-1e30)
        for i in range(count):
            low, high = (min(low, sent[i]), max(high, sent[i])) if is_member[i] else (low, high)
        total = squares = 0.0
        for i in range(count):
            surprise[k, i] = (high - sent[i]) / (high - low) if is_member[i] and high > low else 0  # Eq. 2
            total += surprise[k, i]
            squares += np.float64(surprise[k, i]) ** 2
        variance = np.float32(max(squares / others - (total / others) ** 2, 1e-12))
        for i in range(count):
            surprise[k, i] /= variance
    for i in range(count):
        least = surprise[0, i]
        for k in range(clusters):
            least = min(least, surprise[k, i])
        for k in range(clusters):
            surprise[k, i] -= least
    return surprise


def printed_global_saliency(regions: Regions, membership: Floats) -> Floats:
    """Favour regions whose clusters are small, and close to the centres of all clusters (Eq. 6, 7)."""
    y, x = regions.centre.T.astype(np.float64)
    centres_y, centres_x = (weighted_mean(membership, axis)[:, None] for axis in regions.centre.T)
    to_all_centres = ((y - centres_y) ** 2 + (x - centres_x) ** 2).sum(axis=0).astype(np.float32)
    return weighted_sum(membership.T, 1 / (weighted_sum(membership, to_all_centres) + 1e-9))


def global_saliency(regions: Regions, membership: Floats) -> Floats:
    """Apply Eq. 6 and 7 with each cluster's sum divided by its mass, and the centres weighted by theirs.

    The double sum is then the cluster's spread about the middle of the picture, plus the centres' spread about
    it. So it is a centre prior too: a compact cluster in a corner scores below the background.
    """
    mean_y, mean_x, mean_square = spatial_moments(membership, regions.position)
    spread = mean_square + weighted_sum(membership.T, mean_y**2 + mean_x**2).mean()
    return weighted_sum(membership.T, 1 / (spread + 1e-9))


def local_contrast(regions: Regions, distance: Floats, surround: float) -> Floats:
    """Measure each region's mean distance to its surround (Eq. 8)."""
    steps = np.subtract(*(regions.centre.take(ends, axis=0) for ends in regions.edges))
    spacing = np.sqrt(np.einsum("ij,ij->i", steps, steps)).mean()
    return mean_nearby(distance, regions.centre, surround * spacing + 1e-6)


def saliency_flow(
    regions: Regions, distance: Floats, membership: Floats, parameters: W2ms
) -> Callable[[Floats], Floats]:
    """Make a function that levels a cue out inside clusters, by flow between like neighbours (Eq. 9-11)."""
    source, target = regions.edges
    squared = distance[target, source] ** 2
    largest = squared.max() if parameters.adjacent else distance.max() ** 2
    weight = decay(squared, float(parameters.sigmas**2 / (largest + 1e-12)))
    share = (weight / np.bincount(target, weight)[target]).astype(np.float32)
    cluster = membership.argmax(axis=0)
    inside = cluster[source] == cluster[target]
    watched = share * inside / np.float32(max(inside.sum(), 1))
    return lambda cue: _flow(cue, source, target, share, watched)


@kernel
def _flow(saliency: Floats, source: Ints, target: Ints, share: Floats, watched: Floats) -> Floats:
    """Let saliency flow until it settles.

    `share` is the normalised e of Eq. 9 on each edge, and `watched` the edge's weight in Eq. 11.
    """
    exchanged_before = np.float32(np.inf)
    for _ in range(_MAX_FLOW_STEPS):
        flowed = np.zeros(saliency.size, np.float32)
        exchanged = np.float32(0)
        for edge in range(source.size):
            i, j = at(source[edge]), at(target[edge])
            flowed[j] += share[edge] * saliency[i]
            exchanged += watched[edge] * abs(saliency[i] - saliency[j])
        if exchanged_before - exchanged < _SETTLED:
            break
        saliency, exchanged_before = flowed, exchanged
    return saliency

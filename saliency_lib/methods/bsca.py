"""BSCA: saliency detection via cellular automata (Qin, Lu, Xu, Wang 2015), single-layer."""

import numpy as np

from saliency_lib.arrays import Bools, Floats
from saliency_lib.methods.dsp import centre_weighted, coarse_map
from saliency_lib.parameters import Bsca, Dgb
from saliency_lib.toolkit.clustering import k_means
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import degrees
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay, weighted_sum
from saliency_lib.toolkit.photo import Photo, colour_distances, mean_colours, superpixels
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.similarity import neighbour_weights

_BORDER_CLUSTERS = 3
_COLOUR_SIGMA, _PLACE_SIGMA, _BETA = 0.2, 1.3, 10
_COHERENCE_RANGE, _LEAST_COHERENCE = 0.6, 0.2  # a and b
_STEPS = 20
_BORDER_PENALTY = 0.6


@inside_frame
def bsca(photo: Photo, parameters: Bsca) -> Floats:
    regions = superpixels(photo, parameters.area)
    prior = coarse_map(photo, regions, Dgb()) if parameters.dsp_metric else background_map(photo, regions)
    impact = neighbour_weights(photo, regions, parameters.dsp_metric, closed_border=False)
    sends = centre_weighted(prior, regions) > 0 if parameters.sinks else np.ones(regions.count, bool)
    return regions.paint(evolve(prior, impact, sends, regions.border))


def background_map(photo: Photo, regions: Regions) -> Floats:
    """Colour contrast to each cluster of border regions, counting most near that cluster."""
    border = np.flatnonzero(regions.border)
    cluster = k_means(mean_colours(photo, regions)[border], _BORDER_CLUSTERS)
    unlike = 1 / (decay(colour_distances(photo, regions)[border] / 255, 0.5 / _COLOUR_SIGMA**2) + _BETA)
    near = decay(regions.squared_apart[border], 0.5 / _PLACE_SIGMA**2)
    members = [cluster == k for k in np.unique(cluster)]
    return unit_range(
        np.sum([unit_range(unlike[m].mean(axis=0)) * near[m].mean(axis=0) for m in members], axis=0)
    )


def evolve(saliency: Floats, impact: Floats, sends: Bools, border: Bools) -> Floats:
    """Update all cells at once from their neighbours; a cell unlike all of them keeps most of its state."""
    coherence = _COHERENCE_RANGE * unit_range(1 / (impact.max(axis=1) + 1e-12)) + _LEAST_COHERENCE
    influence = (1 - coherence) / degrees(impact)
    for _ in range(_STEPS):
        saliency = np.maximum(saliency - _BORDER_PENALTY * border, 0)
        saliency = unit_range(coherence * saliency + influence * weighted_sum(impact, saliency * sends))
    return saliency

"""MC: saliency detection via absorbing Markov chain (Jiang, Zhang, Lu, Yang, Yang 2013)."""

import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.parameters import Propagation
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import GraphSystem, degrees
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.similarity import neighbour_weights


@inside_frame
def mc(photo: Photo, parameters: Propagation) -> Floats:
    """Saliency is how long a random walk from a region lasts until the border absorbs it."""
    regions = superpixels(photo, parameters.area)
    weights = neighbour_weights(photo, regions, parameters.dsp_metric, closed_border=True)
    return regions.paint(unit_range(absorbed_time(weights, regions)))


def absorbed_time(weights: Floats, regions: Regions) -> Floats:
    """Solve for (I - Q)⁻¹ u, with both sides multiplied by the degrees to make the system symmetric.

    Each border region has an absorbing copy, and each region an edge of weight 1 to itself. A step's
    length u grows with the region's recurrent time, 1 / degree, which holds down wide smooth backgrounds.
    """
    leaving = degrees(weights) + weights[:, regions.border].sum(axis=1) + regions.border
    degree = leaving + 1
    step = np.exp(unit_range(1 / degree))
    return GraphSystem(leaving, weights, hubs=regions.border).solve(degree * step)

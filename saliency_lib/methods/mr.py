"""MR: saliency detection via graph-based manifold ranking (Yang, Zhang, Lu, Ruan, Yang 2013)."""

from collections.abc import Callable

import numpy as np

from saliency_lib.arrays import Bools, Floats
from saliency_lib.methods.dsp import coarse_map
from saliency_lib.parameters import Dgb, Propagation
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import GraphSystem, degrees
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.similarity import neighbour_weights

_ALPHA = 0.985
_FOREGROUND = 1.1  # times the first stage's mean


@inside_frame
def mr(photo: Photo, parameters: Propagation) -> Floats:
    """Rank regions against each side of the picture, then against the foreground that this leaves."""
    regions = superpixels(photo, parameters.area)
    rank = ranking(neighbour_weights(photo, regions, parameters.dsp_metric, closed_border=True), regions)
    if parameters.dsp_metric:
        coarse = coarse_map(photo, regions, Dgb())
    else:
        coarse = np.prod([1 - rank(side) for side in regions.sides], axis=0)
    return regions.paint(rank(coarse > _FOREGROUND * coarse.mean()))


def ranking(weights: Floats, regions: Regions) -> Callable[[Bools], Floats]:
    """Make the function from queries y to (D - αW)⁻¹ y in [0, 1], where no query ranks itself."""
    system = GraphSystem(degrees(weights), _ALPHA * weights, hubs=regions.border)
    own = system.inverse_diagonal()
    return lambda queries: unit_range(system.solve(queries.astype(float)) - own * queries)

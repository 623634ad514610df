"""The graph that MR, MC and BSCA propagate on."""

import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.toolkit.graphs import with_clique
from saliency_lib.toolkit.histograms import chi_square
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay
from saliency_lib.toolkit.photo import Photo, colour_distances
from saliency_lib.toolkit.regions import Regions

_COLOUR_RATE = 10  # 1 / σ² in all three papers
_CHI_SQUARE_RATE = 7  # chi-square saturates, so it needs a gentler rate


def neighbour_weights(photo: Photo, regions: Regions, dsp_metric: bool, *, closed_border: bool) -> Floats:
    """Weigh regions within two steps by exp(-distance / σ²), with those distances scaled to [0, 1].

    The distance is between mean colours, or DSP's. With `closed_border`, all border regions are linked too.
    """
    distance = chi_square(photo, regions) if dsp_metric else colour_distances(photo, regions)
    linked = (
        with_clique(regions.within_two_steps, regions.border) if closed_border else regions.within_two_steps
    )
    weights = np.zeros(distance.shape, np.float32)
    if linked.any():
        weights[linked] = decay(unit_range(distance[linked]), _CHI_SQUARE_RATE if dsp_metric else _COLOUR_RATE)
    return weights

"""GS: geodesic saliency using background priors (Wei, Wen, Zhu, Sun 2012), on superpixels."""

import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.parameters import OnSuperpixels
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import geodesic_distances
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.photo import Photo, colour_distances, superpixels
from saliency_lib.toolkit.regions import Regions

_PLACE_WEIGHT = 3
_CLOSEST_SHARE = 1 / 16


@inside_frame
def gs(photo: Photo, parameters: OnSuperpixels) -> Floats:
    """Saliency is the length of the shortest path to a background node, which all border regions link to."""
    regions = superpixels(photo, parameters.area)
    distance = colour_distances(photo, regions)
    links = np.full(regions.count, np.inf)
    links[regions.border] = border_saliency(regions, distance)
    return regions.paint(
        unit_range(geodesic_distances(links[:, None], distance, regions, regions.adjacent)[:, 0])
    )


def border_saliency(regions: Regions, distance: Floats) -> Floats:
    """Weigh each border region by how unlike its closest matches it is, as a cropped object would be."""
    border = np.ix_(regions.border, regions.border)
    unlike = np.sort(distance[border] / (1 + _PLACE_WEIGHT * np.sqrt(regions.squared_apart[border])))
    return unlike[:, : max(1, int(len(unlike) * _CLOSEST_SHARE))].mean(axis=1)

"""RBD: saliency optimisation from robust background detection (Zhu, Liang, Wei, Sun 2014)."""

import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.parameters import OnSuperpixels
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import GraphSystem, degrees, geodesic_distances, with_clique
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay, weighted_sum
from saliency_lib.toolkit.photo import Photo, colour_distances, superpixels
from saliency_lib.toolkit.regions import Regions

_PATH_SIGMA, _PLACE_SIGMA, _COLOUR_SIGMA = 9, 0.35, 7
_SURELY_BACKGROUND = 3  # boundary connectivity
_BACKGROUND_WEIGHT = 5
_LEAST_SMOOTHNESS = 0.3  # μ


@inside_frame
def rbd(photo: Photo, parameters: OnSuperpixels) -> Floats:
    regions = superpixels(photo, parameters.area)
    distance = colour_distances(photo, regions)
    connectivity = boundary_connectivity(regions, distance)
    background = 1 - decay(connectivity**2, 0.5)
    foreground = background_weighted_contrast(regions, distance, background)
    background[connectivity > _SURELY_BACKGROUND] = 1000
    return regions.paint(unit_range(optimise(foreground, _BACKGROUND_WEIGHT * background, regions, distance)))


def boundary_connectivity(regions: Regions, distance: Floats) -> Floats:
    """Measure the length of border that a region's surroundings take, over the root of their area."""
    start = 4 * _PATH_SIGMA * (1 - np.eye(regions.count, dtype=np.float32))  # longer paths count for nothing
    paths = geodesic_distances(start, distance, regions, with_clique(regions.adjacent, regions.border))
    spanned = decay(paths**2, 0.5 / _PATH_SIGMA**2)
    return weighted_sum(spanned, regions.border.astype(np.float32)) / degrees(spanned) ** 0.5


def background_weighted_contrast(regions: Regions, distance: Floats, background: Floats) -> Floats:
    """Measure contrast to nearby regions that are likely background, with 0 where that is below its mean."""
    near = decay(regions.squared_apart, 0.5 / _PLACE_SIGMA**2)
    contrast = unit_range(weighted_sum(distance * near, background))
    return contrast * (contrast > contrast.mean())


def optimise(foreground: Floats, background: Floats, regions: Regions, distance: Floats) -> Floats:
    """Solve for the least-squares map that is 1 in the foreground, 0 in the background, and smooth."""
    alike = decay(distance**2, 0.5 / _COLOUR_SIGMA**2) * regions.within_two_steps
    smoothness = alike + np.float32(_LEAST_SMOOTHNESS) * regions.adjacent
    system = GraphSystem(
        degrees(smoothness) + foreground + background, smoothness, hubs=np.zeros(regions.count, bool)
    )
    return system.solve(foreground)

"""SF: saliency filters (Perazzi, Krähenbühl, Pritch, Hornung 2012)."""

from saliency_lib.arrays import Floats
from saliency_lib.parameters import Sf
from saliency_lib.toolkit.bilateral import bilateral
from saliency_lib.toolkit.frames import inside_frame
from saliency_lib.toolkit.graphs import degrees
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay, spatial_variance, weighted_mean
from saliency_lib.toolkit.photo import Photo, colour_distances, superpixels

_PLACE_SIGMA, _COLOUR_SIGMA = 0.25, 20
_DISTRIBUTION_RATE = 6  # k
_UPSAMPLING_CELL, _UPSAMPLING_COLOUR = 8, 8


@inside_frame
def sf(photo: Photo, parameters: Sf) -> Floats:
    """Find the elements that are unique nearby, and whose colour is not spread over the picture."""
    regions = superpixels(photo, parameters.area)
    unlike = colour_distances(photo, regions)
    near = decay(regions.squared_apart, 0.5 / _PLACE_SIGMA**2)
    alike = decay(unlike**2, 0.5 / _COLOUR_SIGMA**2)
    uniqueness = weighted_mean(near, unlike)
    distribution = spatial_variance(alike, regions.position)
    if not parameters.normalise:
        uniqueness = uniqueness * degrees(near)
        distribution = distribution * degrees(alike)
    saliency = unit_range(uniqueness) * decay(unit_range(distribution), _DISTRIBUTION_RATE)
    return unit_range(bilateral(regions.paint(saliency), photo.rgb, _UPSAMPLING_CELL, _UPSAMPLING_COLOUR))

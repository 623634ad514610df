"""RC: global contrast based salient region detection (Cheng, Mitra, Huang, Torr, Hu 2011 and 2015)."""

import numpy as np

from saliency_lib.arrays import Bools, Bytes, Floats, Ints, resize
from saliency_lib.parameters import Rc
from saliency_lib.toolkit.colour import lab_planes
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import decay, squared_distances, weighted_mean
from saliency_lib.toolkit.photo import Photo
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.segmentation import denoised, felzenszwalb

_SEGMENT_AREA = 200
_LEVELS = 12  # per RGB channel
_COVERED, _MOST_COLOURS = 0.95, 256
_PLACE_VARIANCE = 0.4
_CENTRE_RATE = 9
_BORDER_WIDTH, _BORDER_SHARE = 0.02, 0.25
_SIMILAR_COLOURS = 0.03  # as a share of the palette


def rc(photo: Photo, parameters: Rc) -> Floats:
    # Not `segments`, whose quicker halving differs at odd sizes and would change the stored maps.
    small = denoised(resize(photo.rgb, photo.sample.shape))
    regions = Regions(felzenszwalb(small, parameters.scale, photo.region_area(_SEGMENT_AREA, photo.sample)))
    colour_of, palette = quantise(photo.sample.rgb)
    unlike = np.sqrt(squared_distances(palette))
    pairs = regions.labels.ravel() * len(palette) + colour_of
    counts = (
        np.bincount(pairs, minlength=regions.count * len(palette)).reshape(regions.count, -1).astype(np.float32)
    )

    foreground = ~border_regions(regions)
    contrast = region_contrast(regions, counts, unlike) * centre_prior(regions) * foreground
    by_colour = smooth_in_colour_space(weighted_mean(counts.T, contrast), counts.sum(axis=0), unlike)
    return resize(regions.paint(unit_range(weighted_mean(counts, by_colour)) * foreground), photo.shape)


def quantise(rgb: Bytes) -> tuple[Ints, Floats]:
    """Give each pixel one of the commonest colours, which cover 95% of the picture, and their CIELab values."""
    red, green, blue = (rgb.reshape(-1, 3).T.astype(np.int32, order="C") * _LEVELS) >> 8
    cell = (red * _LEVELS + green) * _LEVELS + blue
    pixels = np.bincount(cell)
    used = np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)]
    kept = min(int(np.searchsorted(pixels[used].cumsum(), _COVERED * cell.size)) + 1, _MOST_COLOURS)
    means = np.stack(
        [np.bincount(cell, channel)[used] / pixels[used] for channel in rgb.reshape(-1, 3).T], axis=1
    )
    colours = lab_planes(np.rint(means[None]).astype(np.uint8))[:, 0].T
    replacement = np.zeros(len(pixels), np.int32)
    replacement[used] = squared_distances(colours)[:, :kept].argmin(axis=1)
    replacement[used[:kept]] = np.arange(kept)
    return replacement[cell], colours[:kept]


def region_contrast(regions: Regions, counts: Floats, unlike: Floats) -> Floats:
    """Sum the colour distance from a region's pixels to all other regions', counting near ones more."""
    near = decay(regions.squared_apart, 1 / _PLACE_VARIANCE)
    np.fill_diagonal(near, 0)
    surround = np.einsum("ij,jk->ik", near, counts)
    return weighted_mean(counts, np.einsum("ik,kl->il", surround, unlike))


def _grid(regions: Regions) -> Floats:
    """Give each pixel's y and x in (2, H, W), as shares of the picture's height and width."""
    y, x = ((np.arange(size, dtype=np.float32) + 0.5) / size for size in regions.labels.shape)
    return np.array(np.broadcast_arrays(y[:, None], x))


def centre_prior(regions: Regions) -> Floats:
    """Weigh each region down with the mean distance of its pixels from the centre."""
    return decay((regions.mean(np.abs(_grid(regions) - 0.5)) ** 2).sum(axis=1), _CENTRE_RATE)


def border_regions(regions: Regions) -> Bools:
    """Mark the regions that run along the border for a good part of their extent, as background."""
    grid = _grid(regions)
    deviation = np.sqrt(np.maximum(regions.mean(grid**2) - regions.position**2, 1e-6))
    in_strip = regions.mean((np.abs(grid - 0.5) > 0.5 - _BORDER_WIDTH).astype(np.float32))
    along = in_strip * (regions.size / regions.labels.size)[:, None] / _BORDER_WIDTH
    return (along / (12**0.5 * deviation[:, ::-1])).sum(axis=1) > _BORDER_SHARE


def smooth_in_colour_space(saliency: Floats, pixels: Floats, unlike: Floats) -> Floats:
    """Average each colour's saliency over the colours nearest to it."""
    nearest = np.argsort(unlike, kind="stable")[:, : max(2, round(len(unlike) * _SIMILAR_COLOURS))]
    distance = np.take_along_axis(unlike, nearest, axis=1)
    weights = (distance.sum(axis=1, keepdims=True) - distance + 1e-6) * pixels[nearest]
    return weighted_mean(weights, saliency[nearest])

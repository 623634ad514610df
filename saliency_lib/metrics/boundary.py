"""Scores of how well a map follows its object's boundary."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Ints
from saliency_lib.jit import kernel, read_only
from saliency_lib.metrics.pair import Pair

_RADII = 5
_BAND = 0.02  # of the picture's diagonal
_SCALES = 10
_LARGEST_HALF_FLOAT = 65_504


def mean_boundary_accuracy(pair: Pair) -> float:
    """Give mBA (Cheng et al. 2020): the share of right pixels near the mask's boundary, over five radii.

    The map is cut above 128, unstretched. A mask with no boundary gives NaN.
    """
    mask = pair.truth.mask
    if pair.truth.area in (0, mask.size):
        return np.nan
    saliency, in_band, accuracies = read_only(pair.saliency), np.zeros_like(mask), []
    places = [
        np.column_stack(np.divmod(np.flatnonzero(differs), differs.shape[1])[::-1])
        for differs in (mask[:, :-1] != mask[:, 1:], mask[:-1] != mask[1:])
    ]
    for step in range(_RADII):
        radius = 1 + int((sum(mask.shape) / 300 - 1) / _RADII * step)
        disk = np.pad(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2) > 0, (0, 1))
        counts = np.zeros(2, np.int64)
        # The mask's gradient by that disk is where the disk covers two neighbours that differ.
        for found, covers_both in zip(places, (disk[:-1, :-1] & disk[:-1, 1:], disk[:-1, :-1] & disk[1:, :-1])):
            _count_near(counts, found, radius - np.argwhere(covers_both), saliency, mask, in_band, step + 1)
        accuracies.append(counts[1] / counts[0])
    return float(np.mean(accuracies))


@kernel
def _count_near(
    counts: Ints, places: Ints, offsets: Ints, saliency: Bytes, mask: Bytes, seen: Bytes, mark: int
) -> None:
    """Add up the pixels at these offsets from the (x, y) places that lack the mark, and the right ones."""
    height, width = mask.shape
    for i in range(len(places)):
        for j in range(len(offsets)):
            y, x = np.uint32(places[i, 1] + offsets[j, 0]), np.uint32(places[i, 0] + offsets[j, 1])
            if y < height and x < width and seen[y, x] != mark:
                seen[y, x] = mark
                counts[0] += 1
                counts[1] += (saliency[y, x] > 128) == (mask[y, x] == 1)


def boundary_iou(pair: Pair) -> Floats:
    """Give the IoU of the bands inside both outlines (Cheng et al. 2021) by threshold, as BiRefNet does."""
    width = max(1, round(_BAND * float(np.hypot(*pair.saliency.shape))))
    found = _inner_band(np.asarray(cv2.LUT(pair.saliency, (pair.value * 255).astype(np.uint8))), width)
    true = _inner_band(pair.truth.mask, width)
    every, hits = (_histogram(found, where)[::-1].cumsum()[::-1] for where in (None, true))
    return hits / (max(hits[0], 1) + every - hits)


def _inner_band(levels: Bytes, width: int) -> Bytes:
    """Subtract an erosion by a square, for which all beyond the picture is 0."""
    eroded: Bytes = np.zeros_like(levels)
    if min(levels.shape) > 2 * width:
        inner, reach = levels, 1
        while reach <= 2 * width:  # each step doubles the side of the square
            step = min(reach, 2 * width + 1 - reach)
            inner = np.minimum(inner[step:], inner[:-step])
            inner, reach = np.minimum(inner[:, step:], inner[:, :-step]), reach + step
        eroded[width:-width, width:-width] = inner
    return levels - eroded


def _histogram(levels: Bytes, where: Bytes | None) -> Floats:
    # OpenCV counts in single floats, which a large picture's zeros would overflow.
    counts = np.asarray(cv2.calcHist([levels], [0], where, [256], [0, 256]), np.float64).ravel()
    counts[0] = (levels.size if where is None else cv2.countNonZero(where)) - counts[1:].sum()
    return counts


def multiscale_iou(pair: Pair) -> float:
    """Give the share of the mask's edge cells that the map's edge has too, over ten cell sizes.

    This is Ahmadzadeh et al. 2021, with the map cut at a half. The cells start at the bottom right.
    """
    found, true, ratios = (
        _sobel_edges(pair.above_a_half)[::-1, ::-1],
        _sobel_edges(pair.truth.mask)[::-1, ::-1],
        [],
    )
    for _ in range(_SCALES):
        cells = int(np.count_nonzero(true))
        # PySODMetrics counts these in half floats. We round as it does, as far as that does not overflow.
        total = float(np.float16(cells) + 1) if cells < _LARGEST_HALF_FLOAT else cells + 1
        ratios.append((np.count_nonzero(found & true) + 1) / total)
        found, true = _any_in_cells(found), _any_in_cells(true)
    return float(np.trapezoid(ratios, dx=1 / (_SCALES - 1)))


def _sobel_edges(mask: Bytes) -> np.ndarray:
    across, down = (
        cv2.Sobel(mask, cv2.CV_16S, *order, borderType=cv2.BORDER_CONSTANT) for order in ((1, 0), (0, 1))
    )
    return np.asarray((across != 0) | (down != 0))


def _any_in_cells(edges: np.ndarray) -> np.ndarray:
    even = np.pad(edges, [(0, length % 2) for length in edges.shape])
    rows = even[::2] | even[1::2]
    return rows[:, ::2] | rows[:, 1::2]

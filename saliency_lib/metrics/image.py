"""Every score of one map."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, Floats, Ints, to_bytes
from saliency_lib.jit import kernel, read_only
from saliency_lib.metrics.confusion import Confusion, f_measure
from saliency_lib.metrics.structure import s_measure
from saliency_lib.metrics.truth import Truth
from saliency_lib.metrics.weighted import weighted_f

SCALARS = (
    "adaptive_f", "adaptive_precision", "adaptive_recall", "adaptive_e", "mcc", "iou",
    "mae", "auc", "s_measure", "weighted_f", "mean_f", "mean_e",
)  # fmt: skip
CURVES = ("precision", "recall", "f", "e", "false_positive_rate")


class ImageScores(NamedTuple):
    scalars: Floats  # in the order of SCALARS
    curves: Floats  # (len(CURVES), 256), by threshold
    has_auc: bool  # false for a mask of one class, whose `auc` is given as 0

    def row(self) -> Floats:
        """The scalars, with NaN for an `auc` that does not exist."""
        return self.scalars if self.has_auc else np.where(np.array(SCALARS) == "auc", np.nan, self.scalars)


def score(saliency: NDArray[Any], truth: Truth) -> ImageScores:
    """Score an (H, W) map: uint8, or floats in [0, 1], which are rounded to that as a store does.

    It is first stretched to [0, 1], unless it is constant.
    """
    if saliency.dtype.kind == "f" and 0 <= saliency.min() <= saliency.max() <= 1:
        saliency = to_bytes(saliency.astype(np.float32, copy=False))
    if saliency.dtype != np.uint8 or saliency.shape != truth.mask.shape:
        raise ValueError(
            f"expected a {truth.mask.shape} map, uint8 or in [0, 1], got {saliency.shape} {saliency.dtype}"
        )
    quadrants = _histograms(read_only(saliency), truth.mask, *truth.split).astype(np.float64)
    classes = quadrants.sum(axis=0)
    value = _stretched_levels(classes.sum(axis=0))
    background_error = classes[0] @ value
    mean = (background_error + classes[1] @ value) / saliency.size

    # The first 256 thresholds are the fixed ones, and the last is the adaptive one.
    lowest_level = np.append(
        np.searchsorted((value * 255).astype(np.uint8), np.arange(256)),
        np.searchsorted(value, min(2 * mean, 1)),
    )
    below = np.zeros((2, 257))
    np.cumsum(classes, axis=1, out=below[:, 1:])
    tn, fn = below[:, lowest_level]
    counts = Confusion(tp=truth.area - fn, fp=saliency.size - truth.area - tn, fn=fn, tn=tn)
    precision = counts.precision()
    recall = counts.recall()
    fall_out = counts.false_positive_rate()
    f, e = f_measure(precision, recall), counts.enhanced_alignment()

    has_auc = 0 < truth.area < saliency.size
    scalars = {
        "adaptive_f": f[-1],
        "adaptive_precision": precision[-1],
        "adaptive_recall": recall[-1],
        "adaptive_e": e[-1],
        "mcc": counts.mcc()[-1],
        "iou": counts.iou()[-1],
        "mae": (background_error + classes[1] @ (1 - value)) / saliency.size,
        "auc": classes[1] @ (below[0, :-1] + classes[0] / 2) / below[:, -1].prod() if has_auc else 0,
        "s_measure": s_measure(quadrants, value),
        "weighted_f": weighted_f(saliency, value, truth, background_error),
        "mean_f": f[:-1].sum() / 256,
        "mean_e": e[:-1].sum() / 256,
    }
    curves = np.array([precision, recall, f, e, fall_out])[:, :-1]
    return ImageScores(np.array([scalars[name] for name in SCALARS]), curves, has_auc)


def _stretched_levels(histogram: Floats) -> Floats:
    """The saliency of each grey level, rounded step by step as PySODMetrics does, so that ties agree."""
    value = np.arange(256) / 255
    low, high = value[np.flatnonzero(histogram)[[0, -1]]]
    return value if low == high else np.clip((value - low) / (high - low), 0, 1)


@kernel
def _histograms(saliency: Bytes, mask: Bytes, split_row: int, split_column: int) -> Ints:
    """(4, 2, 256) pixels per quadrant, class and grey level."""
    height, width = mask.shape
    # Neighbours are mostly equal; counting them in four lanes keeps one addition from waiting on the last.
    lanes = np.zeros((4, 2, 256, 4), np.int32)
    for y in range(height):
        for half in range(2):
            quadrant = lanes[2 * (y >= split_row) + half]
            first, end = (split_column, width) if half else (0, split_column)
            for x in range(np.uint32(first), np.uint32(end)):
                quadrant[mask[y, x], saliency[y, x], x & np.uint32(3)] += 1
    counts = np.zeros((4, 2, 256), np.int64)
    flat_lanes, flat_counts = lanes.reshape(-1), counts.reshape(-1)
    for i in range(flat_lanes.size):
        flat_counts[i >> 2] += flat_lanes[i]
    return counts

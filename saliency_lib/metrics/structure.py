"""The S-measure (Fan et al. 2017), from histograms."""

import numpy as np

from saliency_lib.arrays import Floats
from saliency_lib.metrics.pair import Pair


def s_measure(pair: Pair) -> float:
    """Give half object similarity and half region similarity."""
    histograms, value = pair.quadrants, pair.value
    # Measured from each quadrant's commonest value, a flat quadrant has a variance of exactly 0.
    origin = value[histograms.sum(axis=1).argmax(axis=1)]
    offset = (value - origin[:, None])[:, None]
    moments = np.stack([histograms, histograms * offset, histograms * offset**2], axis=2).sum(axis=3)

    background, foreground = histograms.sum(axis=0)
    pixels = histograms.sum()
    if not foreground.any():
        return float(1 - background @ value / pixels)
    if not background.any():
        return float(foreground @ value / pixels)
    objects = _object_similarity(foreground, value) + _object_similarity(background, 1 - value)
    regions = sum(map(_region_similarity, moments.tolist(), origin.tolist()))
    return max(0.0, float((objects + regions) / (2 * pixels)))


def _object_similarity(histogram: Floats, value: Floats) -> float:
    """Measure how high and even a class's values are, times its pixels."""
    pixels = float(histogram.sum())
    mean = histogram @ value / pixels
    deviation = np.sqrt(histogram @ (value - mean) ** 2 / max(pixels - 1, 1))
    return float(pixels * 2 * mean / (mean**2 + 1 + deviation))


def _region_similarity(moments: list[list[float]], origin: float) -> float:
    """Give the SSIM of map and mask in one quadrant, times its pixels."""
    (background, sum_0, squares_0), (foreground, sum_1, squares_1) = moments
    pixels = background + foreground
    if not pixels:
        return 0.0
    shift, truth = (sum_0 + sum_1) / pixels, foreground / pixels
    mean = origin + shift
    variances = squares_0 + squares_1 - pixels * shift**2 + foreground * (1 - truth)
    agreement = 4 * mean * truth * (sum_1 - truth * (sum_0 + sum_1))
    total = (mean**2 + truth**2) * variances
    return pixels * (agreement / total if total else 1.0)

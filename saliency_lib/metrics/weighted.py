"""The weighted F-measure (Margolin et al. 2014)."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Ints
from saliency_lib.jit import kernel
from saliency_lib.metrics.pair import Pair

_RADIUS = 3  # of the 7 × 7 Gaussian that spreads errors
_SIGMA = 5

# Every pixel that the Gaussian can reach, nearest first; ties go left, then up, as in SciPy's transform.
_span = range(-_RADIUS - 1, _RADIUS + 2)
_OFFSETS = np.array(
    sorted(((y, x) for x in _span for y in _span), key=lambda step: step[0] ** 2 + step[1] ** 2)
)


def weighted_f(pair: Pair) -> float:
    saliency, value, truth, background_error = pair.saliency, pair.value, pair.truth, pair.background_error
    if not truth.area:
        return 0.0
    value = value.astype(np.float32)
    box = truth.box(_RADIUS)
    mask = truth.mask[box].copy()
    error = np.asarray(cv2.LUT(saliency[box], 1 - value), np.float32)
    _spread_outwards(error, mask, np.asarray(cv2.dilate(mask, np.ones((2 * _RADIUS + 1,) * 2))), _OFFSETS)
    blurred = cv2.GaussianBlur(error, (2 * _RADIUS + 1,) * 2, _SIGMA, borderType=cv2.BORDER_CONSTANT)
    recall = 1 - cv2.mean(cv2.min(error, blurred), mask)[0]

    # A background error counts 2 - nearness times.
    box, nearness = truth.nearness
    near_error = cv2.multiply(cv2.LUT(saliency[box], value), nearness)
    forgiven = cv2.mean(near_error, 1 - truth.mask[box])[0] * (nearness.size - truth.area)
    hits, false_alarms = recall * truth.area, 2 * background_error - forgiven
    return float(2 * hits / (hits + false_alarms + truth.area))


@kernel
def _spread_outwards(error: Floats, mask: Bytes, reached: Bytes, offsets: Ints) -> None:
    """Give each background pixel that the Gaussian reaches the error of its nearest object pixel."""
    height, width = mask.shape
    for y in range(height):
        for x in range(width):
            if reached[y, x] > mask[y, x]:
                for step in range(len(offsets)):
                    row, column = y + offsets[step, 0], x + offsets[step, 1]
                    if 0 <= row < height and 0 <= column < width and mask[row, column]:
                        error[y, x] = error[row, column]
                        break

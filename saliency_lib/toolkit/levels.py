"""Stretching values to [0, 1], and cutting them in two."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats
from saliency_lib.jit import kernel

# A spread below this share of the values is rounding error, which must not be stretched into a map.
_NOISE = 1e-5


def unit_range(values: Floats) -> Floats:
    """Scale to [0, 1] as float32. Values that are all the same become 0."""
    scaled = values.astype(np.float32, order="C")
    _stretch(scaled.ravel())
    return scaled


def otsu(levels: Bytes, *, mid_gap: bool = False) -> float:
    """Find Otsu's threshold, as a share of 255.

    Where it falls in a gap between levels, it is the gap's start, or with `mid_gap` its middle.
    """
    level = int(cv2.threshold(levels.reshape(1, -1), 0, 255, cv2.THRESH_OTSU)[0])
    gap = int((levels - np.uint8(level + 1)).min()) if mid_gap else 0  # the lower levels wrap round
    return (level + 0.5 + gap / 2) / 255


@kernel
def _stretch(values: Floats) -> None:
    low = high = values[0]
    for i in range(values.size):
        low, high = min(low, values[i]), max(high, values[i])
    is_noise = high - low <= _NOISE * max(abs(low), abs(high), 1e-30)
    # Rounded up, so that the highest value reaches 1.
    scale = np.float32(0 if is_noise else (1 + 2e-7) / (np.float64(high) - low))
    for i in range(values.size):
        values[i] = min((values[i] - low) * scale, np.float32(1))

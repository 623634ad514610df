"""The size at which a picture is analysed, and its map's way back to full size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, Floats, resize, scaled_shape, to_bytes

LARGEST_UNSCALED_SIDE = 500
WORKING_PIXELS = 120_000  # 400 × 300, the size that the papers' parameters were chosen for
LONGEST_WORKING_SIDE = 2000
_ENLARGING_COLOUR_SCALE = 12  # RGB levels


def working_shape(height: int, width: int) -> tuple[int, int]:
    if max(height, width) <= LARGEST_UNSCALED_SIDE:
        return height, width
    scale = min(1.0, (WORKING_PIXELS / (height * width)) ** 0.5, LONGEST_WORKING_SIDE / max(height, width))
    return scaled_shape((height, width), scale)


def enlarged(saliency: Floats, rgb: Bytes, small: Bytes | None = None, *, as_bytes: bool) -> NDArray[Any]:
    """The map at the size of `rgb`, with its edges following the picture's. `small` is `rgb` at the map's size.

    `as_bytes` gives round(255 × that), in a quarter of the memory.
    """
    if saliency.shape == rgb.shape[:2]:
        return to_bytes(saliency) if as_bytes else saliency
    from saliency_lib.toolkit.bilateral import upsample  # here, so that small photos need not wait for Numba

    full = np.empty(rgb.shape[:2], np.uint8 if as_bytes else np.float32)
    small = resize(rgb, saliency.shape) if small is None else small
    for rows, band in upsample(saliency, small, rgb, _ENLARGING_COLOUR_SCALE):
        full[rows] = to_bytes(band) if as_bytes else band
    return full

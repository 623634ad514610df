"""The size at which a picture is analysed, and its map's way back to full size."""

from typing import Any

import cv2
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
    """Enlarge a map to the size of `rgb`, along the picture's edges. `small` is `rgb` at the map's size.

    `as_bytes` gives round(255 × that), in a quarter of the memory.
    """
    if saliency.shape == rgb.shape[:2]:
        return to_bytes(saliency) if as_bytes else saliency
    from saliency_lib.toolkit.bilateral import upsample  # here, so that small photos need not wait for Numba

    full = np.empty(rgb.shape[:2], np.uint8 if as_bytes else np.float32)
    small = resize(rgb, saliency.shape) if small is None else small
    # The filter is exact only where a cell is a whole number of pixels wide. Any other width leaves streaks.
    cell = max(1, rgb.shape[1] // saliency.shape[1])
    saliency, small = (_in_cells(each, rgb.shape[1], cell) for each in (saliency, small))
    for part, band in upsample(saliency, small, rgb, _ENLARGING_COLOUR_SCALE, span=cell * saliency.shape[1]):
        full[part] = to_bytes(band) if as_bytes else band
    return full


def _in_cells(image: NDArray[Any], width: int, cell: int) -> NDArray[Any]:
    """Resample the columns, so that each stands for `cell` of the `width` pixels that they all cover."""
    step, size = cell * image.shape[1] / width, (-(-width // cell), len(image))
    matrix, flags = np.array([[step, 0, step / 2 - 0.5], [0, 1, 0]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, None, flags, cv2.BORDER_REPLICATE)

"""Masks and maps as one value a pixel."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, sigmoid, to_bytes
from saliency_lib.pictures.picture import as_rgb, colours_of, dimmed
from saliency_lib.pictures.raster import Raster
from saljob.datasets.raster import read_array
from saljob.errors import BadImage, SaljobError

GREY_TOLERANCE = 24  # JPEG leaves this much colour in a grey picture
_LOWEST_PROBABILITY = -0.5  # resizing can overshoot below 0


def decode_map(data: bytes, logits: bool | None = None) -> Bytes:
    """Stretch deeper values over the 256 levels, as scoring would. Those well below 0 may be `logits`."""
    values = flattened(read_array(data))
    if values.ndim == 3:
        raise BadImage("it is in colour, like a heat map, so its values are unclear; save it as grey")
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise BadImage("it holds NaN or infinity")
    if logits is None and low < _LOWEST_PROBABILITY:
        raise SaljobError(
            f"holds values from {low:.3g} to {high:.3g}, which may be logits; "
            "give --logits if they are, or --no-logits to stretch them as they are"
        )
    if logits and values.dtype.kind == "f" and not 0 <= low <= high <= 1:
        values = sigmoid(values.astype(np.float32))
        low, high = float(values.min()), float(values.max())
    if values.dtype == np.uint8:
        return values * np.uint8(255) if high == 1 else values
    if values.dtype.kind == "f" and low >= 0 and 0.5 <= high <= 1:  # mBA and SAD take probabilities as they are
        return to_bytes(values.astype(np.float32))
    return np.rint((values - np.float64(low)) * (255 / (high - low) if high > low else 0)).astype(np.uint8)


def flattened(raster: Raster) -> NDArray[Any]:
    """Flatten to (H, W) grey or else RGB.

    Transparent means black, and a drawing in one colour is its own alpha.
    """
    alpha = raster.alpha if raster.alpha is not None and raster.alpha.any() else None
    if alpha is None and raster.palette is None and raster.pixels.ndim == 2:
        return raster.pixels
    rgb = as_rgb(colours_of(raster))
    if alpha is not None:
        if not np.ptp(rgb[alpha > 0], axis=0).any():
            return alpha
        rgb = dimmed(rgb, alpha)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if is_grey(rgb) else rgb


def is_grey(rgb: Bytes) -> bool:
    red, green, blue = cv2.split(rgb)
    highest = np.maximum(np.maximum(red, green), blue)
    spread = (highest - np.minimum(np.minimum(red, green), blue)).max()
    return bool(spread <= min(GREY_TOLERANCE, highest.max() // 4))  # a very dark colour is still a colour

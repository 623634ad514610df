"""From a photo's 16-bit, 32-bit or float values to 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes

_WHITES = (1, 255, 1023, 4095, 65535)
_SAMPLE = 1 << 20
_OUTLIERS = 0.1  # per cent, at each end of a float picture's values
_OVERSHOOT = 1.25
_DIMMEST = 1 / 8  # of its white; a float picture that stays below is taken to have another scale
_NO_DATA_GAP = 4  # times the range of all other values


def eight_bit(values: NDArray[Any]) -> Bytes:
    """Scale values to bytes, from the smallest usual range that holds them or, failing that, from their own."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u":
        top = values.max()
        low = 0.0
        high = float(next((white for white in _WHITES if top <= white), top))
        scaled = values.astype(np.float32)
    else:
        scaled, low, high = _with_gaps_filled(values)
    scaled -= low
    scaled *= 255 / ((high - low) or 1)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _with_gaps_filled(values: NDArray[Any]) -> tuple[NDArray[np.float32], float, float]:
    """Fill in the median where there is no data, and give the values of black and white too."""
    sample = values.reshape(-1)[:: values.size // _SAMPLE | 1].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return np.zeros(values.shape, np.float32), 0, 1
    is_data = np.isfinite(values)
    for end in (sample.min(), sample.max()):  # a marker such as -9999 lies far from all else
        others = sample[sample != end]
        if abs(end) >= 999 and others.size and 0 < _NO_DATA_GAP * np.ptp(others) < np.abs(others - end).min():
            sample, is_data = others, is_data & (values != end)
    low, middle, high = np.percentile(sample, [_OUTLIERS, 50, 100 - _OUTLIERS])
    if high == low:  # a small object on a plain ground is no outlier
        low, high = sample.min(), sample.max()
    fitting = (white for white in _WHITES if -(_OVERSHOOT - 1) * white <= low and high <= _OVERSHOOT * white)
    if (white := next(fitting, None)) and high >= _DIMMEST * white:
        low, high = 0, white
    return np.where(is_data, values, middle).astype(np.float32), float(low), float(high)

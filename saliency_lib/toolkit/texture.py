"""DSP's texture feature: the smoothed gradient."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, to_bytes
from saliency_lib.jit import kernel
from saliency_lib.toolkit.levels import unit_range

_SMOOTHINGS = (1, 0), (3, 0.75), (5, 1.25)  # sizes and σ
_GAUSSIANS = np.array([np.pad(cv2.getGaussianKernel(n, sigma)[:, 0], 2 - n // 2) for n, sigma in _SMOOTHINGS])
_SMOOTHING_SUM = _GAUSSIANS.T @ _GAUSSIANS  # as one filter


def smoothed_gradient(lab: Floats) -> Bytes:
    """Give (H, W, 3) gradient magnitudes of L, a and b, summed over three smoothings and stretched to 0-255.

    The planes `lab` are at half the picture's resolution and the result at a quarter, where the paper's σ of
    1, 3 and 5 pixels become the averaging itself, 0.75 and 1.25.
    """
    smooth = (cv2.filter2D(plane, -1, _SMOOTHING_SUM) for plane in _halved_gradient(lab))
    return np.asarray(cv2.merge([to_bytes(unit_range(np.asarray(plane, np.float32))) for plane in smooth]))


@kernel
def _halved_gradient(planes: Floats) -> Floats:
    """Sum the magnitudes of central differences, which are 0 across the border, over 2 × 2 pixels."""
    channels, height, width = planes.shape
    sums = np.zeros((channels, (height + 1) // 2, (width + 1) // 2), np.float32)
    line = np.zeros(width + 1, np.float32)
    for channel in range(channels):
        for y in range(2 * sums.shape[1]):
            row = min(y, height - 1)
            step = int(0 < row < height - 1)
            above, here, below = planes[channel, row - step], planes[channel, row], planes[channel, row + step]
            for x in range(width - 2):
                line[x + 1] = np.sqrt((here[x + 2] - here[x]) ** 2 + (below[x + 1] - above[x + 1]) ** 2)
            line[0] = abs(below[0] - above[0])
            line[width - 1] = line[width] = abs(below[-1] - above[-1])
            for x in range(sums.shape[2]):
                sums[channel, y // 2, x] += line[2 * x] + line[2 * x + 1]
    return sums

"""Colour spaces, as planes."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats
from saliency_lib.jit import kernel


def lab_bytes(rgb: Bytes) -> Bytes:
    """(H, W, 3) CIELab as OpenCV packs it: L × 2.55, a + 128, b + 128."""
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab))


@kernel
def lab_planes(packed: Bytes) -> Floats:
    """(3, H, W) float32 CIELab in true units, from `lab_bytes`."""
    height, width, _ = packed.shape
    planes = np.empty((3, height * width), np.float32)
    flat = packed.reshape(-1)
    for i in range(height * width):
        planes[0, i] = np.float32(flat[3 * i]) * np.float32(100 / 255)
        planes[1, i] = np.float32(flat[3 * i + 1]) - np.float32(128)
        planes[2, i] = np.float32(flat[3 * i + 2]) - np.float32(128)
    return planes.reshape(3, height, width)

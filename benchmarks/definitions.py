"""Scores that PySODMetrics lacks, written plainly from their definitions. Each takes a uint8 map and mask."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats


def mba(saliency: Bytes, mask: Bytes) -> float:
    truth, shares = (mask > 128).astype(np.uint8), []
    is_right = (saliency > 128) == truth
    for step in range(5):
        radius = 1 + int((sum(mask.shape) / 300 - 1) / 5 * step)
        disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        shares.append(is_right[cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, disk) > 0].mean())
    return float(np.mean(shares))


def boundary_iou(saliency: Bytes, mask: Bytes) -> Floats:
    """Give the curve by threshold. The score is the maximum of its mean over images."""

    def band(levels: Bytes) -> Bytes:
        width = max(1, round(0.02 * float(np.hypot(*levels.shape))))
        eroded = cv2.erode(np.pad(levels, 1), np.ones((3, 3), np.uint8), iterations=width)
        return levels - np.asarray(eroded, np.uint8)[1:-1, 1:-1]

    value = saliency / 255
    value = (value - value.min()) / np.ptp(value) if np.ptp(value) else value
    found, true = band((value * 255).astype(np.uint8)), band((mask > 128).astype(np.uint8)) > 0
    hits, misses = (np.histogram(found[part], np.arange(257))[0][::-1].cumsum()[::-1] for part in (true, ~true))
    return hits / (max(int(true.sum()), 1) + misses)


def sad(saliency: Bytes, mask: Bytes) -> float:
    return float(np.abs(saliency / 255 - mask / 255).sum() / 1000)


def mse(saliency: Bytes, mask: Bytes) -> float:
    return float(np.mean((saliency / 255 - mask / 255) ** 2))

"""The errors of a matte (Rhemann et al. 2009), over the whole picture. The map is not stretched."""

import cv2

from saliency_lib.metrics.pair import Pair


def sad(pair: Pair) -> float:
    """Sum the absolute differences of alpha, in thousands."""
    return cv2.norm(pair.saliency, pair.truth.alpha, cv2.NORM_L1) / 255 / 1000


def mse(pair: Pair) -> float:
    return cv2.norm(pair.saliency, pair.truth.alpha, cv2.NORM_L2SQR) / 255**2 / pair.saliency.size

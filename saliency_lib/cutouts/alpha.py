"""From a map to alpha."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, picked, shrunk
from saliency_lib.objects import HALF, level_of

_SOFT_EDGE = 24  # grey levels around the threshold, over which a stretched map fades
_FAINT = 12  # levels from either end. Below, a whole background would be there for anyone who drops the alpha
_SMALL_SIDE = 512  # of the copy in which blobs are found
_LEAST_GRADED = (
    0.05  # a map's mean distance from 0 and 1; a network's is about 0.01, and a classic method's 0.2
)
_RECTANGULAR = 0.95  # of its box


def alpha_of(saliency: Bytes, is_probability: bool, threshold: int | None = None) -> Bytes:
    """Take a probability for alpha. Fade any other map in at its Otsu threshold, or at the one given."""
    if is_probability and threshold is None:
        return without_ghosts(snapped(saliency))
    middle = level_of(saliency, is_probability, threshold) + 0.5
    edge = min(_SOFT_EDGE / 2, middle, 255 - middle)
    return _through(saliency, [middle - edge, middle + edge], [0, 255])


def looks_like_probability(saliency: Bytes) -> bool:
    """Tell a network's map, which is nearly all 0 or 255 or else has no object, from one that only ranks."""
    small = shrunk(saliency, _SMALL_SIDE)
    return bool(small.max() <= HALF or np.minimum(small, ~small).mean() < 255 * _LEAST_GRADED)


def is_cut_out(alpha: Bytes | None) -> bool:
    """Tell a picture that is already cut out from an opaque one, or a photo with clear corners or bars."""
    if alpha is None:
        return False
    _, _, width, height = cv2.boundingRect(alpha)
    reaches_across = width == alpha.shape[1] or height == alpha.shape[0]
    return not (reaches_across and cv2.countNonZero(alpha) >= _RECTANGULAR * width * height)


def snapped(alpha: Bytes) -> Bytes:
    """Snap nearly clear and nearly opaque alpha to 0 and 255."""
    return _through(
        alpha, [_FAINT, 3 * _FAINT, 255 - 3 * _FAINT, 255 - _FAINT], [0, 3 * _FAINT, 255 - 3 * _FAINT, 255]
    )


def without_ghosts(alpha: Bytes) -> Bytes:
    """Drop the blobs that nowhere reach a half, which a network considered and rejected."""
    step = -(-max(alpha.shape) // _SMALL_SIDE)
    # The peak of each cell is kept, since a mean would lose a thin line or a tiny object.
    peaks = np.asarray(cv2.dilate(alpha, np.ones((step, step), np.uint8), anchor=(0, 0)))[::step, ::step]
    count, found = cv2.connectedComponents(cv2.dilate(np.sign(peaks), np.ones((3, 3), np.uint8)))
    blobs = np.asarray(found, np.int32)
    is_real = np.bincount(blobs[peaks > HALF], minlength=count) > 0
    if is_real[1:].all():
        return alpha
    return np.asarray(cv2.multiply(alpha, picked(is_real[blobs].view(np.uint8), alpha.shape)))


def _through(levels: Bytes, given: list[float], shown: list[float]) -> Bytes:
    return np.asarray(cv2.LUT(levels, np.interp(np.arange(256), given, shown).round().astype(np.uint8)))

"""Human correction effort (Qin et al. 2022): the mouse clicks that it would take to mend a map."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Ints, widened
from saliency_lib.metrics.pair import Pair
from saliency_lib.objects import extent

_TOLERANCE = 5  # γ: pixels by which a boundary may be off for free
_EPSILON = 2  # of the polygons that are clicked
_ONE = np.uint8(1)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def human_correction_effort(pair: Pair) -> float:
    """Count a click for each stray region, and one for each corner where an error meets what is right."""
    found, true = pair.above_a_half, pair.truth.mask
    box = widened(extent(found | true, 0), 2, true.shape)
    found, true = found[box], true[box]
    core = np.asarray(cv2.erode(found | true, _CROSS, iterations=_TOLERANCE), np.uint8)
    too_much = _beyond_tolerance(found & ~true, core, true ^ _ONE)
    too_little = _beyond_tolerance(true & ~found, core, found ^ _ONE)
    if (true & ~found).any():  # however thin a part is, its skeleton must be there
        too_little |= pair.truth.skeleton[box] & ~found
    kept = (found & true) | too_little
    return _clicks(too_much, kept) + _clicks(too_little, (kept | too_much) ^ _ONE)


def _beyond_tolerance(errors: Bytes, core: Bytes, within: Bytes) -> Bytes:
    """Keep the errors that reach into the core, as far as they grow back from there."""
    grown = errors & core
    for _ in range(_TOLERANCE):
        grown = np.asarray(cv2.dilate(grown, _CROSS), np.uint8) & within
    return errors & grown


def _clicks(errors: Bytes, other_side: Bytes) -> int:
    """Count the corners of the outlines that have to be drawn, and the regions that touch no such outline."""
    regions, labels = cv2.connectedComponents(errors)
    is_to_draw = np.asarray(cv2.dilate(other_side, _CROSS), np.uint8).view(bool).reshape(-1)
    corners, drawn = 0, set()
    for contour in cv2.findContours(errors, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)[0]:
        points = np.asarray(contour[:, 0], np.int32)
        at = points[:, 1] * np.int64(errors.shape[1]) + points[:, 0]
        is_new = np.zeros(len(at), bool)
        is_new[np.unique(at, return_index=True)[1]] = True
        if len(kept := np.flatnonzero(is_new & is_to_draw[at])):
            is_to_draw[at] = False
            drawn.add(labels.flat[at[0]])
            corners += sum(len(cv2.approxPolyDP(line, _EPSILON, False)) for line in _lines(points, kept))
    return corners + regions - 1 - len(drawn)


def _lines(points: Ints, kept: Ints) -> list[Ints]:
    """Split a contour into its runs of kept points. A run across its start is joined as the reference does."""
    lines = np.split(points[kept], 1 + np.flatnonzero(np.diff(kept) > 1))
    if len(lines) > 1 and np.abs(lines[0][0] - lines[-1][-1]).max() == 1:
        return [*lines[1:-1], np.concatenate([lines[-1], lines[0][::-1]])]
    return lines

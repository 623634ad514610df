"""Where to crop a picture, so that its subject is whole, or else has its head."""

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Ints, Window
from saliency_lib.objects import Box, boxes, mask

_SMALL_SIDE = 1000  # of the copy on which the choice is made
_HEAD_ROOM = 0.06  # of the window's height
_WISP = 0.002  # of a subject's area, at its top: an aerial or a tuft is no head
_NEARLY_BEST = 0.95  # of the area that the best window keeps
_TOP = 0.15  # of a subject's height
_WIDEST_AT, _FACE_AT, _CHIN_AT = 0.55, 0.85, 1.45  # below the top of a head, in its widths


def best_window(saliency: Bytes, level: int, aspect: float) -> Window:
    """Place the largest window of this width over height. Object is what lies above `level`."""
    height, width = saliency.shape
    across = width > aspect * height
    extent, length = (width, round(aspect * height)) if across else (height, round(width / aspect))
    step, length = -(-max(height, width) // _SMALL_SIDE), max(1, length)
    small = mask(np.ascontiguousarray(saliency[::step, ::step]), level)
    found = boxes(small, 0)
    start = step * _start(small, found, length / step, across) if found else (extent - length) / 2
    start = min(max(0, round(start)), extent - length)
    span = slice(start, start + length)
    return (slice(0, height), span) if across else (span, slice(0, width))


def _start(objects: Bytes, found: list[Box], length: float, across: bool) -> float:
    spans = np.array([(box.x, box.x + box.width) if across else (box.y, box.y + box.height) for box in found])
    areas = np.array([box.area for box in found])
    fits = np.ptp(spans, axis=1) <= length
    # A small thing that fits must not win over the main subject.
    if not (fits & (2 * areas > areas[0])).any():
        main = _largest_of(objects)
        return _along_width(main, length) if across else _from_head(main, length)
    # Each group is the objects that fit into a window which starts at one of them.
    groups = (spans[:, 0] >= spans[:, :1]) & (spans[:, 1] <= spans[:, :1] + length)
    group = groups[(groups @ areas).argmax()]
    first, last = spans[group, 0].min(), spans[group, 1].max()
    starts = np.linspace(last - length, first, 41)
    shares = (
        np.minimum(spans[:, 1], starts[:, None] + length) - np.maximum(spans[:, 0], starts[:, None])
    ).clip(0)
    shares = shares / np.ptp(spans, axis=1)
    # It is centred, but moves up to half way to an edge if that leaves a neighbour out altogether.
    clean = [i for i in range(10, 31) if not shares[i, ~group].any()] or [20]
    return float(starts[min(clean, key=lambda i: abs(i - 20))])


def _largest_of(objects: Bytes) -> Bools:
    labels = np.asarray(cv2.connectedComponents(objects)[1], np.int32)
    return np.asarray(labels == np.bincount(labels[labels > 0]).argmax())


def _along_width(subject: Bools, length: float) -> float:
    """Keep nearly as much of a wide subject as can be, and lean towards its top, where its head may be."""
    kept = _kept_areas(subject.sum(axis=0), length)
    rows = np.flatnonzero(subject.any(axis=1))
    top = np.nonzero(subject[rows[0] : rows[0] + 1 + round(_TOP * len(rows))])[1].mean()
    good = np.flatnonzero(kept >= _NEARLY_BEST * kept.max())
    return float(good[np.abs(good + length / 2 - top).argmin()])


def _from_head(subject: Bools, length: float) -> float:
    """Start a little above a tall subject's head or, in a close-up, lower down, so as to keep the face."""
    widths = subject.sum(axis=1)
    top = int(np.searchsorted(widths.cumsum(), _WISP * widths.sum()))
    bottom, start = int(np.flatnonzero(widths)[-1]) + 1, top - _HEAD_ROOM * length
    widest = np.maximum.accumulate(widths[top:bottom])
    passed = np.flatnonzero(np.arange(len(widest)) >= _WIDEST_AT * widest)
    if len(passed) and bottom >= 0.98 * len(widths):  # shoulders run out of the picture
        head = float(widest[passed[0]])
        start = max(start, min(top + _CHIN_AT * head - length, top + _FACE_AT * head - length / 2))
    elif not len(passed):  # it is too squat to have a head on top
        start = float(_kept_areas(widths, length).argmax())
    return min(start, bottom - length)


def _kept_areas(areas: Ints, length: float) -> Ints:
    """Sum the lines' areas over each window of that length."""
    before, lines = np.concatenate([[0], areas.cumsum()]), min(len(areas), max(1, round(length)))
    return before[lines:] - before[: len(before) - lines]

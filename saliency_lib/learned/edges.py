"""Sharpens a map with the edge network, from coarse to fine, and only along its edges."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Window, halved, resize, shape_of, widened
from saliency_lib.catalogue import EDGE_WEIGHTS
from saliency_lib.learned.feed import TILE
from saliency_lib.learned.runtime import open_session
from saliency_lib.learned.tiles import redrawn
from saliency_lib.objects import extent, mask

_FIRST_SIDE = 800  # the object is at most this large at the first level, and twice as large at each next
_SNAP = 0.04  # alpha this near to 0 or 1 becomes that, so that an inside is opaque and a ground clear
_LEAST_SUPPORT = 100  # the mean grey level of the coarse map under a part that stays
_REACH, _DOUBT = 4, 50  # at each level, an edge may move this many pixels beyond where the map is above this
_FAINT = 8  # grey levels


def sharpened(rgb: Bytes, coarse: Bytes) -> Bytes:
    """Give the alpha of the object in `rgb`, from 255 × its probabilities, which may have any size."""
    alpha = np.zeros(rgb.shape[:2], np.uint8)
    coarse = resize(coarse, rgb.shape)
    box = extent(coarse, _FAINT)
    if side := max(shape_of(box)):
        halvings = max(0, int(np.ceil(np.log2(side / _FIRST_SIDE))))
        window = widened(box, TILE // 2 << halvings, alpha.shape)
        alpha[window] = _from_coarse_to_fine(rgb[window], coarse[window], halvings)
    return alpha


def _from_coarse_to_fine(rgb: Bytes, coarse: Bytes, halvings: int) -> Bytes:
    if halvings:
        coarse = resize(_from_coarse_to_fine(halved(rgb), halved(coarse), halvings - 1), rgb.shape)
    height, width = coarse.shape
    if min(height, width) < TILE:
        padding = 0, max(0, TILE - height), 0, max(0, TILE - width), cv2.BORDER_REFLECT
        rgb, coarse = (np.asarray(cv2.copyMakeBorder(each, *padding), np.uint8) for each in (rgb, coarse))

    def redraw(tile: Window) -> Floats:
        planes[0, :3], planes[0, 3] = rgb[tile].transpose(2, 0, 1), coarse[tile]
        return _session().run(None, {"tile": planes / 255, "matting": matting})[0][0, 0]

    planes, matting = np.empty((1, 4, TILE, TILE), np.float32), np.ones((1, 1, 1, 1), np.float32)
    sharp = np.asarray(cv2.LUT(redrawn(coarse, redraw)[:height, :width], _SNAPPED), np.uint8)
    sharp = _within_reach(sharp, coarse := coarse[:height, :width])
    return sharp if halvings else _without_new_objects(sharp, coarse)


def _within_reach(sharp: Bytes, coarse: Bytes) -> Bytes:
    """Keep what the coarse map is sure of, or the network follows any line that touches the object."""
    square = np.ones((2 * _REACH + 1,) * 2, np.uint8)
    possible, certain = cv2.dilate(mask(coarse, _DOUBT), square), cv2.erode(mask(coarse, 255 - _FAINT), square)
    return np.asarray(cv2.bitwise_or(cv2.bitwise_and(sharp, possible), certain))


def _without_new_objects(sharp: Bytes, coarse: Bytes) -> Bytes:
    """Drop the parts that the coarse map on the whole rejected. A tile sees too little to overrule that."""
    count, labels = cv2.connectedComponents(sharp)
    owners, weights = np.asarray(labels, np.int32)[sharp > 0], sharp[sharp > 0].astype(float)
    support = np.bincount(owners, weights * coarse[sharp > 0], count) / np.bincount(
        owners, weights, count
    ).clip(1)
    is_kept = support >= min(_LEAST_SUPPORT, support.max())
    return sharp if is_kept[1:].all() else sharp * is_kept[labels]


@cache
def _session() -> Any:
    return open_session(EDGE_WEIGHTS.read_bytes())  # tiles are too small to repay a trip to a GPU


_SNAPPED = np.interp(np.arange(256) / 255, [_SNAP, 1 - _SNAP], [0, 255]).round().astype(np.uint8)

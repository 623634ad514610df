"""Sharpens a map with the edge networks, from coarse to fine, and only along its edges."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Window, halved, resize, shape_of, widened
from saliency_lib.catalogue import EDGE_WEIGHTS
from saliency_lib.learned.feed import MATTING_TILE, OUTLINE_TILE
from saliency_lib.learned.runtime import Session, open_session
from saliency_lib.learned.tiles import redrawn
from saliency_lib.objects import extent, mask

_FIRST_SIDE = 400  # the object is at most this large at the first level, and twice as large at each next
_OUTLINE_LEVELS = 2  # after them, and at full size, the matting network takes over
_SNAP = 0.04  # alpha this near to 0 or 1 becomes that, so that an inside is opaque and a ground clear
_DECIDED = 0.2  # likewise for the outline, whose lesser doubts would stay in the alpha as a ghost
_LEAST_SUPPORT = 100  # the mean grey level of the coarse map under a part that stays
_REACH, _DOUBT = 4, 50  # at each level, an edge may move this many pixels beyond where the map is above this
_FAINT = 8  # grey levels


class _Network(NamedTuple):
    weights: Path
    tile_side: int


_OUTLINE, _MATTING = map(_Network, EDGE_WEIGHTS, (OUTLINE_TILE, MATTING_TILE))


def sharpened(rgb: Bytes, coarse: Bytes) -> Bytes:
    """Give the alpha of the object in `rgb`, from 255 × its probabilities, which may have any size."""
    alpha = np.zeros(rgb.shape[:2], np.uint8)
    coarse = resize(coarse, rgb.shape)
    box = extent(coarse, _FAINT)
    if side := max(shape_of(box)):
        halvings = max(0, int(np.ceil(np.log2(side / _FIRST_SIDE))))
        window = widened(box, OUTLINE_TILE // 2 << halvings, alpha.shape)
        alpha[window] = _from_coarse_to_fine(rgb[window], coarse[window], halvings)
    return alpha


def _from_coarse_to_fine(rgb: Bytes, coarse: Bytes, halvings: int) -> Bytes:
    levels = [rgb]
    for _ in range(halvings):
        levels.insert(0, halved(levels[0]))
        coarse = halved(coarse)
    alpha = _without_new_objects(_redrawn_by(_OUTLINE, levels[0], coarse), coarse)
    for level in levels[1:_OUTLINE_LEVELS]:
        alpha = _redrawn_by(_OUTLINE, level, alpha)
    finer = levels[_OUTLINE_LEVELS:] or [rgb]
    alpha = _snapped(resize(alpha, finer[0].shape), _DECIDED)
    for level in finer:
        alpha = _redrawn_by(_MATTING, level, alpha)
    return alpha


def _redrawn_by(network: _Network, rgb: Bytes, coarse: Bytes) -> Bytes:
    """Run one level. The map may be smaller than the picture."""
    (height, width), side = rgb.shape[:2], network.tile_side
    padded = coarse = resize(coarse, rgb.shape)
    if min(height, width) < side:
        padding = 0, max(0, side - height), 0, max(0, side - width), cv2.BORDER_REFLECT
        rgb, padded = (np.asarray(cv2.copyMakeBorder(each, *padding), np.uint8) for each in (rgb, coarse))

    def redraw(tile: Window) -> Floats:
        planes[0, :3], planes[0, 3] = rgb[tile].transpose(2, 0, 1), padded[tile]
        return session.run(None, {"tile": planes / 255})[0][0, 0]

    planes, session = np.empty((1, 4, side, side), np.float32), _session(network.weights)
    return _within_reach(_snapped(redrawn(padded, side, redraw)[:height, :width], _SNAP), coarse)


def _snapped(alpha: Bytes, share: float) -> Bytes:
    """Snap alpha within that share of either end to the end, and stretch the rest."""
    levels = np.interp(np.arange(256) / 255, [share, 1 - share], [0, 255]).round().astype(np.uint8)
    return np.asarray(cv2.LUT(alpha, levels), np.uint8)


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
def _session(weights: Path) -> Session:
    return open_session(weights.read_bytes())  # tiles are too small to repay a trip to a GPU

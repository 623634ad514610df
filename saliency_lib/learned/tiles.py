"""Covers the unsure parts of a map with few tiles, and blends what is found in them without seams."""

from collections.abc import Callable, Iterator
from functools import cache

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Floats, Window

_CELL = 4  # pixels; tiles start at multiples of it
_MARGINS_A_SIDE = 12  # in the margin at its border, a tile sees too little to be relied on alone
_SURE = 16  # grey levels from either end
_FULL_WEIGHT = 60  # in a byte, which leaves room for four tiles on one pixel
_ENOUGH_WEIGHT = 9  # below it, the coarse map shows through


def redrawn(coarse: Bytes, side: int, redraw: Callable[[Window], Floats]) -> Bytes:
    """Replace the map by 255 × `redraw(tile)` wherever it is unsure or has an edge.

    The map is no smaller than a tile. Each is blended in at once, so memory does not grow with their number.
    """
    result, weights = coarse.copy(), np.zeros_like(coarse)
    for tile in tiles_over(_unsure_cells(coarse), coarse.shape, side):
        before, held, own = coarse[tile].astype(np.float32), weights[tile], _weights_of(tile, coarse.shape)
        change = (result[tile] - before) * np.maximum(held, _ENOUGH_WEIGHT) + (
            255 * redraw(tile) - before
        ) * own
        total = held + own
        result[tile] = cv2.convertScaleAbs(before + change / np.maximum(total, _ENOUGH_WEIGHT))
        weights[tile] = cv2.convertScaleAbs(total)
    return result


def tiles_over(cells: Bools, shape: tuple[int, ...], side: int) -> Iterator[Window]:
    """Place tiles greedily, from the top, until each of the cells is inside one and away from its margin."""
    margin = side // _MARGINS_A_SIDE
    reach = (side - 2 * margin) // _CELL
    left_over = cells.copy()
    for row in np.flatnonzero(cells.any(axis=1)).tolist():
        while left_over[row, column := int(left_over[row].argmax())]:
            first = max(0, column - reach + 1)
            counts = left_over[row : row + reach, first : column + reach].sum(axis=0)
            # Of the tiles that hold this cell, take the one with the most; of those, the leftmost wastes least.
            left = first + int(np.correlate(counts, np.ones(reach, int))[: column - first + 1].argmax())
            x, y, width, height = cv2.boundingRect(
                left_over[row : row + reach, left : left + reach].view(np.uint8)
            )
            top, left = row + y - (reach - height) // 2, left + x - (reach - width) // 2
            left_over[max(0, top) : top + reach, max(0, left) : left + reach] = False
            top, left = (
                min(max(0, start * _CELL - margin), length - side) for start, length in zip((top, left), shape)
            )
            yield np.s_[top : top + side, left : left + side]


def _unsure_cells(coarse: Bytes) -> Bools:
    """Mark the cells that are neither wholly background nor wholly object."""
    square = np.ones((_CELL + 1, _CELL + 1), np.uint8)  # cells overlap, or an edge could hide between two
    highest = cv2.dilate(coarse, square, anchor=(0, 0))[::_CELL, ::_CELL]
    lowest = cv2.erode(coarse, square, anchor=(0, 0))[::_CELL, ::_CELL]
    return np.asarray((highest > _SURE) & (lowest < 255 - _SURE))


def _weights_of(tile: Window, shape: tuple[int, ...]) -> Floats:
    """Fade a tile out towards its border, except where that is the picture's."""
    weights = _fading(side := tile[0].stop - tile[0].start)
    for axis, (span, length) in enumerate(zip(tile, shape)):
        if span.start == 0 or span.stop == length:
            first, last = side // 2 * (span.start == 0), side // 2 if span.stop == length else side - 1
            weights = weights.take(np.arange(side).clip(first, last), axis)
    return weights


@cache
def _fading(side: int) -> Floats:
    overlap = 2 * side // _MARGINS_A_SIDE
    ramp = np.minimum(np.arange(side), np.arange(side)[::-1]).clip(max=overlap) / overlap
    return np.ceil(_FULL_WEIGHT * np.minimum.outer(ramp, ramp) ** 2).astype(np.float32)

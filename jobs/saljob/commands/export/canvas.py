"""Puts a cut-out in the middle of a canvas that its object fills to a given share."""

import cv2
import numpy as np

from saliency_lib import objects
from saliency_lib.arrays import Bytes, Window, scaled_shape, shape_of
from saljob.commands.export.look import Look
from saljob.datasets.raster import MAX_PIXELS
from saljob.errors import BadImage


def canvas_for(box: Window, look: Look) -> tuple[tuple[int, int], float]:
    """Give the canvas's shape, and the scale for an object with this box. Without a size, that stays 1."""
    assert look.canvas_fill
    height, width = shape_of(box)
    needed = max(height, width / look.ratio) / look.canvas_fill  # the canvas's height at the object's scale
    rows = look.size / max(1, look.ratio) if look.size else needed
    if rows**2 * look.ratio > MAX_PIXELS:
        raise BadImage("its canvas would be larger than a picture may be; give --size")
    return scaled_shape((1, look.ratio), rows), rows / needed


def centred(cutout: Bytes, alpha: Bytes, look: Look) -> Bytes:
    box = objects.extent(alpha, int(alpha.max()) // 2)
    shape = canvas_for(box, look)[0]
    canvas = np.zeros((*shape, cutout.shape[2]), np.uint8)
    if look.colour:
        cv2.add(canvas, (*look.colour, 0), dst=canvas)
    top, left = ((length - span.start - span.stop) // 2 for length, span in zip(shape, box))
    seen = cutout[max(0, -top) : shape[0] - top, max(0, -left) : shape[1] - left]
    canvas[max(0, top) :, max(0, left) :][: seen.shape[0], : seen.shape[1]] = seen
    return canvas

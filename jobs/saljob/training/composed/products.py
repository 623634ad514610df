"""Things that shops photograph: packaging, frames, plain solids, and the objects of real photos."""

from itertools import pairwise

import cv2
import numpy as np
from PIL import Image, ImageOps

from saliency_lib.arrays import Floats
from saljob.training.composed import shapes
from saljob.training.composed.paints import Layer, lit, painted, shaded, texture
from saljob.training.composed.sampler import Sampler

_WHITE = np.full(3, 255, np.float32)


def photographed(sampler: Sampler, _ground: Floats | None = None) -> Layer:
    """Cut the object out of a real photo, a little inside its mask, where none of the old ground is left."""
    for _ in range(4):
        rgb, mask = sampler.photo()
        if not (mask[[0, -1]].any() or mask[:, [0, -1]].any()):
            break
    inside = cv2.GaussianBlur(mask, (0, 0), 1.3).astype(np.float32)
    return shapes.cropped(
        Image.fromarray(np.dstack([rgb, (2.5 * (inside - 145)).clip(0, 255).astype(np.uint8)]))
    )


def package(sampler: Sampler, ground: Floats) -> Layer:
    """Draw a box, a book or a bottle. What is printed on it is object, even in the ground's colour."""
    stencil, draw = shapes.blank(shapes.any_size(sampler, 2.2))
    draw.rounded_rectangle((0, 0, *stencil.size), sampler.pick([0, 4, 12, 40]), 255)
    stencil = shapes.vessel(sampler) if sampler.chance(0.2) else stencil
    colour = sampler.colour(unlike=ground if sampler.chance(0.9) else None)
    paint = lit(sampler, colour, stencil.size, sampler.pick([0, 0.04, 0.12]))
    if np.abs(colour - ground).max() < 30:
        paint *= sampler.uniform(0.82, 0.94)
    elif sampler.chance(0.12):
        paint = texture(sampler, stencil.size)
    face = painted(Image.new("L", stencil.size, 255), paint)
    _print_on(face, sampler, colour, ground)
    paint = np.asarray(face)[..., :3].astype(np.float32)
    if sampler.chance(0.25):  # a side of the box
        paint[:, : round(stencil.width * sampler.uniform(0.05, 0.25))] = colour * sampler.uniform(0.5, 0.85)
    return painted(stencil, shaded(sampler, stencil, paint) if sampler.chance(0.3) else paint)


def frame(sampler: Sampler, ground: Floats) -> Layer:
    """Draw a frame or a ring. Its opening is clear, unless it holds a picture or panes' bars cross it."""
    size = shapes.any_size(sampler, 1.7)
    radius, width = sampler.pick([0, 0, 0, 10, 60, min(size) / 2]), round(sampler.log_uniform(10, 95))
    stencil, draw = shapes.blank(size)
    draw.rounded_rectangle((0, 0, *size), radius, outline=255, width=width)
    if sampler.chance(0.15):
        draw.line((size[0] / 2, 0, size[0] / 2, size[1]), 255, width // 2)
        draw.line((0, size[1] / 2, size[0], size[1] / 2), 255, width // 2)
    layer = _solid(sampler, stencil, ground)
    if sampler.chance(0.7):
        return layer
    draw.rounded_rectangle((0, 0, *size), radius, 255)
    return Image.alpha_composite(painted(stencil, texture(sampler, size, 1.3)), layer)


def solid(sampler: Sampler, ground: Floats) -> Layer:
    """Draw a figure, a vessel or a plain shape."""
    if sampler.chance(0.3):
        return _solid(sampler, shapes.simple_shape(sampler, shapes.any_size(sampler)), ground)
    return _solid(sampler, sampler.pick([shapes.figure, shapes.vessel])(sampler), ground)


def _solid(sampler: Sampler, stencil: shapes.Stencil, ground: Floats) -> Layer:
    paint = lit(sampler, sampler.colour(unlike=ground), stencil.size, sampler.pick([0, 0.1]))
    if sampler.chance(0.2):
        paint = 0.6 * paint + 0.4 * texture(sampler, stencil.size, 8)
    elif sampler.chance(0.2):
        paint[: round(stencil.height * sampler.uniform(0.15, 0.7))] = sampler.colour(unlike=ground)
    return painted(stencil, shaded(sampler, stencil, paint) if sampler.chance(0.8) else paint)


def _print_on(face: Layer, sampler: Sampler, colour: Floats, ground: Floats) -> None:
    """Print lines of text from top to bottom, with a picture or a label among them."""
    shares = sampler.random.uniform(0.5, 1.2, sampler.integer(2, 5))
    picture_at = sampler.integer(0, len(shares))
    shares[picture_at : picture_at + 1] *= 3
    bounds = face.height * (0.07 + 0.86 * np.r_[0, shares.cumsum()] / shares.sum())
    for row, (top, bottom) in enumerate(pairwise(bounds)):
        ink = sampler.pick([_WHITE, ground, sampler.colour(unlike=colour), sampler.colour(unlike=colour)])
        if row != picture_at:
            part = painted(shapes.words(sampler, sampler.integer(1, 3)), ink)
        elif sampler.chance(0.25):
            part = painted(shapes.simple_shape(sampler, shapes.any_size(sampler)), ink)
            label = ImageOps.contain(shapes.words(sampler, 1), (part.width // 2, part.height // 2))
            part.alpha_composite(
                painted(label, sampler.colour(unlike=ink)), (part.width // 4, part.height // 3)
            )
        else:
            part = sampler.pick([photographed, solid])(sampler, colour)
        room = face.width * sampler.uniform(0.4, 0.88), (bottom - top) * sampler.uniform(0.5, 0.95)
        part.thumbnail((max(4, room[0]), max(4, room[1])))
        left = (face.width - part.width) * sampler.pick([0.5, 0.5, sampler.uniform(0.15, 0.85)])
        face.alpha_composite(part, (round(left), round((top + bottom - part.height) / 2)))

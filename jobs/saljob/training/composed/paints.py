"""What fills a stencil or a ground: flat colour, uneven light, shading, or a photo's texture."""

import cv2
import numpy as np
from PIL import Image

from saliency_lib.arrays import Bytes, Floats, resize
from saljob.training.composed.sampler import Sampler
from saljob.training.composed.shapes import Size, Stencil, blank, words

type Layer = Image.Image  # RGBA


def painted(stencil: Stencil, paint: Floats) -> Layer:
    """Fill the stencil with one colour, or with a picture of its size."""
    colours = np.broadcast_to(rounded(paint), (stencil.height, stencil.width, 3))
    return Image.fromarray(np.dstack([colours, np.asarray(stencil)]))


def rounded(values: Floats) -> Bytes:
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def smooth_noise(sampler: Sampler, size: Size, cells: int) -> Floats:
    """Draw a (height, width) field of about unit deviation, with that many bumps a side."""
    coarse = sampler.random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC))


def lit(sampler: Sampler, colour: Floats, size: Size, unevenness: float) -> Floats:
    return colour * (1 + unevenness * smooth_noise(sampler, size, sampler.integer(2, 4)))[..., None]


def shaded(sampler: Sampler, stencil: Stencil, paint: Floats) -> Floats:
    """Light the paint as if it covered a rounded or bevelled solid with the stencil's outline."""
    depth = cv2.distanceTransform(np.pad(np.asarray(stencil) // 128, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    radius = max(1.0, float(depth.max()) * sampler.pick([1, 1, sampler.uniform(0.05, 1)]))
    depth = np.minimum(depth, radius)
    height = np.sqrt(depth * (2 * radius - depth))
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(height, (0, 0), sampler.uniform(0.7, 4)))
    x, y = sampler.uniform(-1, 1), sampler.uniform(-0.3, 1)
    facing = (
        (1 + x * slope_x + y * slope_y) / np.sqrt((1 + x * x + y * y) * (1 + slope_x**2 + slope_y**2))
    ).clip(0)
    ambient, gloss = sampler.uniform(0.25, 0.85), sampler.pick([0, 60, 200])
    return paint * (ambient + (1.05 - ambient) * facing)[..., None] + gloss * facing[..., None] ** 40


def texture(sampler: Sampler, size: Size, largest_zoom: float = 3) -> Floats:
    """Cut a window out of a real photo, and often turn it on its side."""
    rgb, _ = sampler.photo()
    side = round(sampler.side / sampler.log_uniform(1, largest_zoom))
    top, left = sampler.random.integers(0, sampler.side - side + 1, 2)
    window = np.ascontiguousarray(np.rot90(rgb[top : top + side, left : left + side], sampler.integer(0, 3)))
    return resize(window, size[::-1]).astype(np.float32)


def with_signs(sampler: Sampler, ground: Floats, zoom: float = 1) -> Floats:
    """Letter a wall, or rule it as tiles and rails do. What stands in front of it is the only object."""
    side, ink = len(ground), sampler.colour(unlike=ground.mean((0, 1)))
    signs, draw = blank((side, side))
    if sampler.chance(0.7):
        height = round(side * zoom * sampler.log_uniform(0.05, 0.25))
        line = words(sampler, sampler.integer(1, 2))
        line = line.resize((max(1, line.width * height // line.height), height))
        for top in range(sampler.integer(0, side // 2), side, round(height * sampler.log_uniform(1.5, 12))):
            signs.paste(line, (round((side - line.width) * sampler.uniform(0, 1)), top))
    else:
        width, slant = sampler.integer(1, 8), sampler.pick([0, sampler.integer(-side, side)])
        for top in range(sampler.integer(0, side // 2), side, sampler.integer(side // 8, side)):
            draw.line((0, top, side, top + slant), 255, width)
        signs = signs.rotate(sampler.pick([0, 90]))
    share = cv2.GaussianBlur(np.asarray(signs) / np.float32(255), (0, 0), sampler.log_uniform(0.5, 2 * zoom))
    return ground + sampler.uniform(0.3, 1) * share[..., None] * (ink - ground)


def background_of_a_photo(sampler: Sampler, size: Size) -> Floats | None:
    """Find the calmest of a few windows of a photo that hold none of its object."""
    rgb, mask = sampler.photo()
    side = round(sampler.side * sampler.uniform(0.25, 0.45))
    windows = [
        np.s_[y : y + side, x : x + side] for y, x in sampler.random.integers(0, len(mask) - side, (20, 2))
    ]
    clear = [rgb[window] for window in windows if not mask[window].any()]
    if not clear:
        return None
    calmest = min(clear, key=lambda window: resize(window, (8, 8)).std(axis=(0, 1)).sum())
    return resize(calmest, size[::-1]).astype(np.float32)

"""Stencils: greyscale Pillow images that are white inside a shape."""

import string
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps
from scipy.interpolate import CubicSpline

from saliency_lib.arrays import Floats
from saljob.training.composed.sampler import Sampler

type Stencil = Image.Image
type Size = tuple[int, int]  # width and height

SIDE = 512  # shapes are drawn larger than they are shown, which smooths their edges
_FONT_FILES = ("DejaVuSans*.ttf", "DejaVuSerif*.ttf", "STIXGeneral*.ttf")
_SUBPIXEL_BITS = 4


def blank(size: Size) -> tuple[Stencil, ImageDraw.ImageDraw]:
    stencil = Image.new("L", size)
    return stencil, ImageDraw.Draw(stencil)


def any_size(sampler: Sampler, longest: float = 2) -> Size:
    """Draw a size whose long side is SIDE, and at most `longest` times the short side."""
    aspect = sampler.log_uniform(1 / longest, longest)
    return round(SIDE * min(1, aspect)), round(SIDE / max(1, aspect))


def simple_shape(sampler: Sampler, size: Size) -> Stencil:
    """Draw an ellipse, a rectangle, a polygon, a star or a blob."""
    stencil, draw = blank(size)
    kind = sampler.pick(["ellipse", "ellipse", "rectangle", "polygon", "star", "blob"])
    if kind == "ellipse":
        draw.ellipse((0, 0, *size), 255)
    elif kind == "rectangle":
        draw.rounded_rectangle((0, 0, *size), min(size) * sampler.pick([0, 0.1, 0.3]), 255)
    else:
        corners = sampler.integer(3, 8) * (2 if kind == "star" else 1)
        angles = 2 * np.pi * np.arange(corners + 1) / corners + sampler.pick(
            [-np.pi / 2, sampler.uniform(0, 7)]
        )
        radii = sampler.random.uniform(0.45 if kind == "blob" else 1, 1, corners + 1)
        radii[1::2] *= sampler.uniform(0.35, 0.8) if kind == "star" else 1
        points = radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
        points = spline(points[:-1], closed=True) if kind == "blob" else points
        draw.polygon(_stretched(points, size).ravel().tolist(), 255)
    return stencil


def figure(sampler: Sampler) -> Stencil:
    """Draw a person of rounded parts, whole or as a bust."""
    stencil, draw = blank((SIDE, SIDE))
    middle, head, chest = SIDE / 2, sampler.uniform(28, 50), sampler.uniform(40, 85)
    hips, limb = sampler.uniform(270, 330), round(sampler.uniform(18, 45))
    draw.ellipse((middle - head * sampler.uniform(0.75, 1), 0, middle + head * 0.9, 2 * head), 255)
    draw.line((middle, head, middle, hips), 255, round(head * sampler.uniform(0.3, 0.9)))
    shoulders = 2 * head * sampler.uniform(0.92, 1.1)
    draw.rounded_rectangle(
        (middle - chest, shoulders, middle + chest, hips), chest * sampler.uniform(0, 0.7), 255
    )
    if sampler.chance(0.3):
        return cropped(stencil.crop((0, 0, SIDE, round(hips * sampler.uniform(0.7, 1)))))
    for side in (-1, 1):
        hip, shoulder = middle + side * chest / 2, middle + side * chest
        draw.line((hip, hips - limb, hip + side * sampler.uniform(0, 70), SIDE), 255, limb + 10)
        hand = shoulder + side * sampler.uniform(0, 120), sampler.uniform(60, 350)
        draw.line((shoulder - side * limb / 2, shoulders + limb, *hand), 255, limb)
    return cropped(stencil)


def vessel(sampler: Sampler) -> Stencil:
    """Draw a bottle, a vase, a mug or a bag: a turned profile, often with handles."""
    stencil, draw = blank((SIDE, SIDE))
    knots = sampler.random.uniform(sampler.pick([0.25, 0.9]), 1, sampler.integer(2, 6)) * sampler.uniform(
        60, 150
    )
    heights = np.linspace(120, SIDE, 64)
    radii = CubicSpline(np.linspace(120, SIDE, len(knots)), knots)(heights).clip(12, 190)
    outline = np.r_[np.c_[SIDE / 2 - radii, heights], np.c_[SIDE / 2 + radii, heights][::-1]]
    draw.polygon(outline.ravel().tolist(), 255)
    for side in sampler.pick([[], [1], [-1], [-1, 1], [0]]):
        x, y = SIDE / 2 + side * radii[32], sampler.uniform(270, 340) if side else 130
        wide, tall = sampler.uniform(50, 105) if side else 0.8 * radii[0], sampler.uniform(70, 125)
        draw.ellipse((x - wide, y - tall, x + wide, y + tall), outline=255, width=sampler.integer(6, 36))
    return cropped(stencil)


def words(sampler: Sampler, count: int, letters: int = 9) -> Stencil:
    """Write a line of random words, each of at most that many letters."""
    alphabet = string.ascii_lowercase + "aeiou" * 3 + string.digits * sampler.chance(0.25)
    line = " ".join(
        "".join(sampler.random.choice([*alphabet], sampler.integer(1, letters))) for _ in range(count)
    )
    line = sampler.pick([str.upper, str.title, str.lower])(line)
    font, stroke = sampler.pick(_fonts()), sampler.pick([0, 0, 0, 1, 3, 5])
    left, top, right, bottom = map(round, font.getbbox(line, stroke_width=stroke))
    stencil, draw = blank((right - left, bottom - top))
    draw.text((-left, -top), line, 255, font, stroke_width=stroke)
    return stencil


def strokes(sampler: Sampler, size: Size) -> Stencil:
    """Draw with a pen: a signature, a doodle, or the outlines of shapes or of a photo's object."""
    ink, width = np.zeros(size[::-1], np.uint8), sampler.log_uniform(1, 9)
    for _ in range(sampler.pick([1, 1, 2, 3, 6])):
        kind, points = sampler.pick(["signature", "doodle", "straight", "outline"]), sampler.integer(4, 22)
        if kind == "outline":
            shape = sampler.photo()[1] if sampler.chance(0.5) else np.array(simple_shape(sampler, (SIDE, SIDE)))
            contours = cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            knots = max(contours, key=len)[::12, 0] if contours else np.zeros((0, 2))
            path = spline(knots.astype(float), closed=True) if len(knots) > 3 else sampler.random.random((4, 2))
        else:
            path = sampler.random.random((points if kind == "signature" else 3 + points // 3, 2))
            if kind == "signature":
                path[:, 0] = np.arange(points) + path[:, 0] * sampler.uniform(1, 5)
            path = path if kind == "straight" else spline(path)
        room = (np.array(size) - 12) * (sampler.random.uniform(0.3, 1, 2) if ink.any() else 1)
        corner = 6 + sampler.random.random(2) * (np.array(size) - 12 - room)
        draw_line(ink, corner + _stretched(path, room), width)
    return Image.fromarray(ink)


def spline(knots: Floats, *, closed: bool = False) -> Floats:
    """Join (N, 2) knots by a smooth curve."""
    knots = np.r_[knots, knots[:1]] if closed else knots
    curve = CubicSpline(np.arange(len(knots)), knots, bc_type="periodic" if closed else "natural")
    return curve(np.linspace(0, len(knots) - 1, 16 * len(knots)))


def draw_line(canvas: np.ndarray, points: Floats, width: float, level: float = 255) -> None:
    """Draw a smooth line through (..., N, 2) points, or several such lines."""
    lines = (points.reshape(-1, *points.shape[-2:]) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, list(lines), False, level, max(1, round(width)), cv2.LINE_AA, _SUBPIXEL_BITS)


def with_hole(stencil: Stencil, hole: Stencil, share: float) -> Stencil:
    """Cut `hole` out of the stencil's middle, at that share of its size."""
    hole = ImageOps.contain(hole, (max(8, round(share * stencil.width)), max(8, round(share * stencil.height))))
    knife = Image.new("L", stencil.size)
    knife.paste(hole, ((stencil.width - hole.width) // 2, (stencil.height - hole.height) // 2))
    return ImageChops.subtract(stencil, knife)


def cropped(image: Image.Image) -> Image.Image:
    return image.crop(image.getbbox())


def _stretched(points: Floats, size: Size | Floats) -> Floats:
    return (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-6) * size


@cache
def _fonts() -> list[ImageFont.FreeTypeFont]:
    """Load Pillow's own font and Matplotlib's, so that every machine composes the same pictures."""
    folder = Path(matplotlib.get_data_path(), "fonts/ttf")
    files = sorted(
        file for pattern in _FONT_FILES for file in folder.glob(pattern) if "Display" not in file.name
    )
    own = ImageFont.load_default(96)
    assert isinstance(own, ImageFont.FreeTypeFont)
    return [own, own, *(ImageFont.truetype(file, 96) for file in files)]

"""Parts of large photos, for the edge networks: one texture before another, with fur, rods, cables and gaps."""

import cv2
import numpy as np
from PIL import Image

from saliency_lib.arrays import Bytes, Floats, resize
from saljob.training.composed import camera, shapes
from saljob.training.composed.paints import lit, shaded, smooth_noise, texture, with_signs
from saljob.training.composed.sampler import Sampler

_OVERSAMPLING = 3  # so that a hair can be a third of a pixel wide
_STRAND_POINTS = 9


def close_up(sampler: Sampler) -> Bytes:
    """Compose an example: (side, side, 4) bytes of RGB and alpha."""
    colours, body = _body(sampler)
    if sampler.chance(0.3):
        _cut_gaps(sampler, body)
    if sampler.chance(0.35):
        _add_rods(sampler, body, colours)
    if sampler.chance(0.45):
        _add_fur(sampler, body, colours)
    alpha = _reduced(body)
    ground = _ground(sampler, colours)
    if sampler.chance(0.35):
        ground = camera.with_shadow(sampler, ground, colours, alpha)
    blur = sampler.weighted({0: 25, 0.5: 30, 0.8: 23, 1.3: 14, 2.2: 8})
    return camera.composite(sampler, ground, colours, alpha, blur)


def _body(sampler: Sampler) -> tuple[Floats, Bytes]:
    """Enlarge part of a real object. Gives colours that reach beyond it, and the oversampled shape."""
    size, large = (sampler.side,) * 2, (sampler.side * _OVERSAMPLING,) * 2
    rgb, mask = sampler.photo()
    if is_drawn := sampler.chance(0.15):
        drawn = sampler.pick([shapes.vessel, shapes.figure])(sampler)
        mask = resize(np.pad(np.asarray(drawn), 40), size)
    side = round(sampler.side / sampler.log_uniform(1, 3))
    edges = np.argwhere(np.diff(mask > 127, axis=1, prepend=False))
    top, left = (edges[sampler.integer(0, len(edges) - 1)] if len(edges) else np.zeros(2, int)) - side // 2
    top, left = np.clip([top, left], 0, sampler.side - side)
    rgb, mask = (plane[top : top + side, left : left + side] for plane in (rgb, mask))
    smooth = cv2.resize(cv2.GaussianBlur(mask, (0, 0), sampler.uniform(0.8, 1.8)), large)
    if is_drawn or sampler.chance(0.45):
        colours = texture(sampler, size, 2.5)
        if sampler.chance(0.35):
            colours += sampler.uniform(0.6, 1) * (lit(sampler, sampler.colour(), size, 0.1) - colours)
        body = np.where(smooth > 127, np.uint8(255), np.uint8(0))
        if sampler.chance(0.5):
            colours = shaded(sampler, Image.fromarray(resize(body, size)), colours)
        return colours.astype(np.float32), body
    # The mask's rim holds some of the old ground, so the outline lies inside it.
    body = np.where(smooth > 200, np.uint8(255), np.uint8(0))
    return _extended(resize(rgb, size).astype(np.float32), _reduced(body)), body


def _reduced(oversampled: Bytes) -> Floats:
    side = len(oversampled) // _OVERSAMPLING
    return cv2.resize(oversampled, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)


def _extended(colours: Floats, alpha: Floats) -> Floats:
    """Continue the object's colours outwards, so that fur has the colour of the body where it grows."""
    weighted = np.dstack([colours * alpha[..., None], alpha])
    wide = resize(cv2.GaussianBlur(resize(weighted, (24, 24)), (0, 0), 3), alpha.shape)
    total = weighted + 0.05 * cv2.GaussianBlur(weighted, (0, 0), 3) + 1e-3 * wide
    return (total[..., :3] + 1e-7 * colours) / (total[..., 3:] + 1e-7)


def _rim(sampler: Sampler, body: Bytes, count: int) -> tuple[Floats, Floats]:
    """Pick places on the outline, in oversampled pixels, with the angle at which each faces outwards."""
    small = cv2.GaussianBlur(_reduced(body), (0, 0), 2)
    rows, columns = np.nonzero(np.abs(small - 0.55) < 0.2)
    chosen = sampler.random.integers(0, max(1, len(rows)), count if len(rows) else 0)
    slope_y, slope_x = (slope[rows[chosen], columns[chosen]] for slope in np.gradient(small))
    places = (np.c_[columns[chosen], rows[chosen]] + sampler.random.random((len(chosen), 2))) * _OVERSAMPLING
    return places, np.arctan2(-slope_y, -slope_x)


def _strands(sampler: Sampler, roots: Floats, angles: Floats, lengths: Floats, curl: float) -> Floats:
    """Grow a curve of (N, points, 2) from each root."""
    turns = sampler.random.normal(0, curl, (len(roots), 1)) + sampler.random.normal(
        0, curl / 2, (len(roots), _STRAND_POINTS)
    )
    headings = angles[:, None] + turns.cumsum(1)
    steps = np.stack([np.cos(headings), np.sin(headings)], 2) * (lengths / _STRAND_POINTS)[:, None, None]
    return roots[:, None] + steps.cumsum(1) - 2 * steps[:, :1]


def _cut_gaps(sampler: Sampler, body: Bytes) -> None:
    roots, angles = _rim(sampler, body, sampler.integer(1, 6))
    lengths = sampler.random.uniform(60, 400, len(roots))
    for slit in _strands(
        sampler, roots, angles + np.pi + sampler.random.normal(0, 0.5, len(roots)), lengths, 0.08
    ):
        wedge = np.r_[slit, (slit + np.linspace(sampler.random.normal(0, 22, 2), 0, len(slit)))[::-1]]
        cv2.fillPoly(body, [wedge.astype(np.int32)], 0)
    for centre in sampler.random.uniform(0, len(body), (sampler.integer(0, 8), 2)):
        axes = sampler.log_uniform(12, 160), sampler.log_uniform(12, 90)
        cv2.ellipse(body, (centre.tolist(), axes, sampler.uniform(0, 180)), 0, -1)


def _add_rods(sampler: Sampler, body: Bytes, colours: Floats) -> None:
    """Add spokes, legs, straps, whiskers or cables, often in a colour of their own."""
    roots, angles = _rim(sampler, body, sampler.integer(1, 10))
    lengths, curl = sampler.random.uniform(100, 700, len(roots)), sampler.pick([0, 0, 0.05, 0.25])
    rods, width = np.zeros_like(body), sampler.log_uniform(2, 30)
    for rod in _strands(sampler, roots, angles + sampler.random.normal(0, 0.6, len(roots)), lengths, curl):
        shapes.draw_line(rods, shapes.spline(rod), width * sampler.uniform(0.6, 1.4))
    if sampler.chance(0.6):
        share = _reduced(rods) / (_reduced(np.maximum(rods, body)) + 1e-6)
        colours += share[..., None] * (lit(sampler, sampler.colour(), share.shape, 0.2) - colours)
    np.maximum(body, rods, out=body)


def _add_fur(sampler: Sampler, body: Bytes, colours: Floats) -> None:
    """Add tufts of short fur or long hair, which lighten and darken the body's rim too."""
    length = sampler.log_uniform(15, 260)
    tufts, angles = _rim(sampler, body, round(sampler.log_uniform(40, 900)))
    sway = smooth_noise(sampler, (32, 32), 5)[tuple((tufts * 32 / len(body)).astype(int).clip(0, 31).T)]
    angles = angles + sampler.uniform(-1.2, 1.2) + sampler.uniform(0, 0.6) * sway
    lengths = length * sampler.random.lognormal(-0.3, 0.45, len(tufts))
    guides = _strands(sampler, tufts, angles, lengths, sampler.log_uniform(0.02, 0.35))
    spread = np.linspace(sampler.uniform(2, 12), sampler.uniform(0.01, 0.12) * length, _STRAND_POINTS)[:, None]
    tones = np.full_like(body, 128)
    for _ in range(sampler.integer(2, 7)):
        hairs = guides + spread * sampler.random.normal(size=(len(guides), 1, 2))
        hairs, width = hairs[:, : sampler.integer(5, _STRAND_POINTS)], sampler.pick([1, 1, 1, 2, 3])
        shapes.draw_line(body, hairs, width)
        inwards = (hairs[:, :1] - hairs[:, -1:]) * sampler.random.uniform(0, 1.5, (len(hairs), 1, 1))
        shapes.draw_line(tones, np.r_[hairs, hairs + inwards], width, sampler.uniform(0, 255))
    colours *= 1 + sampler.uniform(0.2, 1.1) * (_reduced(tones) - 0.5)[..., None]


def _ground(sampler: Sampler, colours: Floats) -> Floats:
    size = sampler.side, sampler.side
    if sampler.chance(0.3):
        wall = camera.backdrop(sampler, camera.ground_colour(sampler))
        return with_signs(sampler, wall, zoom=2) if sampler.chance(0.4) else wall
    ground = texture(sampler, size, 2.5)
    if sampler.chance(0.4):
        ground = np.asarray(cv2.GaussianBlur(ground, (0, 0), sampler.log_uniform(0.7, 7)))
    if sampler.chance(0.3):  # under one light, an object and its ground are alike in colour
        ground += sampler.uniform(0.3, 0.9) * (colours.mean((0, 1)) - ground.mean((0, 1)))
    return ground

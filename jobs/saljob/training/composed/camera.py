"""From a layer and a ground to a picture: shadows, blur, noise and JPEG."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats
from saljob.training.composed.paints import lit, rounded, smooth_noise
from saljob.training.composed.sampler import Sampler

_SCREENS = ((20, 200, 60), (0, 177, 64), (0, 71, 187))  # for chroma keys


def ground_colour(sampler: Sampler) -> Floats:
    """Draw a backdrop's colour, which is mostly white or a light grey."""
    light = sampler.uniform(205, 255) + sampler.random.normal(0, sampler.pick([0, 4, 18]), 3)
    screen = sampler.pick(_SCREENS) + sampler.random.normal(0, 15, 3)
    colours = [np.full(3, 255), light, sampler.colour(), screen]
    return colours[sampler.weighted({0: 30, 1: 38, 2: 26, 3: 6})].clip(0, 255).astype(np.float32)


def backdrop(sampler: Sampler, colour: Floats) -> Floats:
    """Light a plain ground evenly or unevenly. Some have a floor below the wall."""
    size = sampler.side, sampler.side
    ground = lit(sampler, colour, size, sampler.pick([0, 0, 0, 0.02, 0.05, 0.12]))
    if sampler.chance(0.1):
        horizon = (np.arange(sampler.side) / sampler.side - sampler.uniform(0.4, 0.85)) * sampler.uniform(
            10, 300
        )
        ground *= 1 + sampler.uniform(-0.25, 0.1) * horizon.clip(0, 1)[:, None, None]
    return ground


def with_shadow(sampler: Sampler, ground: Floats, colours: Floats, alpha: Floats) -> Floats:
    """Darken the ground by a shadow behind or below the object, or mirror the object in it."""
    side, rows = len(alpha), np.flatnonzero(alpha.max(1) > 0.5)
    if not len(rows):
        return ground
    foot, size = float(rows[-1]), len(rows)
    kind = sampler.weighted({"behind": 5, "below": 4, "mirror": 1.5})
    if kind == "mirror":
        flip = np.array([[1, 0, 0], [0, -1, 2 * foot]])
        fading = (1 - (np.arange(side, dtype=np.float32) - foot) / (size * sampler.uniform(0.15, 0.6))).clip(
            0, 1
        )
        share = (cv2.warpAffine(alpha, flip, (side, side)) * fading[:, None] * sampler.uniform(0.1, 0.45))[
            ..., None
        ]
        return ground + share * (cv2.warpAffine(colours, flip, (side, side)) - ground)
    if kind == "behind":
        fall = np.array([[1, 0, sampler.uniform(-0.04, 0.04) * size], [0, 1, sampler.uniform(0, 0.05) * size]])
    else:
        slant, flat = sampler.uniform(-0.4, 0.4), sampler.uniform(0.08, 0.35)
        fall = np.array(
            [[1, slant, -slant * foot], [0, flat, foot * (1 - flat) + sampler.uniform(0, 0.04) * size]]
        )
    shadow = cv2.warpAffine(alpha, fall, (side, side))
    shadow = cv2.GaussianBlur(shadow, (0, 0), 0.5 + size * sampler.log_uniform(0.005, 0.04))
    return ground * (1 - sampler.uniform(0.1, 0.5 if kind == "behind" else 0.9) * shadow)[..., None]


def composite(sampler: Sampler, ground: Floats, colours: Floats, alpha: Floats, blur: float) -> Bytes:
    """Put the object before the ground, and give the example: RGB, with alpha as a fourth channel."""
    front = np.dstack([colours * alpha[..., None], alpha])
    if blur:
        front = np.asarray(cv2.filter2D(front, -1, _point_spread(sampler, blur)))
    picture = front[..., :3] + (1 - front[..., 3:]) * ground
    return np.dstack([developed(sampler, picture), rounded(255 * front[..., 3])])


def developed(sampler: Sampler, picture: Floats) -> Bytes:
    """Add what cameras and files add: halos from sharpening, noise and JPEG's artefacts."""
    picture = picture.astype(np.float32)
    if sampler.chance(0.2):
        picture += sampler.uniform(0.2, 1) * (
            picture - cv2.GaussianBlur(picture, (0, 0), sampler.uniform(0.7, 2))
        )
    if sampler.chance(0.55):
        grain = smooth_noise(
            sampler, picture.shape[1::-1], round(len(picture) / sampler.pick([1, 1, 1.5, 2.5]))
        )
        picture += sampler.log_uniform(0.5, 6) * grain[..., None]
    rgb = rounded(picture)
    if sampler.chance(0.25):
        return rgb
    _, file = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, sampler.integer(55, 97)])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def _point_spread(sampler: Sampler, blur: float) -> Floats:
    """Make the kernel of a lens out of focus or, when it is drawn out in one direction, of motion."""
    along, angle = blur * sampler.pick([1, 1, 1, 2.5]), sampler.uniform(0, np.pi)
    y, x = np.ogrid[(span := slice(-int(3 * along + 1), int(3 * along + 1) + 1)), span]
    u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    kernel = np.exp(-((u / along) ** 2 + (v / blur) ** 2) / 2)
    return (kernel / kernel.sum()).astype(np.float32)

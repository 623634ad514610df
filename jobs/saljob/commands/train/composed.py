"""Examples that DUTS-TR lacks and shops' photos are full of: objects on plain grounds, and empty scenes."""

import cv2
import numpy as np
from numpy.random import Generator

from saliency_lib.arrays import Bytes, Floats, resize


def on_plain_ground(rgb: Bytes, mask: Bytes, random: Generator) -> tuple[Bytes, Bytes]:
    """The example's object, moved and scaled, on a plain ground and sometimes with a shadow."""
    side = len(mask)
    x, y, width, height = cv2.boundingRect(mask)
    zoom = min(random.uniform(0.35, 1) * side / max(width, height, 1), 1.6)
    left, top = random.uniform(0.2, 0.8, 2) * (side - zoom * np.array([width, height]))
    move = np.array([[zoom, 0, left - zoom * x], [0, zoom, top - zoom * y]])
    rgb = np.asarray(cv2.warpAffine(rgb, move, (side, side), borderMode=cv2.BORDER_REPLICATE))
    mask = np.asarray(cv2.warpAffine(mask, move, (side, side)))
    alpha, ground = mask[..., None] / np.float32(255), _ground(side, random)
    if random.random() < 0.4:
        fall = np.array([[1, 0, random.uniform(-0.05, 0.05) * side], [0, 1, random.uniform(0, 0.05) * side]])
        shadow = cv2.GaussianBlur(cv2.warpAffine(alpha, fall, (side, side)), (0, 0), random.uniform(3, 12))
        ground *= 1 - random.uniform(0.1, 0.5) * shadow[..., None]
    return _photographed(alpha * rgb + (1 - alpha) * ground, random), mask


def empty_scene(rgb: Bytes, mask: Bytes, random: Generator) -> tuple[Bytes, Bytes]:
    """The calmest of a few windows of the example's background or, half the time, a plain ground."""
    side = len(mask)
    size = round(side * random.uniform(0.25, 0.45))
    corners = random.integers(0, side - size, (20, 2))
    windows = [np.s_[y : y + size, x : x + size] for y, x in corners]
    clear = [rgb[window] for window in windows if not mask[window].any()]
    if clear and random.random() < 0.5:
        calmest = min(clear, key=lambda window: resize(window, (8, 8)).std(axis=(0, 1)).sum())
        return resize(calmest, mask.shape), np.zeros_like(mask)
    return _photographed(_ground(side, random), random), np.zeros_like(mask)


def _ground(side: int, random: Generator) -> Floats:
    """Mostly light and nearly grey, and often unevenly lit."""
    is_light = random.random() < 0.7
    colour = random.uniform(200, 270) + random.normal(0, 6, 3) if is_light else random.uniform(0, 255, 3)
    light = 1 + random.choice([0, 0.04, 0.12]) * random.normal(size=(3, 3))
    return cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC)[..., None] * colour


def _photographed(picture: Floats, random: Generator) -> Bytes:
    noise = random.choice([0, 1, 4]) * random.normal(size=(*picture.shape[:2], 1))
    return (picture + noise).round().clip(0, 255).astype(np.uint8)

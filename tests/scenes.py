"""Pictures with known objects."""

import cv2
import numpy as np


def scene(seed=0, shape=(120, 160)):
    """A noisy, shaded background with one warm ellipse; returns the picture and its mask."""
    random = np.random.default_rng(seed)
    height, width = shape
    y, x = np.mgrid[:height, :width].astype(np.float32)
    middle, radius = random.uniform(0.42, 0.58, 2), random.uniform(0.16, 0.24, 2)
    mask = ((y / height - middle[0]) / radius[0]) ** 2 + ((x / width - middle[1]) / radius[1]) ** 2 < 1
    rgb = random.uniform((30, 90, 100), (70, 130, 160)) + 25 * (y / height)[..., None]
    rgb[mask] = random.uniform((200, 30, 20), (245, 110, 60))
    return np.clip(rgb + random.normal(0, 3, rgb.shape), 0, 255).astype(np.uint8), mask


def blobs(seed, shape):
    """A smooth random uint8 picture with the given shape, grey or in colour."""
    small = np.random.default_rng(seed).integers(0, 256, (5, 6, *shape[2:]), np.uint8)
    return cv2.resize(small, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def overlap(saliency, mask):
    """Intersection over union of the mask and the upper half of the map's range."""
    found = saliency > saliency.max() / 2
    return (found & mask).sum() / (found | mask).sum()

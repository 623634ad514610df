"""DSP's discriminative similarity metric (its section 2.1): four histograms and their chi-square distance."""

import cv2
import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bytes, Floats, Ints, resize, to_bytes, unit_range
from saliency_lib.jit import kernel, read_only
from saliency_lib.toolkit.photo import Photo, remembered
from saliency_lib.toolkit.regions import Regions

BINS = 832  # CIELab 256, HSV 256, opponent colour 256, gradient 64

# Each pixel is nudged by up to 0.3 of a bin before it is counted, except in opponent colour. Colours on
# either side of a bin's edge then share counts, as with soft binning, at no cost.
# The nudges repeat with this prime period.
_PERIOD = 1021
_NUDGES = np.random.RandomState(0).uniform(-0.3, 0.3, (9, _PERIOD)).astype(np.float32)


@remembered
def chi_square(photo: Photo, regions: Regions, gradient: bool, soft: bool = True) -> Floats:
    """(N, N) distances in [0, 1]: the mean over the histograms of ½ Σ (a - b)² / (a + b)."""
    bins = feature_bins(photo, soft)[: 4 if gradient else 3]
    return _chi_square(_histograms(photo.sample(regions.labels).reshape(-1), regions.count, bins))


@remembered
def feature_bins(photo: Photo, soft: bool = True) -> Ints:
    """(4, pixels) the bin of each sampled pixel in the CIELab, HSV, opponent and gradient histograms."""
    rgb, lab = read_only(photo.sample(photo.rgb)), photo.sample(photo.lab_bytes)
    hsv = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL), np.uint8)
    texture = resize(smoothed_gradient(resize(lab, photo.texture_shape)), lab.shape)
    return _bins(lab.reshape(-1), hsv.reshape(-1), rgb.reshape(-1), texture.reshape(-1), _NUDGES * soft)


def smoothed_gradient(lab: Bytes) -> Bytes:
    """The gradient magnitudes of L, a and b, summed over three smoothings and each stretched to 0-255.

    `lab` is at half the picture's resolution and the result at a quarter, where the paper's σ of 1, 3 and
    5 pixels become the averaging itself, 0.75 and 1.25.
    """
    across, down = (cv2.Sobel(lab, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    magnitude = resize(cv2.magnitude(across, down), (-(-lab.shape[0] // 2), -(-lab.shape[1] // 2)))
    smooth = magnitude + cv2.GaussianBlur(magnitude, (3, 3), 0.75) + cv2.GaussianBlur(magnitude, (5, 5), 1.25)
    return np.asarray(cv2.merge([to_bytes(unit_range(plane)) for plane in cv2.split(smooth)]))


@kernel
def _level(value: int | np.int32, span: int, levels: int, nudge: float) -> np.int32:
    """Which of `levels` equal bins over [0, span) holds `value`. The end bins take what lies beyond."""
    place = np.float32(np.int32(value)) * np.float32(levels / span) + np.float32(nudge)
    return np.int32(min(max(place, np.float32(0)), np.float32(levels - 1)))


@kernel
def _bins(lab: Bytes, hsv: Bytes, rgb: Bytes, texture: Bytes, nudges: Floats) -> Ints:
    """Joint bins over fixed ranges. a and b span ±64, which holds nearly all colours of photos."""
    pixels = lab.size // 3
    bins = np.empty((4, pixels), np.uint16)
    for first in range(0, pixels, _PERIOD):
        for n in range(min(_PERIOD, pixels - first)):
            pixel = np.uint64(first + n)
            i = np.uint64(3) * pixel
            j, k = i + np.uint64(1), i + np.uint64(2)
            red, green, blue = np.int32(rgb[i]), np.int32(rgb[j]), np.int32(rgb[k])
            bins[0, pixel] = (
                _level(lab[i], 256, 4, nudges[0, n]) * 64
                + _level(lab[j] - 64, 128, 8, nudges[1, n]) * 8
                + _level(lab[k] - 64, 128, 8, nudges[2, n])
            )
            bins[1, pixel] = 256 + (
                _level(hsv[i] + 256, 768, 24, nudges[3, n]) % 8 * 32  # hue is a circle
                + _level(hsv[j], 256, 8, nudges[4, n]) * 4
                + _level(hsv[k], 256, 4, nudges[5, n])
            )
            bins[2, pixel] = 512 + (
                _level(red + green + blue, 768, 4, 0) * 64
                + _level(red - green + 192, 384, 8, 0) * 8
                + _level(2 * blue - red - green + 384, 768, 8, 0)
            )
            bins[3, pixel] = 768 + (
                _level(texture[i], 256, 4, nudges[6, n]) * 16
                + _level(texture[j], 256, 4, nudges[7, n]) * 4
                + _level(texture[k], 256, 4, nudges[8, n])
            )
    return bins


@kernel
def _histograms(labels: Ints, count: int, bins: Ints) -> Floats:
    """(bins in use, N): each region's histograms end to end, together summing to 1."""
    features, pixels = bins.shape
    row_of = np.zeros(BINS, np.uint32)
    for feature in range(features):
        for pixel in range(pixels):
            row_of[bins[feature, pixel]] = 1
    used = 0
    for b in range(BINS):
        row_of[b], used = used, used + row_of[b]
    histograms = np.zeros((used, count), np.float32)
    samples = np.zeros(count, np.float32)
    for pixel in range(pixels):
        region = at(labels[pixel])
        samples[region] += np.float32(features)
        for feature in range(features):
            histograms[row_of[bins[feature, pixel]], region] += np.float32(1)
    for row in range(used):
        for column in range(count):
            histograms[row, column] /= max(samples[column], np.float32(1))
    return histograms


@kernel
def _chi_square(histograms: Floats) -> Floats:
    """½ Σ (a - b)² / (a + b) equals 1 - 2 Σ ab / (a + b), where only a region's few filled bins count."""
    bins, count = histograms.shape
    distance = np.empty((count, count), np.float32)
    shared = np.empty(count, np.float32)
    filled = np.empty(bins + 1, np.uint32)
    for i in range(count):
        found = 0
        for b in range(bins):
            filled[at(found)] = b
            found += histograms[b, i] > 0
        # Running on to a whole number of vectors is faster than stopping at i.
        reach = min((i + 63) // 64 * 64, count)
        for j in range(reach):
            shared[j] = 0
        for b in filled[:found]:
            own = histograms[b, i]
            for j in range(reach):
                shared[j] += own * histograms[b, j] / (own + histograms[b, j])
        for j in range(i):
            distance[i, j] = distance[j, i] = max(np.float32(1) - np.float32(2) * shared[j], np.float32(0))
        distance[i, i] = 0
    return distance

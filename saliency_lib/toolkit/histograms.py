"""DSP's discriminative similarity metric (its section 2.1): four histograms and their chi-square distance."""

import cv2
import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bytes, Floats, Ints, picked, resize
from saliency_lib.jit import kernel, read_only
from saliency_lib.toolkit.colour import lab_bytes
from saliency_lib.toolkit.photo import Photo, remembered
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.texture import smoothed_gradient

BINS = 832  # CIELab 256, HSV 256, opponent colour 256, gradient 64

# Each pixel is nudged by up to 0.3 of a bin before it is counted, except in opponent colour. Colours on
# either side of a bin's edge then share counts, as with soft binning, at no cost.
# The nudges repeat with this prime period.
_PERIOD = 1021
_NUDGES = np.random.RandomState(0).uniform(-0.3, 0.3, (9, _PERIOD)).astype(np.float32)


def chi_square(
    photo: Photo, regions: Regions, gradient: bool = True, soft: bool = True, at_half: bool = True
) -> Floats:
    """Measure the (N, N) distances in [0, 1]: the mean over the histograms of ½ Σ (a - b)² / (a + b).

    With `at_half`, the histograms count every second pixel of every second row.
    """
    return _distances(photo, regions, gradient, soft, at_half)


@remembered
def _distances(photo: Photo, regions: Regions, gradient: bool, soft: bool, at_half: bool) -> Floats:
    labels = picked(regions.labels, (photo.sample if at_half else photo).shape).ravel()
    bins = feature_bins(photo, soft, at_half)[: 4 if gradient else 3]
    return _chi_square(_histograms(labels, regions.count, bins))


@remembered
def feature_bins(photo: Photo, soft: bool, at_half: bool) -> Ints:
    """Give the (4, pixels) bins of each counted pixel in the CIELab, HSV, opponent and gradient histograms."""
    counted = photo.sample if at_half else photo
    hsv = np.asarray(cv2.cvtColor(counted.rgb, cv2.COLOR_RGB2HSV_FULL), np.uint8)
    texture = resize(smoothed_gradient((counted if at_half else photo.half).lab), counted.shape)
    lab, rgb = lab_bytes(counted.lab), read_only(counted.rgb)
    return _bins(lab.ravel(), hsv.ravel(), rgb.ravel(), texture.ravel(), _NUDGES * soft)


@kernel
def _level(value: int | np.int32, span: int, levels: int, nudge: float) -> np.int32:
    """Find which of `levels` equal bins over [0, span) holds `value`. The end bins take what lies beyond."""
    place = np.float32(np.int32(value)) * np.float32(levels / span) + np.float32(nudge)
    return np.int32(min(max(place, np.float32(0)), np.float32(levels - 1)))


@kernel
def _bins(lab: Bytes, hsv: Bytes, rgb: Bytes, texture: Bytes, nudges: Floats) -> Ints:
    """Find joint bins over fixed ranges. a and b span ±64, which holds nearly all colours of photos."""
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
    """Count each region's histograms end to end, as (bins in use, N) shares that sum to 1."""
    features, pixels = bins.shape
    counts, samples = np.zeros((BINS, count), np.uint32), np.zeros(count, np.uint32)
    for pixel in range(pixels):
        region = at(labels[pixel])
        samples[region] += features
        for feature in range(features):
            counts[bins[feature, pixel], region] += 1
    share = np.float32(1) / np.maximum(samples, 1).astype(np.float32)
    histograms, used = counts.view(np.float32), 0  # each row moves up over those that are done
    for row in range(BINS):
        filled = 0
        for n in range(count):
            filled |= counts[row, n]
        if filled:
            for n in range(count):
                histograms[used, n] = np.float32(np.int32(counts[row, n])) * share[n]
            used += 1
    return histograms[:used]


@kernel
def _chi_square(histograms: Floats) -> Floats:
    """Compute ½ Σ (a - b)² / (a + b) as 1 - 2 Σ ab / (a + b), where only a region's few filled bins count."""
    bins, count = histograms.shape
    distance = np.empty((count, count), np.float32)
    shared = np.empty(count, np.float32)
    filled = np.empty(bins + 1, np.uint32)
    for i in range(count):
        found = 0
        for row in range(bins):
            filled[at(found)] = row
            found += histograms[row, i] > 0
        reach = min((i + 7) // 8 * 8, count)  # a whole number of vectors is faster than stopping at i
        for j in range(reach):
            shared[j] = 0
        for n in range(0, found, 2):  # two bins share a division
            first, second = filled[n], filled[min(n + 1, found - 1)]
            a, b = histograms[first, i], histograms[second, i]
            b_once = b if second != first else np.float32(0)
            for j in range(reach):
                c, d = histograms[first, j], histograms[second, j]
                shared[j] += (a * c * (b + d) + b_once * d * (a + c)) / ((a + c) * (b + d))
        for j in range(i):
            distance[i, j] = distance[j, i] = max(np.float32(1) - np.float32(2) * shared[j], np.float32(0))
        distance[i, i] = 0
    return distance

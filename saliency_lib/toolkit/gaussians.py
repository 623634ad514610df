"""A region's colours as a normal distribution, and the W2 distance between two of them."""

from typing import NamedTuple

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Floats, Ints
from saliency_lib.jit import kernel
from saliency_lib.toolkit.regions import Regions

_ROOT_ROUNDS = 3  # distances are then right to 0.01


class Gaussians(NamedTuple):
    mean: Floats  # (N, 3)
    covariance: Floats  # (N, 3, 3)


def fit_gaussians(lab: Floats, regions: Regions) -> Gaussians:
    """Fit the maximum-likelihood Gaussian to each region's pixels in (3, H, W) planes."""
    return Gaussians(*_moments(regions.labels, regions.size, lab))


def wasserstein(gaussians: Gaussians) -> Floats:
    """Measure the (N, N) W2 distances (W2MS Eq. 1), with no matrix root.

    With e1 = tr(AB), e2 = tr(adj A adj B) and s = √(det A det B), the term t = tr √(AB) is the fixed
    point of t ← √(e1 + 2√(e2 + 2st)), and e1 and e2 are dot products of six numbers per region.
    The search starts from √(tr A tr B), which is exact where A and B differ only in scale.
    """
    return _all_pairs(_terms(*gaussians))


@kernel
def _moments(labels: Ints, size: Floats, lab: Floats) -> tuple[Floats, Floats]:
    height, width = labels.shape
    sums = np.zeros((len(size), 9))
    for y in range(height):
        for x in range(width):
            light, a, b = np.float64(lab[0, y, x]), np.float64(lab[1, y, x]), np.float64(lab[2, y, x])
            region = at(labels[y, x])
            for k, term in enumerate((light, a, b, light * light, light * a, a * a, light * b, a * b, b * b)):
                sums[region, k] += term
    mean, covariance = np.empty((len(size), 3)), np.empty((len(size), 3, 3))
    for n, pixels in enumerate(size):
        for i in range(3):
            mean[n, i] = sums[n, i] / pixels
            for j in range(i + 1):
                mean_product = sums[n, 3 + i * (i + 1) // 2 + j] / pixels
                covariance[n, i, j] = covariance[n, j, i] = mean_product - mean[n, i] * mean[n, j]
    return mean, covariance


@kernel
def _terms(mean: Floats, covariance: Floats) -> Floats:
    """Give (17, N) terms: 0-5 covariance, 6-11 adjugate, 12-14 mean, 15-16 √trace and √determinant."""
    terms = np.empty((17, len(mean)), np.float32)
    twice = np.sqrt(2)  # off-diagonal entries count twice in the trace of a product
    for i, matrix in enumerate(covariance):
        a, b, c, d, e, f = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[1, 1], matrix[1, 2], matrix[2, 2]
        adjugate = d * f - e * e, a * f - c * c, a * d - b * b, c * e - b * f, b * e - c * d, b * c - a * e
        for k, entry in enumerate((a, d, f, b, c, e, *adjugate)):
            terms[k, i] = entry * twice if k % 6 >= 3 else entry
        for k in range(3):
            terms[12 + k, i] = mean[i, k]
        # Flat and grey regions have singular covariances, where rounding can go below 0.
        terms[15, i] = np.sqrt(max(a + d + f, 0))
        terms[16, i] = np.sqrt(max(a * adjugate[0] + b * adjugate[3] + c * adjugate[4], 0))
    return terms


@kernel
def _all_pairs(terms: Floats) -> Floats:
    count = terms.shape[1]
    distance = np.empty((count, count), np.float32)
    zero, two = np.float32(0), np.float32(2)
    for i in range(count):
        for j in range(min((i + 7) // 8 * 8, count)):  # a whole number of vectors is faster than stopping at i
            e1 = e2 = apart = zero
            for k in range(6):
                e1 += terms[k, i] * terms[k, j]
                e2 += terms[6 + k, i] * terms[6 + k, j]
            for k in range(12, 15):
                apart += (terms[k, i] - terms[k, j]) ** 2
            e1, e2, root = max(e1, zero), max(e2, zero), terms[15, i] * terms[15, j]
            for _ in range(_ROOT_ROUNDS):
                root = np.sqrt(e1 + two * np.sqrt(e2 + two * terms[16, i] * terms[16, j] * root))
            distance[i, j] = np.sqrt(apart + max(terms[15, i] ** 2 + terms[15, j] ** 2 - two * root, zero))
        distance[i, i] = 0
    for first in range(0, count, 16):  # mirrored in strips, since a column at a time would miss the cache
        for j in range(min(first + 16, count)):
            for i in range(max(first, j), min(first + 16, count)):
                distance[j, at(i)] = distance[at(i), j]
    return distance

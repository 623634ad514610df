"""A region's colours as a normal distribution, and the W2 distance between two of them."""

from typing import NamedTuple

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Floats, Ints
from saliency_lib.jit import kernel
from saliency_lib.toolkit.regions import Regions

_ROOT_ROUNDS = 4  # the trace of the matrix root is then right to 1e-4


class Gaussians(NamedTuple):
    mean: Floats  # (N, 3)
    covariance: Floats  # (N, 3, 3)


def fit_gaussians(lab: Floats, regions: Regions) -> Gaussians:
    """The maximum-likelihood Gaussian of each region's pixels in (3, H, W) planes."""
    moments = _moments(regions.labels, regions.count, lab) / regions.size[:, None]
    mean = moments[:, :3]
    products = moments[:, [[3, 4, 5], [4, 6, 7], [5, 7, 8]]]
    return Gaussians(mean, products - mean[:, :, None] * mean[:, None, :])


def wasserstein(gaussians: Gaussians) -> Floats:
    """(N, N) W2 distances (W2MS Eq. 1), with no matrix root.

    With e1 = tr(AB), e2 = tr(adj A adj B) and s = √(det A det B), the term t = tr √(AB) is the fixed
    point of t ← √(e1 + 2√(e2 + 2st)), and e1 and e2 are dot products of six numbers per region.
    """
    (a, b, c), (_, d, e), (_, _, f) = gaussians.covariance.transpose(1, 2, 0)
    adjugate = [d * f - e * e, a * f - c * c, a * d - b * b, c * e - b * f, b * e - c * d, b * c - a * e]
    determinant = np.maximum(a * adjugate[0] + b * adjugate[3] + c * adjugate[4], 0)
    terms = np.array([a, d, f, b, c, e, *adjugate, *gaussians.mean.T, a + d + f, np.sqrt(determinant)])
    terms[[3, 4, 5, 9, 10, 11]] *= np.sqrt(2)  # off-diagonal entries count twice in a trace
    return _all_pairs(terms.astype(np.float32))


@kernel
def _moments(labels: Ints, count: int, lab: Floats) -> Floats:
    """Per region, the sums of L, a, b and of their six products."""
    height, width = labels.shape
    sums = np.zeros((count, 9))
    # Sums down a column vectorise along the row, and need moving to their region only where it ends.
    pending = np.zeros((9, width))
    ends = np.empty(width + 1, np.uint32)
    for y in range(height):
        for x in range(width):
            light, a, b = np.float64(lab[0, y, x]), np.float64(lab[1, y, x]), np.float64(lab[2, y, x])
            for k, term in enumerate((light, a, b, light * light, light * a, light * b, a * a, a * b, b * b)):
                pending[k, x] += term
        below, last, found = at(min(y + 1, height - 1)), y == height - 1, 0
        for x in range(width):
            ends[at(found)] = x
            found += (labels[y, x] != labels[below, x]) | last
        for end in ends[:found]:
            for k in range(9):
                sums[at(labels[y, end]), k] += pending[k, end]
                pending[k, end] = 0
    return sums


@kernel
def _all_pairs(terms: Floats) -> Floats:
    """Rows of `terms`: 0-5 covariance, 6-11 adjugate, 12-14 mean, 15 trace, 16 root of the determinant."""
    count = terms.shape[1]
    distance = np.empty((count, count), np.float32)
    zero, two = np.float32(0), np.float32(2)
    for i in range(count):
        for j in range(i):
            e1 = e2 = apart = zero
            for k in range(6):
                e1 += terms[k, i] * terms[k, j]
                e2 += terms[6 + k, i] * terms[6 + k, j]
            for k in range(12, 15):
                apart += (terms[k, i] - terms[k, j]) ** 2
            # Flat and grey regions have singular covariances, where rounding can go below 0.
            e1, e2 = max(e1, zero), max(e2, zero)
            root = np.sqrt(e1)
            for _ in range(_ROOT_ROUNDS):
                root = np.sqrt(e1 + two * np.sqrt(e2 + two * terms[16, i] * terms[16, j] * root))
            distance[i, j] = np.sqrt(apart + max(terms[15, i] + terms[15, j] - two * root, zero))
        distance[i, i] = 0
        for j in range(i):
            distance[j, i] = distance[i, j]
    return distance

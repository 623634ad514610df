"""Quantities over all pairs of regions."""

import numpy as np

from saliency_lib.arrays import Bools, Floats
from saliency_lib.jit import kernel

_MOST_HALVINGS = 80  # further down, products turn subnormal and arithmetic crawls


def squared_distances(points: Floats, chosen: Bools | slice = slice(None)) -> Floats:
    """Give the (N, N) squared Euclidean distances between (N, D) points, or only the `chosen` rows."""
    firsts, axes = (np.ascontiguousarray(each, np.float32) for each in (points[chosen], points.T))
    return _squared_distances(firsts, axes)


def decay(distance: Floats, rate: float) -> Floats:
    """Give exp(-rate × distance) as float32, for distances of 0 or more. It never quite reaches 0."""
    return _decay(np.ascontiguousarray(distance, np.float32).ravel(), float(rate)).reshape(distance.shape)


def weighted_sum(weights: Floats, values: Floats) -> Floats:
    """Give `weights @ values` for (N,) values, with a result that does not depend on BLAS or its threads."""
    return _row_sums(weights, values[None])[1]


def weighted_mean(weights: Floats, values: Floats) -> Floats:
    """Average (N,) values, or a row each of (M, N) values, by each row of (M, N) weights."""
    mass, total = _row_sums(weights, np.atleast_2d(values))
    return total / mass


def mean_nearby(values: Floats, centres: Floats, sigma: float) -> Floats:
    """Average each region's row of (N, N) values, weighted by exp(-d² / σ²) between the (N, 2) centres."""
    return _mean_nearby(values, np.ascontiguousarray(centres.T, np.float32), 1 / float(sigma) ** 2)


def spatial_moments(weights: Floats, position: Floats) -> Floats:
    """Give the (3, M) means of y, x and y² + x² from the picture's middle, by each row of (M, N) weights.

    `position` is (N, 2), in [0, 1].
    """
    axes = np.subtract(position.T, 0.5, dtype=np.float32, order="C")
    return _moments(np.ascontiguousarray(weights, np.float32), axes)


def spatial_variance(weights: Floats, position: Floats) -> Floats:
    """Give the variance of the (N, 2) positions, by each row of (M, N) weights."""
    mean_y, mean_x, mean_square = spatial_moments(weights, position)
    return mean_square - mean_y**2 - mean_x**2


def _row_sums(weights: Floats, values: Floats) -> Floats:
    return _mass_and_total(np.ascontiguousarray(weights, np.float32), np.ascontiguousarray(values, np.float32))


@kernel
def _mass_and_total(weights: Floats, values: Floats) -> Floats:
    """Give each row's sum and its dot product with its row of `values`, or with the only one, as (2, M)."""
    sums = np.empty((2, len(weights)), np.float32)
    for i in range(len(weights)):
        row = values[i % len(values)]
        mass = total = np.float32(0)
        for j in range(weights.shape[1]):
            mass += weights[i, j]
            total += weights[i, j] * row[j]
        sums[0, i], sums[1, i] = mass, total
    return sums


@kernel
def _moments(weights: Floats, axes: Floats) -> Floats:
    means = np.empty((3, len(weights)), np.float32)
    for i in range(len(weights)):
        mass = sum_y = sum_x = sum_square = np.float32(0)
        for j in range(weights.shape[1]):
            weight, y, x = weights[i, j], axes[0, j], axes[1, j]
            mass += weight
            sum_y += weight * y
            sum_x += weight * x
            sum_square += weight * (y * y + x * x)
        means[0, i], means[1, i], means[2, i] = sum_y / mass, sum_x / mass, sum_square / mass
    return means


@kernel
def _squared_distances(firsts: Floats, axes: Floats) -> Floats:
    dimensions, count = axes.shape
    squared = np.zeros((len(firsts), count), np.float32)
    for i in range(len(firsts)):
        for axis in range(dimensions):
            own = firsts[i, axis]
            for j in range(count):
                squared[i, j] += (own - axes[axis, j]) ** 2
    return squared


@kernel
def _mean_nearby(values: Floats, axes: Floats, rate: float) -> Floats:
    means, halvings_per_unit = np.empty(len(values), np.float32), np.float32(rate / np.log(2))
    for i in range(len(values)):
        mass = total = np.float32(0)
        for j in range(len(values)):
            apart = (axes[0, i] - axes[0, j]) ** 2 + (axes[1, i] - axes[1, j]) ** 2
            weight = _half_to_the(apart * halvings_per_unit)
            mass += weight
            total += weight * values[i, j]
        means[i] = total / mass
    return means


@kernel
def _decay(distance: Floats, rate: float) -> Floats:
    result, halvings_per_unit = np.empty(distance.size, np.float32), np.float32(rate / np.log(2))
    for i in range(distance.size):
        result[i] = _half_to_the(distance[i] * halvings_per_unit)
    return result


@kernel
def _half_to_the(power: np.float32) -> np.float32:
    """Build a power of two from its bits, and multiply it by a Taylor series of the rest.

    Unlike exp, it vectorises. Without AVX-512, `w2ms` and `dsp` take 2% longer with OpenCV's exp in its place.
    """
    halvings = min(power, np.float32(_MOST_HALVINGS))
    whole = np.rint(halvings)
    rest = (whole - halvings) * np.float32(np.log(2))
    series = np.float32(1)
    for term in range(6, 0, -1):
        series = np.float32(1) + series * rest * np.float32(1 / term)
    return series * np.int32((127 - np.int32(whole)) << 23).view(np.float32)

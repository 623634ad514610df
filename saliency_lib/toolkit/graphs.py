"""Weighted graphs over regions: linear systems and shortest paths."""

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bools, Floats, Ints
from saliency_lib.jit import kernel
from saliency_lib.toolkit.regions import Regions

_NOISE_SHARE = 0.5


def with_clique(linked: Bools, members: Bools) -> Bools:
    """Copy `linked`, with all `members` also linked to each other."""
    joined = linked.copy()
    joined[members] |= members
    np.fill_diagonal(joined, False)
    return joined


@kernel
def along(linked: Bools, weights: Floats) -> Floats:
    """Keep the weights of linked pairs: `weights * linked`, several times as fast."""
    kept = np.empty(weights.shape, np.float32)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            kept[i, j] = weights[i, j] * np.float32(linked[i, j])
    return kept


def degrees(weights: Floats) -> Floats:
    """Sum each region's weights. That is never 0, so that a region with no neighbour can be divided by it."""
    return np.einsum("ij->i", weights) + np.float32(1e-12)


def geodesic_distances(start: Floats, distance: Floats, regions: Regions, linked: Bools) -> Floats:
    """Find the (N, S) shortest paths along `linked` regions from S sources (Wei et al. 2012).

    `start` is the (N, S) cost of entering each region straight from each source. Each step is shortened
    by half the typical distance to a region's most similar neighbour, so that noise does not add up.
    """
    noise = np.where(regions.adjacent, distance, distance.max()).min(axis=1).mean()
    target, source = np.divmod(np.flatnonzero(linked), regions.count)
    steps = np.maximum(distance[target, source] - _NOISE_SHARE * noise, 0)
    useful = steps < start.max()
    return _relax(start.astype(np.float32), source[useful], target[useful], steps[useful])


class GraphSystem:
    """The matrix diag(`diagonal`) - `weights`, factorised. It must be symmetric and diagonally dominant.

    Regions are numbered by rows of the picture, so the matrix is a narrow band apart from the `hubs`,
    which may be linked across the picture. Taken last, they leave the factor as sparse as the band. That
    is several times faster than LAPACK, and no thread count changes the result.
    """

    def __init__(self, diagonal: Floats, weights: Floats, hubs: Bools) -> None:
        self._order = np.argsort(hubs, kind="stable")
        weights = np.ascontiguousarray(weights, np.float32)
        self._factor = _factorise(diagonal.astype(np.float64), weights, self._order, int((~hubs).sum()))

    def solve(self, right_side: Floats) -> Floats:
        return self._in_given_order(_solve(self._factor, right_side[self._order].astype(np.float64)))

    def inverse_diagonal(self) -> Floats:
        return self._in_given_order(_inverse_diagonal(self._factor))

    def _in_given_order(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        restored[self._order] = values
        return restored


@kernel
def _factorise(diagonal: Floats, weights: Floats, order: Ints, first_hub: int) -> Floats:
    """Find the upper triangle U with matrix = Uᵀ diag(U)⁻¹ U, by Gaussian elimination."""
    count = len(order)
    upper = np.zeros((count, count))
    for i in range(count):
        for j in range(i + 1, count):
            upper[i, at(j)] = -weights[at(order[i]), at(order[at(j)])]
        upper[i, i] = diagonal[order[i]]
    end = 0  # of the band
    for k in range(count):
        pivot = upper[k]
        for j in range(max(end, k), first_hub):
            end = j + 1 if pivot[at(j)] != 0 else end
        for i in range(k + 1, count):
            if pivot[i] != 0:
                row, factor = upper[i], pivot[i] / pivot[k]
                for j in range(at(i), at(end)):
                    row[j] -= factor * pivot[j]
                for j in range(at(max(i, first_hub)), at(count)):
                    row[j] -= factor * pivot[j]
    return upper


@kernel
def _solve(upper: Floats, values: Floats) -> Floats:
    count = len(values)
    for k in range(count):
        factor = values[k] / upper[k, k]
        for j in range(at(k + 1), at(count)):
            values[j] -= factor * upper[k, j]
    for k in range(count - 1, -1, -1):
        known = 0.0
        for j in range(at(k + 1), at(count)):
            known += upper[k, j] * values[j]
        values[k] = (values[k] - known) / upper[k, k]
    return values


@kernel
def _inverse_diagonal(upper: Floats) -> Floats:
    """Find the inverse's diagonal by Takahashi's recurrence, which fills it from the last row up."""
    count = len(upper)
    inverse = np.zeros((count, count))
    diagonal = np.empty(count)
    for k in range(count - 1, -1, -1):
        own = 1.0
        for i in range(k + 1, count):
            if upper[k, i] != 0:
                total = 0.0
                for j in range(at(k + 1), at(count)):
                    total += upper[k, j] * inverse[i, j]
                inverse[k, i] = inverse[i, k] = -total / upper[k, k]
                own -= upper[k, i] * inverse[k, i]
        diagonal[k] = inverse[k, k] = own / upper[k, k]
    return diagonal


@kernel
def _relax(lengths: Floats, source: Ints, target: Ints, steps: Floats) -> Floats:
    """Run Bellman-Ford for all sources at once. Sweeping down and up the picture settles it in a few rounds."""
    count, sources = lengths.shape
    edges = source.size
    through = np.empty(sources, np.float32)
    changed_in = np.zeros(count, np.int64)
    sweep, busy = 0, True
    while busy:
        sweep, busy = sweep + 1, False
        for n in range(edges):
            edge = n if sweep % 2 else edges - 1 - n
            i, j, step = at(source[edge]), at(target[edge]), steps[edge]
            if changed_in[i] >= sweep - 1:
                shorter = np.float32(0)
                for s in range(sources):
                    through[s] = min(lengths[i, s] + step, lengths[j, s])
                    shorter += np.float32(1 if through[s] < lengths[j, s] else 0)
                if shorter:
                    for s in range(sources):
                        lengths[j, s] = through[s]
                    changed_in[j], busy = sweep, True
    return lengths

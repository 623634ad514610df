"""A segmentation with its geometry, and the moves between pixels and regions."""

from functools import cached_property

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bools, Floats, Ints, resize
from saliency_lib.jit import kernel
from saliency_lib.toolkit.pairs import squared_distances


class Regions:
    """The N regions of an (H, W) int32 label image.

    Attributes:
        size: (N,) pixels in each region.
        position: (N, 2) centroids as (y, x), each a share of the picture's height or width.
        adjacent: (N, N) whether two different regions touch.
        sides: (4, N) whether a region touches the top, bottom, left and right side.
    """

    def __init__(self, labels: Ints) -> None:
        self.labels = labels
        self.count = int(labels.max()) + 1
        self.size, self.position, self.adjacent, self.sides = _geometry(labels, self.count)

    @cached_property
    def centre(self) -> Floats:
        """The (N, 2) centroids in pixels."""
        return self.position * np.array(self.labels.shape, np.float32)

    @cached_property
    def squared_apart(self) -> Floats:
        """The (N, N) squared distances between positions."""
        return squared_distances(self.position)

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """Each pair of touching regions, in both directions."""
        pairs = np.flatnonzero(self.adjacent)
        first = pairs // self.count
        return first, pairs - first * self.count

    @cached_property
    def border(self) -> Bools:
        """The (N,) flags of the regions that touch any side."""
        return np.asarray(self.sides.any(axis=0))

    @cached_property
    def within_two_steps(self) -> Bools:
        """The (N, N) flags of different regions that touch or share a neighbour."""
        return _within_two_steps(self.count, *self.edges)

    def mean(self, planes: Floats) -> Floats:
        """Average (C, H, W) float32 planes over each region, as (N, C)."""
        return (_sums(self.labels, self.count, planes) / self.size[:, None]).astype(np.float32)

    def pool(self, saliency: Floats) -> Floats:
        """Average a float32 map of any size over each region."""
        return self.mean(resize(saliency, self.labels.shape)[None])[:, 0]

    def paint(self, values: Floats) -> Floats:
        """Paint an (H, W) float32 picture with each region in its value."""
        return _paint(self.labels, np.ascontiguousarray(values, np.float32))


@kernel
def _geometry(labels: Ints, count: int) -> tuple[Floats, Floats, Bools, Bools]:
    """Measure the attributes of `Regions`."""
    height, width = labels.shape
    sums = np.zeros((count, 3), np.int64)  # of 1, y and 2x
    adjacent = np.zeros((count, count), np.bool_)
    start = np.empty(width + 1, np.int64)
    for y in range(height):
        runs, previous = 0, -1
        for x in range(width):
            start[at(runs)] = x
            runs += labels[y, x] != previous
            previous = labels[y, x]
        start[runs] = width
        above, below = at(max(y - 1, 0)), at(min(y + 1, height - 1))
        for run in range(runs):
            first, length = start[run], start[run + 1] - start[run]
            own = at(labels[y, at(first)])
            sums[own, 0] += length
            sums[own, 1] += length * y
            sums[own, 2] += length * (2 * first + length - 1)
            # Two regions that touch always do so where a run of one of them starts.
            for other in (
                labels[above, at(first)],
                labels[below, at(first)],
                labels[y, at(max(first - 1, 0))],
            ):
                adjacent[own, at(other)] = adjacent[at(other), own] = True

    size, position = np.empty(count, np.float32), np.empty((count, 2), np.float32)
    for region in range(count):
        size[region] = pixels = sums[region, 0]
        position[region, 0] = (sums[region, 1] / pixels + 0.5) / height
        position[region, 1] = (sums[region, 2] / (2 * pixels) + 0.5) / width
        adjacent[region, region] = False
    sides = np.zeros((4, count), np.bool_)
    for x in range(width):
        sides[0, labels[0, x]] = sides[1, labels[-1, x]] = True
    for y in range(height):
        sides[2, labels[y, 0]] = sides[3, labels[y, -1]] = True
    return size, position, adjacent, sides


@kernel
def _within_two_steps(count: int, source: Ints, target: Ints) -> Bools:
    """Link any two neighbours of one region. The edges are sorted by source."""
    near, first = np.zeros((count, count), np.bool_), 0
    for edge in range(source.size):
        first = first if source[edge] == source[first] else edge
        i = at(target[edge])
        near[i, at(source[edge])] = True
        for j in target[first:edge]:
            near[i, at(j)] = near[at(j), i] = True
    return near


@kernel
def _sums(labels: Ints, count: int, planes: Floats) -> Floats:
    height, width = labels.shape
    sums = np.zeros((count, len(planes)))
    for y in range(height):
        for x in range(width):
            for channel in range(len(planes)):
                sums[at(labels[y, x]), channel] += planes[channel, y, x]
    return sums


@kernel
def _paint(labels: Ints, values: Floats) -> Floats:
    picture = np.empty(labels.shape, np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            picture[y, x] = values[at(labels[y, x])]
    return picture

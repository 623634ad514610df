"""Two ways to cut a picture into connected regions: SLIC and Felzenszwalb's graph method.

Both return (H, W) int32 labels numbered from 0. Kernels index with unsigned integers (`at`), which
spares Numba's test for negative indices and lets the loops vectorise.
"""

import cv2
import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bytes, Floats, Ints
from saliency_lib.jit import kernel

_WEIGHT_LEVELS = 4096


def slic(lab: Floats, area: float, compactness: float, quick: bool = False) -> Ints:
    """Find SLIC superpixels of about `area` pixels (Achanta et al. 2012), from (3, H, W) CIELab.

    The centres settle on a sample of the pixels, in four rounds; one more then labels them all. `quick` takes
    a smaller sample and three rounds, which is enough where each pixel is already a mean of four.
    """
    _, height, width = lab.shape
    side = area**0.5
    samples_a_side, rounds = (4, 3) if quick else (5, 4)
    rows, columns = max(1, round(height / side)), max(1, round(width / side))
    step = max(1, int(min(height / rows, width / columns) / samples_a_side + 0.25))
    sample = np.ascontiguousarray(lab[:, step // 2 :: step, step // 2 :: step])
    weight = float(compactness)

    centres = np.zeros((rows, columns, 5), np.float32)
    cell_row, cell_column = (
        np.arange(n, dtype=np.int32) * cells // n for n, cells in zip(sample.shape[1:], centres.shape)
    )
    labels = np.add.outer(cell_row * columns, cell_column)
    for _ in range(rounds):
        _move_centres(centres, sample, labels, weight)
        labels = _nearest_centre(centres, sample, weight)
    _move_centres(centres, sample, labels, weight)
    return _connected(_nearest_centre(centres, lab, weight), height * width // (4 * rows * columns))


@kernel
def _move_centres(centres: Floats, lab: Floats, labels: Ints, compactness: float) -> None:
    """Move each centre (L, a, b, y, x) to the mean of its pixels. A cell's side measures `compactness`."""
    rows, columns, _ = centres.shape
    height, width = labels.shape
    sums = np.zeros((rows * columns, 6), np.float32)
    for y in range(height):
        for x in range(width):
            k = at(labels[y, x])
            sums[k, 0] += lab[0, y, x]
            sums[k, 1] += lab[1, y, x]
            sums[k, 2] += lab[2, y, x]
            sums[k, 3] += np.float32(y)
            sums[k, 4] += np.float32(x)
            sums[k, 5] += np.float32(1)
    for cell in range(rows * columns):
        if sums[cell, 5] > 0:
            centre = centres[cell // columns, cell % columns]
            for feature in range(5):
                centre[feature] = sums[cell, feature] / sums[cell, 5]
            centre[3] = (centre[3] + 0.5) * compactness * rows / height
            centre[4] = (centre[4] + 0.5) * compactness * columns / width


@kernel
def _nearest_centre(centres: Floats, lab: Floats, compactness: float) -> Ints:
    """Label each pixel with the nearest of the centres of the 3 × 3 cells around it."""
    rows, columns, _ = centres.shape
    _, height, width = lab.shape
    cell_width = (width + columns // 2) // columns
    # Centres are spread out to one entry per pixel column, so that the search runs along whole rows.
    padded = width + 2 * cell_width
    column_at = np.empty(padded, np.int32)
    for x in range(padded):
        column_at[x] = min(max((x - cell_width) * columns // width, 0), columns - 1)
    spread = np.empty((rows, 5, padded), np.float32)
    for row in range(rows):
        for x in range(padded):
            for feature in range(5):
                spread[row, feature, x] = centres[row, at(column_at[x]), feature]

    labels = np.empty((height, width), np.int32)
    x_unit = np.float32(compactness * columns / width)
    for y in range(height):
        y_position = np.float32((y + 0.5) * compactness * rows / height)
        own_row = y * rows // height
        near_rows = at(max(own_row - 1, 0)), at(own_row), at(min(own_row + 1, rows - 1))
        for x in range(width):
            x_position = (np.float32(np.int32(x)) + np.float32(0.5)) * x_unit
            nearest, label = np.float32(np.inf), np.int32(0)
            for near in near_rows:
                for side in range(3):
                    i = np.uint64(x + side * cell_width)
                    distance = (
                        (lab[0, y, x] - spread[near, 0, i]) ** 2
                        + (lab[1, y, x] - spread[near, 1, i]) ** 2
                        + (lab[2, y, x] - spread[near, 2, i]) ** 2
                        + (y_position - spread[near, 3, i]) ** 2
                        + (x_position - spread[near, 4, i]) ** 2
                    )
                    candidate = np.int32(np.int32(near * columns) + column_at[i])
                    label = candidate if distance < nearest else label
                    nearest = min(distance, nearest)
            labels[y, x] = label
    return labels


@kernel
def _root(parent: Ints, node: int) -> int:
    """Find a node's root.

    Nearly every node is within two steps of it, so taking those unasked spares a branch.
    """
    root = parent[at(parent[at(node)])]
    while parent[at(root)] != root:
        parent[at(root)] = parent[at(parent[at(root)])]
        root = parent[at(root)]
    parent[at(node)] = root
    return root


@kernel
def _connected(labels: Ints, min_size: int) -> Ints:
    """Give each connected piece its own label; a piece under `min_size` joins an earlier neighbour.

    Works on runs of equal pixels, which are several times fewer than pixels.
    """
    height, width = labels.shape
    flat = labels.reshape(-1)
    run_at = np.empty(flat.size, np.int32)
    start = np.empty(flat.size + 1, np.int32)
    runs = 0
    for y in range(height):
        previous = -1
        for x in range(width):
            i = at(y * width + x)
            start[at(runs)] = i
            runs += flat[i] != previous
            run_at[i], previous = runs - 1, flat[i]
    start[runs] = flat.size

    # Two runs of adjacent rows that touch always do so where one of them starts.
    parent = np.empty(runs, np.int32)
    for run in range(runs):
        parent[run] = run
    for run in range(runs):
        for j in (start[run] - width, start[run] + width):
            if 0 <= j < flat.size and flat[at(j)] == flat[at(start[run])]:
                a, b = _root(parent, run), _root(parent, int(run_at[at(j)]))
                parent[at(max(a, b))] = min(a, b)

    size = np.zeros(runs, np.int32)
    for run in range(runs):
        parent[run] = parent[at(parent[run])]  # parents come first, so this is the root
        size[at(parent[run])] += start[run + 1] - start[run]
    number = np.empty(runs, np.int32)
    count = 0
    for run in range(runs):
        if parent[run] != run:
            number[run] = number[at(parent[run])]
        elif size[run] >= min_size or run == 0:
            number[run] = count
            count += 1
        else:
            number[run] = number[run_at[start[run] - width] if start[run] >= width else run - 1]
    for pixel in range(flat.size):
        flat[pixel] = number[at(run_at[pixel])]
    return labels


def denoised(rgb: Bytes) -> Floats:
    """Smooth a picture slightly, in floats, as `felzenszwalb` wants it."""
    return np.asarray(cv2.GaussianBlur(rgb.astype(np.float32), (3, 3), 0.8), np.float32)


def felzenszwalb(image: Floats, scale: float, min_size: float) -> Ints:
    """Cut a smoothed (H, W, 3) float32 image into graph-based segments (Felzenszwalb and Huttenlocher 2004).

    Pixels join their four neighbours. A larger `scale`, the paper's k, gives larger segments.
    """
    height, width, _ = image.shape
    weights = _edge_weights(image.reshape(-1), width)
    return _merge_edges(_lightest_first(weights), weights, height, width, float(scale), round(min_size))


@kernel
def _edge_weights(colours: Floats, width: int) -> Floats:
    """Weigh the edges: 2i joins pixel i to the one on its right, 2i + 1 to the one below.

    Missing ones weigh -1.
    """
    pixels = colours.size // 3
    weights = np.empty(2 * pixels, np.float32)
    for direction, step in enumerate((1, width)):
        others = colours[3 * step :]
        for i in range(pixels - step):
            squared = np.float32(0)
            for channel in range(3):
                squared += (colours[3 * i + channel] - others[3 * i + channel]) ** 2
            weights[2 * i + direction] = np.sqrt(squared)
    for i in range(width - 1, pixels, width):
        weights[2 * i] = -1
    for i in range(pixels - width, pixels):
        weights[2 * i + 1] = -1
    return weights


@kernel
def _lightest_first(weights: Floats) -> Ints:
    """Order the edges that exist, by a counting sort of their weights in steps of 1/8."""
    level = np.empty(weights.size, np.int32)
    for edge in range(weights.size):
        steps = int(min(weights[edge] * 8, _WEIGHT_LEVELS - 1))
        level[edge] = steps if weights[edge] >= 0 else _WEIGHT_LEVELS
    slot = np.zeros(_WEIGHT_LEVELS + 2, np.int32)
    for edge in range(weights.size):
        slot[at(level[edge] + 1)] += 1
    for i in range(_WEIGHT_LEVELS):
        slot[i + 1] += slot[i]
    existing = slot[_WEIGHT_LEVELS]
    order = np.empty(weights.size, np.int32)
    for edge in range(weights.size):
        order[at(slot[at(level[edge])])] = edge
        slot[at(level[edge])] += 1
    return order[:existing]


@kernel
def _merge_edges(order: Ints, weights: Floats, height: int, width: int, scale: float, min_size: int) -> Ints:
    pixels = height * width
    parent = np.empty(pixels, np.int32)
    size = np.empty(pixels, np.int32)
    tolerance = np.empty(pixels, np.float32)
    for i in range(pixels):
        parent[i], size[i], tolerance[i] = i, 1, scale

    # The first sweep merges by the paper's rule; the second absorbs small segments along the edges left.
    left = order.size
    for absorbing in (False, True):
        edges, left = left, 0
        for i in range(edges):
            edge = order[i]
            a = _root(parent, edge >> 1)
            b = _root(parent, (edge >> 1) + 1 + (edge & 1) * (width - 1))
            if a == b:
                continue
            if size[at(a)] < size[at(b)]:
                a, b = b, a
            small = size[at(b)] < min_size
            if small if absorbing else weights[at(edge)] <= min(tolerance[at(a)], tolerance[at(b)]):
                parent[at(b)] = a
                size[at(a)] += size[at(b)]
                tolerance[at(a)] = weights[at(edge)] + np.float32(scale) / np.float32(size[at(a)])
            else:
                order[at(left)] = edge
                left += small

    labels = np.empty(pixels, np.int32)
    count = 0
    for i in range(pixels):
        if parent[i] == i:
            labels[i] = count
            count += 1
    for i in range(pixels):
        labels[i] = labels[at(_root(parent, i))]
    return labels.reshape(height, width)

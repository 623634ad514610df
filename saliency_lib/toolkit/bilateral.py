"""A fast joint bilateral filter, which also carries a map to a larger size (Kopf et al. 2007)."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bytes, Floats, Ints, resize
from saliency_lib.jit import kernel, read_only

_BAND_PIXELS = 1 << 19


def bilateral(saliency: Floats, guide: Bytes, cell: int, colour_scale: float) -> Floats:
    """Smooth a map, of any size, within the edges of an (H, W, 3) guide, over about `cell` pixels."""
    cells = (-(-guide.shape[0] // cell), -(-guide.shape[1] // cell))
    return upsampled(resize(saliency, cells), resize(guide, cells), guide, colour_scale)


def upsampled(saliency: Floats, small_guide: Bytes, guide: Bytes, colour_scale: float) -> Floats:
    """Join the bands of `upsample` into one map."""
    bands = [band for _, band in upsample(saliency, small_guide, guide, colour_scale)]
    return bands[0] if len(bands) == 1 else np.concatenate(bands)


def upsample(
    saliency: Floats, small_guide: Bytes, guide: Bytes, colour_scale: float, span: int = 0
) -> Iterator[tuple[slice, Floats]]:
    """Enlarge a map to the size of `guide`, in bands of rows, so that a huge one is never held in floats.

    Each pixel averages the 3 × 3 entries of `saliency` around it, weighted by their nearness in place,
    and in colour as `small_guide` gives it. `span` is the width that the entries cover, if not the guide's.
    """
    height, width, _ = guide.shape
    entries = np.array([*small_guide.transpose(2, 0, 1), saliency], np.float32, order="C")
    pixels = read_only(guide.reshape(height, -1))
    falloff = np.float32(colour_scale**2)
    own_row, y_weight = _down(height, saliency.shape[0])
    across = _across(width, saliency.shape[1], span or width)
    scratch = np.empty((3, 4, len(across[0])), np.float32), np.empty((3, width), np.float32)
    step = max(1, _BAND_PIXELS // width)
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        band = np.empty((rows.stop - top, width), np.float32)
        _fill(band, pixels[rows], entries, falloff, own_row[rows], y_weight[rows], *across, *scratch)
        yield rows, band


@lru_cache(64)
def _down(height: int, rows: int) -> tuple[Ints, Floats]:
    """Give each pixel row its row of entries, and (H, 3) weights of it and its neighbours, modulo 3."""
    place = (np.arange(height)[:, None] + 0.5) * rows / height
    own = place.astype(np.int64)
    near = own - 1 + (np.arange(3) - own + 1) % 3
    return own.ravel(), _tent(place - near) * ((near >= 0) & (near < rows))


@lru_cache(64)
def _across(width: int, columns: int, span: int) -> tuple[Ints, Floats]:
    """Give the column of entries for each pixel column and a cell beyond either end, and (3, W) weights."""
    cell_width = (span + columns // 2) // columns
    place = (np.arange(-cell_width, width + cell_width) + 0.5) * columns / span
    column_at = place.clip(0, columns - 1).astype(np.uint32)
    near = np.array([column_at[side * cell_width :][:width] for side in range(3)])
    return column_at, _tent(place[cell_width:][:width] - near)


def _tent(past_entry: Floats) -> Floats:
    """Weigh an entry for a pixel this many entries past its near edge."""
    return np.maximum(1.5 - np.abs(past_entry - 0.5), 0).astype(np.float32)


@kernel
def _fill(
    band: Floats,
    pixels: Bytes,
    entries: Floats,
    falloff: np.float32,
    own_row: Ints,
    y_weight: Floats,
    column_at: Ints,
    x_weight: Floats,
    spread: Floats,
    colour: Floats,
) -> None:
    """Filter one band.

    `spread` is a ring of three rows of entries, with one per pixel column: sums then run along rows.
    A network's first run waits for this kernel alone to compile. So it allocates nothing and calls nothing,
    not even `min`, which together would more than double that time.
    """
    height, width = band.shape
    cell_width, last_row = (column_at.size - width) // 2, entries.shape[1] - 1
    next_row = own_row[0] - 1
    for y in range(height):
        for row in range(next_row, own_row[y] + 2):
            source = at(0 if row < 0 else last_row if row > last_row else row)
            for x in range(column_at.size):
                for channel in range(4):
                    spread[row % 3, channel, x] = entries[channel, source, column_at[x]]
        next_row = own_row[y] + 2
        for x in range(width):
            for channel in range(3):
                colour[channel, x] = pixels[y, 3 * x + channel]
        for x in range(width):
            weights = weighted = np.float32(0)
            for ring in range(3):
                row_weights = row_weighted = np.float32(0)
                for side in range(3):
                    i = np.uint64(x + side * cell_width)
                    apart = falloff
                    for channel in range(3):
                        difference = colour[channel, x] - spread[ring, channel, i]
                        apart += difference * difference
                    weight = x_weight[side, x] / (apart * apart)
                    row_weights += weight
                    row_weighted += weight * spread[ring, 3, i]
                weights += y_weight[y, ring] * row_weights
                weighted += y_weight[y, ring] * row_weighted
            band[y, x] = weighted / weights if weighted < weights else np.float32(1)

"""A fast joint bilateral filter, which also carries a map to a larger size (Kopf et al. 2007)."""

from collections.abc import Iterator

import numpy as np
from numpy import uint32 as at

from saliency_lib.arrays import Bytes, Floats, resize
from saliency_lib.jit import kernel, read_only

_BAND_PIXELS = 1 << 19


def bilateral(saliency: Floats, guide: Bytes, cell: int, colour_scale: float) -> Floats:
    """Smooth a map, of any size, within the edges of an (H, W, 3) guide, over about `cell` pixels."""
    cells = (-(-guide.shape[0] // cell), -(-guide.shape[1] // cell))
    bands = [band for _, band in upsample(resize(saliency, cells), resize(guide, cells), guide, colour_scale)]
    return bands[0] if len(bands) == 1 else np.concatenate(bands)


def upsample(
    saliency: Floats, small_guide: Bytes, guide: Bytes, colour_scale: float
) -> Iterator[tuple[slice, Floats]]:
    """The map at the size of `guide`, in bands of rows, so that a huge one is never held in floats.

    Each pixel averages the 3 × 3 entries of `saliency` around it, weighted by their nearness in place,
    and in colour as `small_guide` gives it.
    """
    height, width, _ = guide.shape
    entries = np.array([*small_guide.transpose(2, 0, 1), saliency], np.float32, order="C")
    pixels = read_only(guide.reshape(height, -1))
    step = max(1, _BAND_PIXELS // width)
    for top in range(0, height, step):
        bottom = min(top + step, height)
        yield slice(top, bottom), _upsample_band(entries, pixels, top, bottom, float(colour_scale))


@kernel
def _upsample_band(entries: Floats, pixels: Bytes, top: int, bottom: int, colour_scale: float) -> Floats:
    _, rows, columns = entries.shape
    height, width = pixels.shape[0], pixels.shape[1] // 3
    # Entries are spread out to one per pixel column, so that the sums run along whole rows.
    cell_width = (width + columns // 2) // columns
    padded = width + 2 * cell_width
    column_at = np.empty(padded, np.int32)
    for x in range(padded):
        column_at[x] = min(max(int((x - cell_width + 0.5) * columns / width), 0), columns - 1)
    x_weight = np.empty((3, width), np.float32)
    for side in range(3):
        for x in range(width):
            x_weight[side, x] = _tent((x + 0.5) * columns / width - column_at[x + side * cell_width])
    spread = np.empty((3, 4, padded), np.float32)  # a ring of three rows of entries
    spread_up_to = max(int((top + 0.5) * rows / height) - 1, 0)

    band = np.zeros((bottom - top, width), np.float32)
    colour, total = np.empty((3, width), np.float32), np.empty(width, np.float32)
    falloff = np.float32(colour_scale**2)
    for y in range(top, bottom):
        source, line = pixels[y], band[y - top]
        for x in range(width):
            colour[0, x], colour[1, x], colour[2, x] = source[3 * x], source[3 * x + 1], source[3 * x + 2]
            total[x] = 0
        place = (y + 0.5) * rows / height
        for row in range(max(int(place) - 1, 0), min(int(place) + 2, rows)):
            entry = spread[row % 3]
            if row == spread_up_to:
                spread_up_to += 1
                for channel in range(4):
                    for x in range(padded):
                        entry[channel, x] = entries[channel, row, at(column_at[x])]
            y_weight = np.float32(_tent(place - row))
            for x in range(width):
                weights, weighted = total[x], line[x]
                for side in range(3):
                    i = np.uint64(x + side * cell_width)
                    apart = falloff
                    for channel in range(3):
                        apart += (colour[channel, x] - entry[channel, i]) ** 2
                    weight = y_weight * x_weight[side, x] / (apart * apart)
                    weights += weight
                    weighted += weight * entry[3, i]
                total[x], line[x] = weights, weighted
        for x in range(width):
            line[x] = min(line[x] / total[x], np.float32(1))
    return band


@kernel
def _tent(past_entry: float) -> float:
    """The weight of an entry for a pixel this many entries past its near edge."""
    return max(1.5 - abs(past_entry - 0.5), 0.0)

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
    return upsampled(resize(saliency, cells), resize(guide, cells), guide, colour_scale)


def upsampled(saliency: Floats, small_guide: Bytes, guide: Bytes, colour_scale: float) -> Floats:
    """All of `upsample` at once."""
    bands = [band for _, band in upsample(saliency, small_guide, guide, colour_scale)]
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
    spread_up_to = int((top + 0.5) * rows / height) - 1

    band = np.empty((bottom - top, width), np.float32)
    colour, y_weight = np.empty((3, width), np.float32), np.empty(3, np.float32)
    falloff = np.float32(colour_scale**2)
    for y in range(top, bottom):
        place = (y + 0.5) * rows / height
        for row in range(int(place) - 1, int(place) + 2):
            y_weight[row % 3] = _tent(place - row) if 0 <= row < rows else 0
            if row >= spread_up_to:
                spread_up_to, nearest = row + 1, at(min(max(row, 0), rows - 1))
                for x in range(padded):
                    for channel in range(4):
                        spread[row % 3, channel, x] = entries[channel, nearest, at(column_at[x])]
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
                        apart += (colour[channel, x] - spread[ring, channel, i]) ** 2
                    weight = x_weight[side, x] / (apart * apart)
                    row_weights += weight
                    row_weighted += weight * spread[ring, 3, i]
                weights += y_weight[ring] * row_weights
                weighted += y_weight[ring] * row_weighted
            band[y - top, x] = min(weighted / weights, np.float32(1))
    return band


@kernel
def _tent(past_entry: float) -> float:
    """The weight of an entry for a pixel this many entries past its near edge."""
    return max(1.5 - abs(past_entry - 0.5), 0.0)

"""Reading existing maps, and bringing them to the size of the picture they belong to."""

from collections.abc import Callable

import numpy as np

from saliency_lib.arrays import Bytes
from saljob.errors import BadImage, explain
from saljob.files.decode import decode_map, read_picture_file
from saljob.files.folder import Folder
from saljob.sources import Address
from saljob.store.segments import SegmentReader

_PROPORTION_TOLERANCE = 0.03


class MapReader:
    """For one thread."""

    def __init__(self, folder: Folder, read: Callable[[Folder, str], bytes] = read_picture_file) -> None:
        self._folder, self._read, self._segments = folder, read, SegmentReader(folder)

    def __getitem__(self, address: Address) -> Bytes:
        if not isinstance(address, str):
            return self._segments.read(*address)
        try:
            return decode_map(self._read(self._folder, address))
        except (BadImage, OSError) as error:
            raise BadImage(f"map {address}: {explain(error)}") from None


def check_proportions(saliency: Bytes, shape: tuple[int, ...], called: str, *, any_square: bool) -> None:
    """Refuse a map that cannot be a resized one of a picture of `shape`.

    Networks give square maps of every picture, so with `any_square` those pass.
    """
    (rows, columns), (height, width) = saliency.shape, shape[:2]

    def fits(a: int, b: int) -> bool:  # allowing for rounding at the smaller size
        return bool(
            abs(np.log(a * width / (b * height))) <= _PROPORTION_TOLERANCE + 1 / min(a, b, height, width)
        )

    if (rows, columns) == (height, width) or (any_square and rows == columns):
        return
    if (columns, rows) == (height, width) or not fits(rows, columns):
        cause = "one of them is rotated" if fits(columns, rows) else "they are of different pictures"
        raise BadImage(
            f"the map is {columns}×{rows} and its {called} {width}×{height}: by their proportions, {cause}"
        )

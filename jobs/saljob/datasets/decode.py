"""From a photo's bytes to the upright sRGB picture that a person sees."""

import io
from contextlib import suppress

from saliency_lib.pictures.picture import Picture, picture_of
from saljob.datasets.raster import opened, read_raster, reduction_of
from saljob.errors import BadImage


def decode(data: bytes, *, reduce: bool | int = False) -> Picture:
    """Decode a photo. With `reduce`, a JPEG is reduced by that factor.

    If it is just True, a large JPEG comes at a half or a quarter, and a profile is applied lazily.
    """
    return picture_of(read_raster(data, reduce=reduce), lazily=reduce is True)


def is_reducible(data: bytes) -> bool:
    with suppress(BadImage), opened(io.BytesIO(data)) as image:
        return reduction_of(image) > 1
    return False

"""From a photo's bytes to the upright sRGB picture that a person sees."""

import io
from contextlib import suppress

from saliency_lib.pictures.picture import Picture, picture_of
from saljob.datasets.detail import Detail
from saljob.datasets.raster import opened, read_raster, reduction_of
from saljob.errors import BadImage


def decode(data: bytes, *, reduce: Detail | int = 1) -> Picture:
    """Decode a photo. A JPEG is reduced by the factor `reduce`, or as far as that detail allows.

    Where less than the whole detail is needed, a profile is applied lazily.
    """
    return picture_of(read_raster(data, reduce=reduce), lazily=reduce in (Detail.FINE, Detail.COARSE))


def is_reducible(data: bytes, detail: Detail) -> bool:
    with suppress(BadImage), opened(io.BytesIO(data)) as image:
        return reduction_of(image, detail) > 1
    return False

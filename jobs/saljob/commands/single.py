"""One picture's map, for a notebook."""

from typing import Any

import saliency_lib
from saliency_lib.arrays import Floats
from saljob.datasets.addresses import Url
from saljob.datasets.files import PhotoFiles
from saljob.datasets.raster import read_raster
from saljob.errors import BadImage, SaljobError, explain
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.storage.urls import is_web


def saliency(photo: Location | bytes, method: str = "w2ms", **parameters: Any) -> Floats:
    """Give the (H, W) float32 map, by a method of `saliency_lib`, of a file's bytes, or of a path or URL."""
    if method not in saliency_lib.METHODS:
        raise SaljobError(f"unknown method {method!r}; choose from {', '.join(saliency_lib.METHODS)}")
    called: object = "the picture"
    try:
        if isinstance(photo, bytes | bytearray | memoryview):
            data = bytes(photo)
        elif isinstance(photo, str) and is_web(photo):
            data = PhotoFiles(folder_at(".")).read(called := Url(photo, 0))
        else:
            called = file = folder_at(photo)
            data = PhotoFiles(file.parent).read(file.name)
        raster = read_raster(data)
    except (BadImage, OSError) as error:
        raise SaljobError(f"{called}: {explain(error)}") from None
    return getattr(saliency_lib, method)(raster, **parameters)

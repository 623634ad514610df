"""One file's map, for a notebook."""

from typing import Any

import saliency_lib
from saliency_lib.arrays import Floats
from saljob.datasets.files import PhotoFiles
from saljob.datasets.raster import read_raster
from saljob.errors import BadImage, SaljobError, explain
from saljob.storage.folder import Location
from saljob.storage.location import folder_at


def saliency(photo: Location, method: str = "w2ms", **parameters: Any) -> Floats:
    """The (H, W) float32 map of the picture at this path or URL, by a method of `saliency_lib`."""
    if method not in saliency_lib.METHODS:
        raise SaljobError(f"unknown method {method!r}; choose from {', '.join(saliency_lib.METHODS)}")
    file = folder_at(photo)
    try:
        raster = read_raster(PhotoFiles(file.parent).read(file.name))
    except (BadImage, OSError) as error:
        raise SaljobError(f"{file}: {explain(error)}") from None
    return getattr(saliency_lib, method)(raster, **parameters)

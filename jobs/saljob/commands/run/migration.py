"""Maps from before `DECODING` 2, which ignored colour profiles and lost JPEG data, among other things.

Most of them are right, and may have taken days. So each image is looked at once, and only the others go.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saliency_lib.pictures.colour import to_srgb
from saljob.datasets.dataset import Reader, read_ahead
from saljob.datasets.files import PhotoFiles
from saljob.datasets.raster import read_raster
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, ProgressHook, Task, TimeBox
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.store.index import Rows

_NO_FILES_CONTENT = 1


class OldImage(NamedTuple):
    name: str
    size: int


@dataclass(frozen=True)
class Review(Task[OldImage, list[tuple[int, bool]]]):
    """Gives each file's content hash, and whether it is read as it was."""

    result = list
    photos: Reader[bytes]

    def process(self, items: TimeBox[OldImage], prepared: None) -> list[tuple[int, bool]]:
        found = []
        for image in read_ahead(items, lambda image: [(self.photos, image.name)]):
            try:
                data = self.photos.read(image.name)
            except OSError, BadImage:
                continue
            found.append((digest(data), _is_read_alike(data)))
        return found


def reviewed(
    indexes: dict[str, Rows], names: set[str], home: Folder, cluster: Engine, progress: ProgressHook | None
) -> dict[str, Rows]:
    """Without the wrong maps. One whose image was not found stays, but no file will be taken for its own."""
    images = Items(OldImage, [np.array(sorted(names), object), np.zeros(len(names))])
    found = np.array(cluster.run(Review(PhotoFiles(home)), images, progress), np.uint64).reshape(-1, 2)
    result = {}
    for label, rows in indexes.items():
        rows = rows[~np.isin(rows["content"], found[found[:, 1] == 0, 0])]
        unseen = ~np.isin(rows["content"], found[:, 0])
        rows["content"][unseen], rows["stamp"][unseen] = _NO_FILES_CONTENT, 0
        result[label] = rows
    return result


def _is_read_alike(data: bytes) -> bool:
    try:
        raster = read_raster(data, reduce=True)
    except BadImage:
        return False
    channels = 3 if raster.palette is not None else np.atleast_3d(raster.pixels).shape[2]
    is_plain = raster.pixels.dtype == np.uint8 and not to_srgb(raster.profile, channels)
    return is_plain and (raster.orientation is not None or b"tiff:Orientation" not in data)

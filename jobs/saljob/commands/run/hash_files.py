"""Hashes unknown files, which may be known images under new names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Dataset, Reader, read_ahead
from saljob.engine.cluster import Engine
from saljob.engine.task import FEW, Items, ProgressHook, Task, TimeBox, if_many
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.store.reconcile import Survey

type Contents = list[NDArray[np.uint64]]  # of (N, 2): images' numbers, and the hashes of their content

_FILES_PER_SPARE_MAP = 10  # hashing a file costs less than a tenth of making its map


class UnknownFile(NamedTuple):
    number: int
    address: Address
    size: int


@dataclass(frozen=True)
class HashFiles(Task[UnknownFile, Contents]):
    result = list
    photos: Reader[bytes]

    def process(self, items: TimeBox[UnknownFile], prepared: None) -> Contents:
        seen = []
        for file in read_ahead(items, lambda file: [(self.photos, file.address)]):
            with suppress(OSError, BadImage):  # making its map will give the reason
                seen.append((file.number, digest(self.photos.read(file.address))))
        return [np.array(seen, np.uint64).reshape(-1, 2)]


def with_unknown_files(
    survey: Survey, images: Dataset[bytes], maps: int, cluster: Engine, progress: ProgressHook | None
) -> Survey:
    """Learn their content, unless the store has too few maps to go round."""
    order = images.reading_order()
    unknown = order[((survey.contents == 0) & (images.stamps != 0))[order]]
    if not maps or len(unknown) > max(FEW, _FILES_PER_SPARE_MAP * (maps - len(images) + len(unknown))):
        return survey
    files = Items(UnknownFile, [unknown, images.addresses[unknown], images.sizes[unknown]])
    found = cluster.run(
        HashFiles(images.reader), files, if_many(progress, files), lambda: [images.probe("images")]
    )
    return with_contents(survey, found)


def with_contents(survey: Survey, contents: Contents) -> Survey:
    return survey.having_read(*np.concatenate(contents).T) if contents else survey

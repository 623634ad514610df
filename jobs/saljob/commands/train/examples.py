"""Photos and masks, decoded once into a memory map at the networks' size."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, resize
from saliency_lib.learned.feed import SIDE
from saliency_lib.pictures.picture import as_seen
from saljob.datasets.dataset import Dataset
from saljob.datasets.decode import decode
from saljob.datasets.maps import check_proportions
from saljob.datasets.masks import PairedMasks
from saljob.errors import BadImage, explain
from saljob.store.index import keys_of

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 500


def held_out(examples: int) -> int:
    """How many examples, from the first on, are for validation and never trained on."""
    return min(max(1, round(examples * _HELD_OUT_SHARE)), _MOST_HELD_OUT)


def decoded(photos: Dataset[bytes], masks: PairedMasks, failures: dict[str, str]) -> Iterator[Bytes]:
    """An example of each photo with a mask, shuffled by their names' hashes. The bad ones go to `failures`."""
    mask_addresses = masks.addresses()
    for i in np.argsort(keys_of(photos.names)):
        if mask_addresses[i] is not None:
            try:
                picture = decode(photos.reader.read(photos.addresses[i]), reduce=True)
                mask = masks.files.reader.read(mask_addresses[i]) * np.uint8(255)
                check_proportions(picture.shape, mask.shape, ("photo", "mask"))
                yield np.dstack([as_seen(picture).resized((SIDE, SIDE)), resize(mask, (SIDE, SIDE))])
            except (BadImage, OSError) as error:
                failures[photos.names[i]] = explain(error)


def write_whole(path: Path, arrays: Iterable[NDArray[Any]]) -> None:
    """End to end. The file is whole or absent."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.writelines(array.tobytes() for array in arrays)
    partial.replace(path)


def read_examples(path: Path) -> Bytes:
    """(N, SIDE, SIDE, 4): red, green, blue and the mask."""
    return np.memmap(path, np.uint8, "r").reshape(-1, SIDE, SIDE, 4)

"""Photos and their masks, decoded once into examples."""

from collections.abc import Iterator

import numpy as np

from saliency_lib.arrays import Bytes, resize
from saliency_lib.pictures.picture import as_seen
from saljob.datasets.dataset import Dataset
from saljob.datasets.decode import decode
from saljob.datasets.detail import Detail
from saljob.datasets.maps import check_proportions
from saljob.datasets.masks import PairedMasks
from saljob.datasets.turned import lined_up
from saljob.errors import BadImage, explain
from saljob.store.index import keys_of
from saljob.training.examples import EXAMPLE_SIDE


def decoded(photos: Dataset[bytes], masks: PairedMasks, failures: dict[str, str]) -> Iterator[Bytes]:
    """Make an example of each photo with a mask, shuffled by their names' hashes. Bad ones go to `failures`."""
    mask_addresses, shape = masks.addresses(), (EXAMPLE_SIDE, EXAMPLE_SIDE)
    for i in np.argsort(keys_of(photos.names)):
        if mask_addresses[i] is not None:
            try:
                picture = decode(data := photos.reader.read(photos.addresses[i]), reduce=Detail.FINE)
                mask = masks.reader.read(mask_addresses[i]) * np.uint8(255)
                mask = lined_up(mask, data, masks.reader.meaning.drawn_on)
                check_proportions(picture.shape, mask.shape, ("photo", "mask"))
                yield np.dstack([as_seen(picture).resized(shape), resize(mask, shape)])
            except (BadImage, OSError) as error:
                failures[photos.names[i]] = explain(error)

"""Maps and masks that are given in Python, as a data set."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from saliency_lib.arrays import as_array
from saljob.datasets.addresses import Held
from saljob.datasets.dataset import Dataset
from saljob.datasets.files import PhotoFiles
from saljob.errors import SaljobError
from saljob.storage.local import LocalFolder


def dataset_of(arrays: Mapping[Any, Any], called: str) -> Dataset[bytes]:
    """Hold each as the bytes of an .npy file, so that the rules for files are theirs too."""

    def held(name: str, given: Any) -> Held:
        if (values := as_array(given)).dtype.kind not in "buif":
            raise SaljobError(f"expected an array of numbers for {name}, not a {type(given).__name__}")
        np.save(file := io.BytesIO(), values)
        return Held(name, file.getvalue())

    found = sorted(held(str(name), given) for name, given in arrays.items())
    if not found:
        raise SaljobError(f"there are no arrays in {called}")
    return Dataset(
        reader=PhotoFiles(LocalFolder(called)),
        names=np.array([each.name for each in found], object),
        addresses=np.fromiter(found, object, len(found)),
        sizes=np.array([len(each.data) for each in found]),
        stamps=np.zeros(len(found), np.uint64),
        rows=np.arange(len(found)),
    )

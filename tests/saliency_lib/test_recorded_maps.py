"""A method's maps change only together with its version, since stores reuse maps by it.

After raising a version, `python -m tests.saliency_lib.test_recorded_maps` records that version's maps.
"""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

import saliency_lib
from saliency_lib.arrays import resize, to_bytes

FOLDER = Path(__file__).parents[1] / "recorded/maps"
# One picture is analysed as it is, and the other reduced and enlarged again.
PHOTOS = (data.chelsea(), data.coffee())


def maps_of(name):
    method = getattr(saliency_lib, name)
    maps = [method(rgb, *[rgb[..., 0]] * len(saliency_lib.METHODS[name].inputs)) for rgb in PHOTOS]
    return np.hstack([to_bytes(resize(saliency, (50, 75))) for saliency in maps])


def file_of(name):
    return FOLDER / f"{name}-{saliency_lib.METHODS[name].version}.png"


@pytest.mark.parametrize("name", saliency_lib.METHODS)
def test_maps_are_those_of_their_version(name):
    drift = np.abs(maps_of(name).astype(int) - np.asarray(Image.open(file_of(name))))
    # Processor types round differently, which can move a few pixels to another region.
    assert drift.mean() < 0.25, f"the maps of {name} have changed: raise its version in the catalogue"


if __name__ == "__main__":
    for name in saliency_lib.METHODS:
        if not file_of(name).exists():
            Image.fromarray(maps_of(name)).save(file_of(name), optimize=True)

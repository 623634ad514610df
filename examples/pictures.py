"""Draws the pictures of the README and the guides, from photos that scikit-image ships.

python examples/pictures.py docs/images
"""

import json
import sys
import tempfile
from pathlib import Path

import demo_data
import numpy as np
from PIL import Image
from pycocotools import mask as rle
from skimage import data
from skimage.segmentation import mark_boundaries
from stages import draw

import saliency_lib
import saljob
from saliency_lib.arrays import Bytes

_BLUE = 0, 114, 178
_TILE = 250  # pixels a side
_PHOTOS = ("astronaut", "coffee", "rocket")


def on_blue(rgba: Bytes) -> Image.Image:
    ground = Image.new("RGBA", rgba.shape[1::-1], _BLUE)
    return Image.alpha_composite(ground, Image.fromarray(rgba)).convert("RGB")


def edges(path: Path) -> None:
    """Put a photo and its cut-out beside a part at 100%, without and with sharpening."""
    rgb = data.stereo_motorcycle()[0]
    saliency = saliency_lib.net_large(rgb, sharp=False)
    before, after = (on_blue(saliency_lib.cut_out(rgb, saliency, sharp=sharp)) for sharp in (False, True))
    small, part = (_TILE * rgb.shape[1] // rgb.shape[0], _TILE), (420, 40, 420 + _TILE, 40 + _TILE)
    panels = [Image.fromarray(rgb).resize(small), after.resize(small), before.crop(part), after.crop(part)]
    gap = np.full((_TILE, 6, 3), 255, np.uint8)
    Image.fromarray(np.hstack([each for panel in panels for each in (np.asarray(panel), gap)][:-1])).save(
        path, quality=90
    )


def guides(folder: Path, scratch: Path) -> None:
    demo_data.main(scratch)
    store, coffee = scratch / "store", data.coffee()
    maps = {name: getattr(saliency_lib, name)(coffee) for name in ("w2ms", "dsp", "net")}
    draw([{"photo": coffee, **maps}], folder / "bulk.jpg")

    saljob.run(scratch / "images/photos", "net_large", store)
    saljob.export(
        store, scratch / "shop", kind="cutout", background="#e8eef4", aspect="4:3", fill=0.85, size=400
    )
    saljob.export(store, scratch / "crops", kind="crop", aspect="21:9", size=400)
    files = {"photo": "images/photos/{}.jpg", "cut-out on a canvas": "shop/{}.png", "crop": "crops/{}.png"}
    rows = [
        {title: np.asarray(Image.open(scratch / file.format(name))) for title, file in files.items()}
        for name in _PHOTOS[:2]
    ]
    draw(rows, folder / "cutouts.jpg")

    saljob.export(store, scratch / "coco", kind="coco")
    coco, outlined = json.loads((scratch / "coco/annotations.json").read_text()), {}
    for image in (each for each in coco["images"] if Path(each["name"]).stem in _PHOTOS):
        objects = [each["segmentation"] for each in coco["annotations"] if each["image_id"] == image["id"]]
        photo = np.asarray(Image.open(scratch / "coco/images" / image["file_name"]))
        outlined[image["file_name"]] = mark_boundaries(photo, rle.decode(rle.merge(objects)), mode="thick")
    draw([outlined], folder / "training-set.jpg")

    methods = ["w2ms", "dsp", "net"]
    saljob.run(
        scratch / "images", methods, scratch / "all", scratch / "masks", ours="net", report=scratch / "paper"
    )
    (folder / "paper.svg").write_bytes((scratch / "paper/f_curves.svg").read_bytes())


if __name__ == "__main__":
    edges(Path(sys.argv[1], "edges.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        guides(Path(sys.argv[1]), Path(scratch))

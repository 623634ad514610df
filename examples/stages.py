"""Calls the methods' stages one by one, and draws the pictures of docs/methods.md.

python examples/stages.py docs/images
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from skimage import data
from skimage.segmentation import mark_boundaries

import saliency_lib
from saliency_lib.methods import dsp, w2ms
from saliency_lib.parameters import Dsp, W2ms
from saliency_lib.toolkit.gaussians import fit_gaussians, wasserstein
from saliency_lib.toolkit.histograms import chi_square
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.photo import Photo, superpixels
from saliency_lib.toolkit.texture import smoothed_gradient

_BLUE = np.array([0, 114, 178], np.uint8)
type Panels = dict[str, np.ndarray]


def w2ms_stages(photo: Photo) -> list[Panels]:
    regions = superpixels(photo, 256, 30, seen=photo.half)
    whole = photo
    photo = photo.half
    distance = wasserstein(fit_gaussians(photo.lab, regions))
    membership = w2ms.soft_clusters(distance, 64)
    cues = [
        unit_range(w2ms.global_saliency(regions, membership)),
        unit_range(w2ms.local_contrast(regions, distance, W2ms().surround)),
    ]
    flowed = [*map(w2ms.saliency_flow(regions, distance, membership, W2ms()), cues)]
    colours = regions.mean(photo.rgb.transpose(2, 0, 1).astype(np.float32, order="C"))
    cluster_colours = membership @ colours / membership.sum(axis=1, keepdims=True)
    return [
        {
            "photo": whole.rgb,
            "superpixels, finest scale": mark_boundaries(photo.rgb, regions.labels, (1, 1, 1), mode="inner"),
            "clusters": cluster_colours[membership.argmax(axis=0)][regions.labels].astype(np.uint8),
            "global saliency": regions.paint(cues[0]),
        },
        {
            "local contrast": regions.paint(cues[1]),
            "local contrast after flow": regions.paint(unit_range(flowed[1])),
            "one scale": regions.paint(unit_range(unit_range(flowed[0]) * unit_range(flowed[1]))),
            "w2ms: three scales, enlarged": saliency_lib.w2ms(whole.rgb),
        },
    ]


def dsp_stages(photo: Photo) -> list[Panels]:
    regions = superpixels(photo, 400, seen=photo.quarter)
    distance = chi_square(photo, regions)
    seeds = dsp.background_seeds(photo, regions, Dsp())
    coarse = dsp.coarse_map(photo, regions, Dsp())
    sinks = dsp.centre_weighted(coarse, regions) == 0
    return [
        {
            "photo": photo.rgb,
            "smoothed gradient of L": smoothed_gradient(photo.sample.lab)[..., 0],
            "distribution prior": regions.paint(
                dsp.distribution_saliency(regions, distance, Dsp().spread_rate)
            ),
            "background seeds, in blue": np.where(seeds[regions.labels, None], _BLUE, photo.quarter.rgb),
        },
        {
            "dgb: the coarse map": regions.paint(coarse),
            "sink points, in black": photo.quarter.rgb * ~sinks[regions.labels, None],
            "propagated": regions.paint(dsp.propagate(coarse, regions, distance, seeds, Dsp())),
            "dsp: two levels, refined": saliency_lib.dsp(photo.rgb),
        },
    ]


def draw(rows: list[Panels], path: Path) -> None:
    figure = Figure((10, (7.5 / len(rows[0]) + 0.25) * len(rows)), layout="constrained")
    for row, panels in zip(figure.subplots(len(rows), len(rows[0]), squeeze=False), rows):
        for axes, (title, pixels) in zip(row, panels.items()):
            axes.imshow(pixels, cmap="gray")
            axes.set_axis_off()
            if panels is rows[0] or title not in rows[0]:
                axes.set_title(title, fontsize=10)
    figure.savefig(path, dpi=110, pil_kwargs={"quality": 88})


def main(folder: Path) -> None:
    coffee = np.asarray(ImageOps.fit(Image.fromarray(data.coffee()), (400, 300)))
    draw(w2ms_stages(Photo(coffee)), folder / "w2ms.jpg")
    draw(dsp_stages(Photo(coffee)), folder / "dsp.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

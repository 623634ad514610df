"""Sharp maps and cut-outs: their boundary accuracy on large photos, and their time against u2netp's."""

from statistics import mean

import numpy as np
from PIL import Image

import saliency_lib
import saljob
from benchmarks.bench import Bench, main
from benchmarks.common import files_in, large_photo, link_many, read, seconds
from benchmarks.networks import forward_pass
from benchmarks.usage import watched
from saliency_lib.metrics import Evaluator

_LEAST_MBA = {"net_large": 0.75, "net": 0.72}
_LEAST_IOU = {
    "net_large": {"DAVIS": 0.87, "Carvana": 0.975, "Mattes": 0.862},
    "net": {"DAVIS": 0.76, "Carvana": 0.967, "Mattes": 0.825},
}
_FEW, _MANY = 6, 30  # photos; the difference of two runs leaves the start-up out


def quality(bench: Bench) -> None:
    """Score the alpha of the cut-outs that the default commands give."""
    for method, floors in _LEAST_IOU.items():
        for name, least_iou in floors.items():
            saljob.run(bench.data / name / "images", method, store := bench.scratch / f"{name}.zarr")
            saljob.export(store, cutouts := bench.scratch / method / name, method=method, kind="cutout")
            evaluator, ious = Evaluator(["mba"]), []
            for path in files_in(bench.data / name / "masks"):
                truth, cutout = read(path, "L") > 128, cutouts / f"{path.stem}.png"
                alpha = (
                    np.asarray(Image.open(cutout).getchannel("A")) if cutout.exists() else truth * np.uint8(0)
                )
                evaluator.update(alpha, truth)
                ious.append(float(((alpha > 128) & truth).sum() / ((alpha > 128) | truth).sum()))
            bench.verdicts.at_least(f"{method} on {name}, mBA", evaluator.compute()["mba"], _LEAST_MBA[method])
            bench.verdicts.at_least(f"{method} on {name}, IoU", mean(ious), least_iou)


def sharp_maps(bench: Bench) -> None:
    peer = forward_pass(bench.files["u2netp"])
    for name in ("DAVIS", "Carvana"):
        photos = [*map(read, files_in(bench.data / name / "images"))]
        saliency_lib.net(photos[0], sharp=True)
        turns = [(seconds(saliency_lib.net, photo, sharp=True), peer()) for photo in photos]
        ours, theirs = 1000 * np.mean(turns, axis=0)
        detail = f"{ours:.0f} against {theirs:.0f} ms"
        bench.verdicts.at_most(
            f"net[sharp=true] on {name} / u2netp's forward pass", ours / theirs, 0.45, detail
        )


def large_cutouts(bench: Bench) -> None:
    photos, peer = files_in(bench.data / "DAVIS/images"), forward_pass(bench.files["u2netp"])
    originals = [
        large_photo(photos[4 * i :], bench.scratch / f"large{i}.jpg", (4000, 3000)) for i in range(_FEW)
    ]
    usages = []
    for count in (_FEW, _MANY):
        folder = link_many(originals, bench.scratch / f"large{count}", count)
        saljob.run(folder, "net", store := bench.scratch / f"{count}.zarr")
        options = "--as", "cutout", "--format", "jpg", "--workers", 1
        usages.append(watched("export", store, bench.scratch / f"out{count}", *options))
    ours, theirs = (usages[1].seconds - usages[0].seconds) / (_MANY - _FEW), mean(peer() for _ in range(8))
    detail = f"{1000 * ours:.0f} against {1000 * theirs:.0f} ms"
    bench.verdicts.at_most("a sharp 12 MP cut-out to JPEG / u2netp's forward pass", ours / theirs, 1.5, detail)
    bench.verdicts.at_most("its worker's memory, GB", max(usages[1].worker_bytes) / 1e9, 1)


if __name__ == "__main__":
    main(
        __doc__,
        "a folder with DAVIS, Carvana and Mattes",
        quality,
        sharp_maps,
        large_cutouts,
        u2netp="u2netp.onnx, with any weights",
    )

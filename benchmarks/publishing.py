"""Cut-outs, crops and the table's confidence, with `net`."""

import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.stats import spearmanr

import saljob
from benchmarks.bench import Bench, main
from benchmarks.common import (
    files_in,
    peer,
    read,
)
from saliency_lib.arrays import Bools
from saliency_lib.crops import best_window
from saliency_lib.cutouts.alpha import alpha_of
from saliency_lib.objects import HALF

_PACKSHOTS, _PACKSHOT_PIXELS = 150, 3_000_000


def iou(one: Bools, other: Bools) -> float:
    return int((one & other).sum()) / max(int((one | other).sum()), 1)


def packshots(bench: Bench) -> None:
    """Score the cut-outs of ASD's objects on plain light grounds, enlarged."""
    random = np.random.default_rng(0)
    truths: dict[str, Bools] = {}
    (bench.scratch / "packshots").mkdir()
    for photo, mask in zip(files_in(bench.data / "ASD/images"), files_in(bench.data / "ASD/masks")):
        if 0.05 <= (truth := read(mask, "L") > 128).mean() <= 0.5 and len(truths) < _PACKSHOTS:
            ground = (random.uniform(215, 250) + random.uniform(-5, 5, 3)).astype(np.uint8)
            pasted = np.where(truth[..., None], read(photo), ground)
            zoom = (_PACKSHOT_PIXELS / truth.size) ** 0.5
            large = cv2.resize(pasted, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
            Image.fromarray(large).save(bench.scratch / f"packshots/{photo.stem}.jpg", quality=92)
            truths[photo.stem] = truth
    saljob.run(bench.scratch / "packshots", "net", store := bench.scratch / "packshots.zarr")
    saljob.export(store, bench.scratch / "cutouts", kind="cutout")
    scores = []
    for name, truth in truths.items():
        alpha = np.asarray(Image.open(bench.scratch / f"cutouts/{name}.png").getchannel("A"))
        scores.append(iou(alpha > HALF, cv2.resize(truth * np.uint8(255), alpha.shape[::-1]) > HALF))
    share = float(np.mean(np.array(scores) >= 0.95))
    detail = f"of {len(scores)}; mean IoU {np.mean(scores):.3f}"
    bench.verdicts.at_least("share of cut-outs with an IoU of 0.95", share, 0.85, detail)


def ecssd(bench: Bench) -> tuple[Path, list[Path], list[Bools]]:
    saljob.run(bench.data / "ECSSD/images", "net", store := bench.scratch / "ecssd.zarr")
    return (
        store,
        files_in(bench.data / "ECSSD/images"),
        [read(path, "L") > 128 for path in files_in(bench.data / "ECSSD/masks")],
    )


def crops(bench: Bench) -> None:
    store, photos, truths = ecssd(bench)
    alphas = [alpha_of(saliency, True) for saliency in saljob.open(store)["net"].values()]
    with peer("smartcrop", "smartcrop") as smartcrop:
        for across, down in ((1, 1), (16, 9)):
            ours, theirs = [], []
            for photo, alpha, truth in zip(photos, alphas, truths):
                kept = truth[best_window(alpha, HALF, across / down)]
                height, width = kept.shape
                summed = cv2.integral(truth.view(np.uint8))
                every = summed[height:, width:] - summed[:-height, width:] - summed[height:, :-width]
                every += summed[:-height, :-width]
                x, y = np.minimum(smartcrop([photo, width, height]), np.array(every.shape[::-1]) - 1)
                ours.append((every.max() - kept.sum()) / truth.sum())
                theirs.append((every.max() - every[y, x]) / truth.sum())
            detail = f"{np.mean(ours):.2%} against {np.mean(theirs):.2%} of the object"
            bench.verdicts.at_most(
                f"{across}:{down}, needless loss / smartcrop's", sum(ours) / sum(theirs), 0.5, detail
            )


def confidence(bench: Bench) -> None:
    store, _, truths = ecssd(bench)
    saljob.table(store, bench.scratch / "facts.csv")
    stated = [
        float(row["confidence"])
        for row in csv.DictReader((bench.scratch / "facts.csv").read_text().splitlines())
    ]
    true = [iou(saliency > HALF, truth) for saliency, truth in zip(saljob.open(store)["net"].values(), truths)]
    bench.verdicts.at_least("rank correlation of confidence with IoU", spearmanr(stated, true).statistic, 0.75)


if __name__ == "__main__":
    main(__doc__, "a folder with ASD and ECSSD", packshots, crops, confidence)

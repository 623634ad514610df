"""The peers' side of the benchmarks. It runs in their environments: a JSON request a line, and an answer."""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
from PIL import Image


def opencv(paths: list[str]) -> float:
    """Time OpenCV's fine-grained saliency on these photos, in seconds."""
    import cv2

    cv2.setNumThreads(1)
    photos = [cv2.imread(path) for path in paths]
    saliency = cv2.saliency.StaticSaliencyFineGrained_create()  # type: ignore[attr-defined]
    saliency.computeSaliency(photos[0])
    started = time.perf_counter()
    for photo in photos:
        saliency.computeSaliency(photo)
    return time.perf_counter() - started


def pysodmetrics(pairs: list[list[str]]) -> dict[str, Any]:
    """Give the scores of these (map, mask) files, and the seconds that they took."""
    import cv2
    import py_sod_metrics as sod

    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")
    metrics = [sod.Fmeasure(), sod.MAE(), sod.Smeasure(), sod.Emeasure(), sod.WeightedFmeasure()]
    arrays = [[np.asarray(Image.open(path).convert("L")) for path in pair] for pair in pairs]
    started = time.perf_counter()
    for saliency, mask in arrays:
        for metric in metrics:
            metric.step(saliency, mask)
    elapsed = time.perf_counter() - started
    results = {name: value for metric in metrics for name, value in metric.get_results().items()}
    precision, recall = results["pr"]["p"], results["pr"]["r"]
    scores = {
        "max_f_pr": (1.3 * precision * recall / np.maximum(0.3 * precision + recall, 1e-300)).max(),
        "mae": results["mae"],
        "s_measure": results["sm"],
        "weighted_f": results["wfm"],
    }
    for ours, theirs in (("f", results["fm"]), ("e", results["em"])):
        scores |= {f"max_{ours}": theirs["curve"].max(), f"mean_{ours}": theirs["curve"].mean()}
        scores[f"adaptive_{ours}"] = theirs["adp"]
    return {"seconds": elapsed, "scores": {name: float(value) for name, value in scores.items()}}


def dear_scores(pairs: list[list[str]]) -> dict[str, Any]:
    """Give each further score of these (map, mask) files by its reference, with the seconds that it took."""
    import cv2
    import py_sod_metrics as sod

    def counted(handler: Any, key: str, summary: Any) -> Any:
        metric = sod.FmeasureV2(
            {"it": handler(with_dynamic=key == "dynamic", with_adaptive=False, with_binary=True)}
        )
        return metric, lambda results: summary(results["it"][key])

    cv2.setNumThreads(1)
    vars(np).setdefault("trapz", np.trapezoid)  # PySODMetrics still uses its old name
    arrays = [[np.asarray(Image.open(path).convert("L")) for path in pair] for pair in pairs]
    theirs = {
        "hce": (sod.HumanCorrectionEffortMeasure(), lambda results: results["hce"]),
        "multiscale_iou": (sod.MSIoU(False, False, with_binary=True), lambda results: results["binary"]),
        "max_dice": counted(sod.DICEHandler, "dynamic", np.max),
        "mean_dice": counted(sod.DICEHandler, "dynamic", np.mean),
        "max_iou": counted(sod.IOUHandler, "dynamic", np.max),
        "mean_iou": counted(sod.IOUHandler, "dynamic", np.mean),
        "ber": counted(sod.BERHandler, "binary", float),
    }
    found = {}
    for name, (metric, summary) in theirs.items():
        started = time.perf_counter()
        for saliency, mask in arrays:
            metric.step(saliency, mask)
        found[name] = float(summary(metric.get_results())), time.perf_counter() - started
    return found


def smartcrop(request: list[Any]) -> list[int]:
    """Give the corner of smartcrop's best window of this width and height, which it may not shrink."""
    from smartcrop import SmartCrop

    path, width, height = request
    best = SmartCrop().crop(Image.open(path).convert("RGB"), width, height, min_scale=1)["top_crop"]
    return [int(best["x"]), int(best["y"])]


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(globals()[sys.argv[1]](json.loads(line))), flush=True)

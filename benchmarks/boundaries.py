"""The further scores against their references, on `net`'s maps of large photos: agreement, and time."""

import numpy as np
from PIL import Image

import saliency_lib
from benchmarks import definitions
from benchmarks.bench import Bench, main
from benchmarks.common import PYSODMETRICS, files_in, peer, read, seconds
from saliency_lib.arrays import Bytes, to_bytes
from saliency_lib.metrics import SCORES, Evaluator


def ours(name: str, pairs: list[tuple[Bytes, Bytes]]) -> float:
    evaluator = Evaluator([name])
    for pair in pairs:
        evaluator.update(*pair)
    return evaluator.compute()[name]


def plainly(name: str, pairs: list[tuple[Bytes, Bytes]]) -> float:
    return float(np.max(np.mean([getattr(definitions, name)(*pair) for pair in pairs], axis=0)))


def scores(bench: Bench) -> None:
    masks = files_in(bench.data / "masks")
    for photo, mask in zip(bench.photos, masks):
        Image.fromarray(to_bytes(saliency_lib.net(read(photo)))).save(bench.scratch / f"{mask.stem}.png")
    paths = [(bench.scratch / f"{mask.stem}.png", mask) for mask in masks]
    pairs = [(read(saliency, "L"), read(mask, "L")) for saliency, mask in paths]
    with peer("dear_scores", *PYSODMETRICS) as pysodmetrics:
        references = pysodmetrics(paths)
    for name in ("mba", "boundary_iou", "sad", "mse"):
        references[name] = plainly(name, pairs), seconds(plainly, name, pairs)
    for name, (value, theirs) in references.items():
        gap = abs(ours(name, pairs) - value) / (value if name == "hce" else 1)
        bench.verdicts.at_most(f"{name}: difference", gap, 0.01 if name == "hce" else 1e-6, f"of {value:.4f}")
        elapsed = seconds(ours, name, pairs)
        detail = f"{1000 * elapsed / len(pairs):.1f} against {1000 * theirs / len(pairs):.0f} ms"
        if SCORES[name].is_named_only:  # the others share one histogram with the usual scores
            bench.verdicts.at_least(f"{name}: rate / its reference's", theirs / elapsed, 3, detail)


if __name__ == "__main__":
    main(__doc__, "a data set of 2 MP photos, with images/ and masks/", scores)

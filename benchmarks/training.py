"""What `saljob train` gains from 200 masks and ten minutes, on a task that `net` gets wrong."""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

import saljob
from benchmarks.bench import Verdicts
from benchmarks.common import seconds
from saliency_lib.arrays import resize

_SHAPE = (240, 320)


def composed_task(folder: Path, count: int, seed: int) -> tuple[Path, Path]:
    """Find the patch of gravel, and not the bright disc that catches the eye, on a window of some photo."""
    random = np.random.default_rng(seed)
    photos = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
    gravel = np.dstack([data.gravel()] * 3)
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for i in range(count):
        top, left = random.integers(0, 120, 2)
        rgb = resize(photos[i % len(photos)][top : top + 180, left : left + 240], _SHAPE).copy()
        disc, patch = np.zeros((2, *_SHAPE), np.uint8)
        cv2.circle(disc, random.integers(70, 170, 2).tolist(), int(random.integers(35, 60)), 255, -1)
        outline = (
            (random.integers(40, 200, 2) * (1.3, 1)).tolist(),
            random.integers(50, 120, 2).tolist(),
            random.uniform(0, 180),
        )
        cv2.ellipse(patch, outline, 255, -1)
        rgb[disc > 0] = random.permutation([250, 30, int(random.integers(256))])
        rgb[patch > 0] = gravel[top:, left:][: _SHAPE[0], : _SHAPE[1]][patch > 0]
        Image.fromarray(rgb).save(folder / f"images/{i:03}.png", compress_level=1)
        Image.fromarray(patch).save(folder / f"masks/{i:03}.png")
    return folder / "images", folder / "masks"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    minutes, verdicts = parser.parse_args().minutes, Verdicts()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "mine.onnx")
        took = seconds(
            saljob.train, *composed_task(Path(scratch, "train"), 200, seed=0), model, minutes=minutes
        )
        images, masks = composed_task(Path(scratch, "test"), 100, seed=1)
        scored = saljob.run(images, ["net", model], Path(scratch, "store"), masks)["methods"]
    before, after = (method["scores"] for method in scored.values())
    verdicts.at_most("minutes taken", took / 60, minutes)
    detail = f"from {before['max_f_pr']:.3f}; mae from {before['mae']:.3f} to {after['mae']:.3f}"
    verdicts.at_least(
        "max_f_pr on 100 new pictures", after["max_f_pr"], max(0.9, before["max_f_pr"] + 0.1), detail
    )
    verdicts.exit()

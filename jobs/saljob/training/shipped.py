"""Makes the files in saliency_lib/learned/weights from DUTS-TR, in WORK. It resumes from what it finds there.

python -m saljob.training.shipped net_large|net|edge IMAGES MASKS WORK

Each network learns from the one before it in that order: from its file in WORK, or else from the package's.
"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from rich.progress import Progress
from safetensors.torch import load_file
from torch import Tensor

from saliency_lib.arrays import Bytes
from saliency_lib.catalogue import WEIGHTS
from saliency_lib.learned.backbone import backbone_weights, from_hub
from saljob.datasets.given import Given
from saljob.datasets.labels import Meaning
from saljob.datasets.masks import images_and_masks
from saljob.storage.local import LocalFolder
from saljob.training.composed.close_ups import close_up
from saljob.training.composed.pool import composed
from saljob.training.composed.scenes import scene
from saljob.training.decoding import decoded
from saljob.training.examples import held_out, read_examples, write_examples
from saljob.training.onnx_file import load_large, load_small
from saljob.training.recipes.edge import Edge
from saljob.training.recipes.net import Net
from saljob.training.recipes.net_large import NetLarge
from saljob.training.recipes.objects import Examples
from saljob.training.recipes.recipe import Recipe
from saljob.training.tensors import DEVICE
from saljob.training.trainer import Trainer

_MOBILENET = "timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"
_SCENE_SEEDS, _CLOSE_UP_SEEDS = range(16_000), range(16_000, 32_000)


def main(name: str, images: str, masks: str, work: Path) -> None:
    torch.manual_seed(0)
    trainer = Trainer(_recipe(name, images, masks, work), work / f"{name}.checkpoint")
    with Progress() as bar:
        task = bar.add_task("Training", total=1)
        trainer.train(float("inf"), lambda done: bar.update(task, completed=done))
    print({score: round(value, 4) for score, value in trainer.validate().items()})
    for file, data in trainer.export().items():
        LocalFolder.at(str(work)).write(file, data)


def _recipe(name: str, images: str, masks: str, work: Path) -> Recipe[Any]:
    def trained(file: str) -> Path:
        return work / file if (work / file).exists() else WEIGHTS / file

    photos, paired = images_and_masks(Given(images, masks=masks), Meaning())
    assert paired
    real = _examples(work / "real", lambda: decoded(photos, paired, failures={}))
    scenes = _examples(work / "scenes", lambda: composed(scene, work / "real", _SCENE_SEEDS))
    examples = Examples(real[held_out(len(real)) :], real[: held_out(len(real))], scenes)
    if name == "edge":
        close_ups = _examples(work / "close-ups", lambda: composed(close_up, work / "real", _CLOSE_UP_SEEDS))
        return Edge(examples, close_ups, load_small(trained("net.onnx")))
    mobilenet = load_file(from_hub(_MOBILENET[0], "model.safetensors", _MOBILENET[1]))
    if name == "net":
        return Net(examples, load_large(trained("net_large.onnx"), backbone_weights()), mobilenet)
    return NetLarge(examples, backbone_weights(), mobilenet)


def _examples(path: Path, make: Callable[[], Iterable[Bytes]]) -> Tensor:
    if not path.exists():
        write_examples(path, make())
    return torch.from_numpy(read_examples(path)).to(DEVICE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["net_large", "net", "edge"])
    for argument, kind in {"images": str, "masks": str, "work": Path}.items():
        parser.add_argument(argument, type=kind)
    main(**vars(parser.parse_args()))

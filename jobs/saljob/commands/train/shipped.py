"""Makes the weights in saliency_lib/learned/weights from DUTS-TR. It resumes from what it finds in WORK.

python -m saljob.commands.train.shipped net|net_large IMAGES MASKS WORK
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from rich.progress import Progress, track
from safetensors.torch import load_file

from saliency_lib.arrays import Bytes, Floats
from saliency_lib.learned.backbone import backbone_weights
from saliency_lib.learned.runtime import open_session
from saljob.commands.train import dinov2
from saljob.commands.train.batches import Batch
from saljob.commands.train.composed import empty_scene, on_plain_ground
from saljob.commands.train.examples import decoded, held_out, read_examples, write_whole
from saljob.commands.train.networks import LargeHead, Small
from saljob.commands.train.onnx_file import to_onnx
from saljob.commands.train.trainer import Recipe, Trainer
from saljob.datasets.labels import Meaning
from saljob.datasets.masks import images_and_masks

_MOBILENET = "timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"
_COMPOSED, _EMPTY_ONE_IN = 900, 4
_PRUNING_SAMPLE = 64
_RECIPES = {
    "net": Recipe(epochs=9, rate=2e-3, backbone_rate=1.5e-4, sides=(160, 192, 224, 256, 256), imitation=2),
    "net_large": Recipe(epochs=5, rate=1.5e-3, backbone_rate=0),
}


def main(name: str, images: str, masks: str, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    examples = _examples(images, masks, work)
    tokens = _tokens(examples, work)
    torch.manual_seed(0)
    network = Small() if name == "net" else LargeHead()
    network.backbone.load_timm(
        load_file(hf_hub_download(_MOBILENET[0], "model.safetensors", revision=_MOBILENET[1]))
    )
    validation = held_out(len(examples) - _COMPOSED)
    network.backbone.prune(Batch.of(examples, None, validation + np.arange(_PRUNING_SAMPLE), "cpu").rgb)
    network.backbone.freeze(4 if name == "net" else 8)
    tokens = tokens[..., -dinov2.WIDTH :] if name == "net" else tokens
    trainer = Trainer(network, _RECIPES[name], examples, validation, work / f"{name}.checkpoint", tokens)
    with Progress() as bar:
        task = bar.add_task("Training", total=1)
        trainer.train(float("inf"), lambda done: bar.update(task, completed=done))
    print({score: round(value, 4) for score, value in trainer.validate().items()})
    (work / f"{name}.onnx").write_bytes(to_onnx(trainer.averaged))


def _examples(images: str, masks: str, work: Path) -> Bytes:
    """The real ones, and then those composed from the part that is trained on."""
    if not (work / "examples.bytes").exists():
        photos, paired = images_and_masks(images, masks, Meaning())
        assert paired
        write_whole(work / "real.bytes", decoded(photos, paired, failures={}))
        real = read_examples(work / "real.bytes")
        write_whole(work / "examples.bytes", itertools.chain(real, _composed(real)))
        (work / "real.bytes").unlink()
    return read_examples(work / "examples.bytes")


def _composed(real: Bytes) -> Iterator[Bytes]:
    random = np.random.default_rng(0)
    for k, i in enumerate(random.choice(np.arange(held_out(len(real)), len(real)), _COMPOSED, replace=False)):
        compose = on_plain_ground if k % _EMPTY_ONE_IN else empty_scene
        yield np.dstack(compose(real[i, ..., :3].copy(), real[i, ..., 3].copy(), random))


def _tokens(examples: Bytes, work: Path) -> Floats:
    """DINOv2's, from the very graph that net_large runs. That graph is written too."""
    weights = backbone_weights()
    for name, eight_bit in {"dinov2-8-bit.onnx": True, "dinov2-float.onnx": False}.items():
        (work / name).write_bytes(dinov2.backbone_graph(weights, eight_bit=eight_bit).SerializeToString())
    if not (work / "tokens.float16").exists():
        session = open_session((work / "dinov2-8-bit.onnx").read_bytes(), weights=weights)
        pictures = (
            each[None, ..., :3].transpose(0, 3, 1, 2) / np.float32(255) for each in track(examples, "Tokens")
        )
        found = (session.run(None, {"image": picture})[0].astype(np.float16) for picture in pictures)
        write_whole(work / "tokens.float16", found)
    return np.memmap(work / "tokens.float16", np.float16, "r", shape=(len(examples), *dinov2.TOKENS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=_RECIPES)
    for argument, kind in {"images": str, "masks": str, "work": Path}.items():
        parser.add_argument(argument, type=kind)
    main(**vars(parser.parse_args()))

"""Trains the networks in saliency_lib/learned/weights on DUTS-TR, and leaves their files in WORK.

A network starts from the package's weights, unless it is trained afresh. It resumes from what is in WORK.
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from rich.progress import Progress, track
from safetensors.torch import load_file
from torch import Tensor

from saliency_lib.catalogue import EDGE_WEIGHTS, METHODS
from saliency_lib.learned.backbone import from_hub
from saljob.datasets.given import Given
from saljob.datasets.labels import Meaning
from saljob.datasets.masks import images_and_masks
from saljob.storage.local import LocalFolder
from saljob.training.composed.close_ups import close_up
from saljob.training.composed.pool import composed
from saljob.training.composed.scenes import scene
from saljob.training.decoding import decoded
from saljob.training.examples import held_out, read_examples, write_examples
from saljob.training.models.mobilenet import MobileNet
from saljob.training.models.saliency import LargeHead, Small
from saljob.training.onnx_file import load_small, with_weights_from
from saljob.training.recipes.edge import Edge, EdgeNetworks
from saljob.training.recipes.net import Net
from saljob.training.recipes.net_large import NetLarge
from saljob.training.recipes.objects import Examples, Tokenised
from saljob.training.recipes.recipe import Recipe
from saljob.training.tensors import planes_of
from saljob.training.tokens import read_tokens, tokens_of
from saljob.training.trainer import Trainer

_MOBILENET = "timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"
_SCENE_SEEDS, _CLOSE_UP_SEEDS = range(16_000, 19_000), range(32_000, 37_000)
_PRUNING_SAMPLE = 64
_AFRESH = 3  # times the steps and the rate; the schedules are for networks that have been trained before


def main(name: str, images: str, masks: str, work: Path, afresh: bool) -> None:
    torch.manual_seed(0)
    recipe = _RECIPES[name](_examples(images, masks, work), work, afresh)
    if afresh:
        usual = recipe.schedule
        recipe.schedule = replace(usual, steps=_AFRESH * usual.steps, rate=_AFRESH * usual.rate, kept=0)
    trainer = Trainer(recipe, work / f"{name}.checkpoint")
    with Progress() as bar:
        task = bar.add_task("Training", total=1)
        trainer.train(float("inf"), lambda done: bar.update(task, completed=done))
    print({score: round(value, 4) for score, value in trainer.validate().items()})
    for file, data in trainer.export().items():
        LocalFolder.at(str(work)).write(file, data)


def _net(examples: Examples, work: Path, afresh: bool) -> Net:
    if not afresh:
        return Net(load_small(METHODS["net"].weights), examples)
    network = Small()
    _pretrain(network.backbone)
    network.backbone.prune(planes_of(examples.real.examples[:_PRUNING_SAMPLE, ..., :3]).cpu())
    return Net(network, examples)


def _net_large(examples: Examples, work: Path, afresh: bool) -> NetLarge:
    head = LargeHead()
    if afresh:
        _pretrain(head.backbone)
    else:
        with_weights_from(METHODS["net_large"].weights, head)
    return NetLarge(head, examples)


def _edge(examples: Examples, work: Path, afresh: bool) -> Edge:
    networks = EdgeNetworks()
    if afresh:
        _pretrain(networks.outline.backbone)
    else:
        for file, network in zip(EDGE_WEIGHTS, networks.children(), strict=True):
            with_weights_from(file, network)
    close_ups = _kept(work / "close-ups", lambda: composed(close_up, work / "real", _CLOSE_UP_SEEDS))
    return Edge(networks, load_small(METHODS["net"].weights), examples, close_ups)


def _pretrain(backbone: MobileNet) -> None:
    backbone.load_timm(load_file(from_hub(_MOBILENET[0], "model.safetensors", _MOBILENET[1])))


def _examples(images: str, masks: str, work: Path) -> Examples:
    def tokenised(name: str, make: Callable[[], Iterable[NDArray[Any]]]) -> Tokenised:
        examples = _kept(work / name, make)
        tokens = track(tokens_of(examples.numpy()), "Finding tokens", total=len(examples))
        return Tokenised(examples, _kept(work / f"{name}.tokens", lambda: tokens, read_tokens))

    photos, paired = images_and_masks(Given(images, masks=masks), Meaning())
    assert paired
    real = tokenised("real", lambda: decoded(photos, paired, failures={}))
    scenes = tokenised("scenes", lambda: composed(scene, work / "real", _SCENE_SEEDS))
    first = held_out(len(real.examples))
    return Examples(real.part(slice(first, None)), real.part(slice(first)), scenes)


def _kept(
    path: Path, make: Callable[[], Iterable[NDArray[Any]]], read: Callable[[Path], NDArray[Any]] = read_examples
) -> Tensor:
    """Map a file of arrays into memory, after making it if it is not there."""
    if not path.exists():
        write_examples(path, make())
    return torch.from_numpy(read(path))


_RECIPES: dict[str, Callable[[Examples, Path, bool], Recipe[Any]]] = {
    "net": _net,
    "net_large": _net_large,
    "edge": _edge,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=_RECIPES)
    for argument, kind in {"images": str, "masks": str, "work": Path}.items():
        parser.add_argument(argument, type=kind)
    parser.add_argument("--afresh", action="store_true", help="start from ImageNet's features alone")
    main(**vars(parser.parse_args()))

"""Each recipe trains for a few steps, and what it exports computes what was trained."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from saliency_lib import METHODS
from saliency_lib.catalogue import EDGE_WEIGHTS
from saliency_lib.learned.runtime import open_session
from saljob.training import shipped
from saljob.training.composed.close_ups import close_up
from saljob.training.composed.sampler import Sampler
from saljob.training.composed.scenes import scene
from saljob.training.examples import EXAMPLE_SIDE, write_examples
from saljob.training.recipes.objects import Examples, Tokenised
from saljob.training.tokens import tokens_of
from saljob.training.trainer import Trainer
from tests import scenes

REAL = np.array([np.dstack(scenes.scene(seed, (EXAMPLE_SIDE,) * 2)) for seed in range(4)])
REAL[..., 3] *= 255
RGB = torch.tensor(REAL[:1, 32:352, 32:352, :3]).permute(0, 3, 1, 2).contiguous() / 255


def composed(compose, seeds):
    return np.array([compose(Sampler(np.random.default_rng(seed), REAL)) for seed in seeds])


@pytest.fixture(autouse=True)
def on_one_thread():
    torch.set_num_threads(1)  # beside other tests, more would only wait for each other


@pytest.fixture(scope="module")
def examples():
    pictures = np.concatenate([REAL, composed(scene, range(2))])
    both = Tokenised(torch.tensor(pictures), torch.tensor(np.concatenate([*tokens_of(pictures)])))
    return Examples(both.part(slice(1, 4)), both.part(slice(1)), both.part(slice(4, None)))


def trained(recipe, tmp_path, steps=3, batch=4):
    recipe.schedule = replace(recipe.schedule, steps=steps, batch=batch)
    trainer = Trainer(recipe, tmp_path / "checkpoint")
    before = [weight.clone() for weight in trainer.averaged.parameters() if weight.requires_grad]
    trainer.train(float("inf"), lambda done: None)
    after = [weight for weight in trainer.averaged.parameters() if weight.requires_grad]
    assert np.mean([not torch.equal(*pair) for pair in zip(before, after)]) > 0.9
    assert 0 < trainer.validate()["mae"] < 1
    for name, data in trainer.export().items():
        (tmp_path / name).write_bytes(data)
    return trainer.averaged


def output_of(file, **inputs):
    return open_session(file.read_bytes()).run(None, {name: x.numpy() for name, x in inputs.items()})[0]


@torch.no_grad()
def map_of(model, *tokens):
    return model.eval()(RGB, *tokens).logits_at(320).sigmoid().numpy()


def test_net_large(examples, tmp_path):
    recipe = shipped._RECIPES["net_large"](examples, tmp_path, False)
    tokens = examples.held_out.tokens.float()
    found = output_of(METHODS["net_large"].weights, image=RGB, tokens=tokens)
    assert np.abs(found - map_of(recipe.model, tokens)).max() < 1e-3
    model = trained(recipe, tmp_path)
    found = output_of(tmp_path / "net_large.onnx", image=RGB, tokens=tokens)
    assert np.abs(found - map_of(model, tokens)).max() < 0.01
    for graph in ("dinov2-8-bit.onnx", "dinov2-float.onnx"):
        assert (tmp_path / graph).read_bytes() == METHODS["net_large"].weights.with_name(graph).read_bytes()


@pytest.mark.parametrize("afresh", [False, True])
def test_net(examples, tmp_path, monkeypatch, afresh):
    monkeypatch.setattr(shipped, "_pretrain", lambda backbone: None)  # which would be a download
    recipe = shipped._RECIPES["net"](examples, tmp_path, afresh)
    if not afresh:
        assert np.abs(output_of(METHODS["net"].weights, image=RGB) - map_of(recipe.model)).max() < 1e-3
    model = trained(recipe, tmp_path)
    assert np.abs(output_of(tmp_path / "net.onnx", image=RGB) - map_of(model)).max() < 0.01


def test_edge(examples, tmp_path):
    def assert_same(files, networks):
        for file, network, side in zip(files, networks.children(), (96, 48), strict=True):
            tile = torch.cat([RGB, RGB[:, :1].flip(3)], 1)[..., 100 : 100 + side, 100 : 100 + side].contiguous()
            assert np.abs(output_of(file, tile=tile) - network(tile).sigmoid().detach().numpy()).max() < 0.02

    write_examples(tmp_path / "close-ups", composed(close_up, range(2)))
    recipe = shipped._RECIPES["edge"](examples, tmp_path, False)
    assert_same(EDGE_WEIGHTS, recipe.model)
    assert_same([tmp_path / file.name for file in EDGE_WEIGHTS], trained(recipe, tmp_path))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compose", [scene, close_up])
def test_composed_examples_vary_with_their_seed_alone(compose):
    made = composed(compose, range(40))
    assert made.shape == (40, EXAMPLE_SIDE, EXAMPLE_SIDE, 4) and made.dtype == np.uint8
    assert np.array_equal(composed(compose, [7])[0], made[7]) and len({each.tobytes() for each in made}) == 40
    assert 0.1 < (made[..., 3] > 127).mean() < 0.6

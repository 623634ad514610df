"""Each recipe trains for a few steps, and what it exports computes what was trained."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from saliency_lib import METHODS
from saliency_lib.learned.backbone import backbone_session, backbone_weights
from saliency_lib.learned.runtime import open_session
from saljob.training.composed.close_ups import close_up
from saljob.training.composed.sampler import Sampler
from saljob.training.composed.scenes import scene
from saljob.training.examples import EXAMPLE_SIDE
from saljob.training.models.mobilenet import MobileNet
from saljob.training.onnx_file import load_large, load_small, saliency_file
from saljob.training.recipes.edge import Edge
from saljob.training.recipes.net import Net
from saljob.training.recipes.net_large import NetLarge
from saljob.training.recipes.objects import Examples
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


@pytest.fixture
def examples():
    return Examples(torch.tensor(REAL[1:]), torch.tensor(REAL[:1]), torch.tensor(composed(scene, range(2))))


@pytest.fixture
def untrained_mobilenet(monkeypatch):
    monkeypatch.setattr(MobileNet, "load_timm", lambda self, weights: None)  # which would be a download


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
def map_of(model):
    return model.eval()(RGB).logits_at(320).sigmoid().numpy()


def test_net_large(examples, tmp_path, untrained_mobilenet):
    model = trained(NetLarge(examples, backbone_weights(), {}), tmp_path)
    loaded = load_large(tmp_path / "net_large.onnx", backbone_weights())
    assert np.abs(map_of(loaded) - map_of(model)).max() < 0.01
    found = output_of(tmp_path / "net_large.onnx", image=RGB, tokens=model.dinov2(RGB).detach())
    assert np.abs(found - map_of(model)).max() < 0.01
    for graph in ("dinov2-8-bit.onnx", "dinov2-float.onnx"):
        assert (tmp_path / graph).read_bytes() == METHODS["net_large"].weights.with_name(graph).read_bytes()


def test_net(examples, tmp_path, untrained_mobilenet):
    teacher = load_large(METHODS["net_large"].weights, backbone_weights())
    model = trained(Net(examples, teacher, {}), tmp_path)
    assert np.abs(output_of(tmp_path / "net.onnx", image=RGB) - map_of(model)).max() < 0.01


def test_edge(examples, tmp_path):
    recipe = Edge(examples, torch.tensor(composed(close_up, range(2))), load_small(METHODS["net"].weights))
    model = trained(recipe, tmp_path, steps=6)
    tile, matting = torch.rand(1, 4, 96, 96), torch.ones(1, 1, 1, 1)
    found = output_of(tmp_path / "edge.onnx", tile=tile, matting=matting)
    assert np.abs(found - model(tile, matting).sigmoid().detach().numpy()).max() < 0.01


def test_the_shipped_files_are_the_networks_that_training_builds(tmp_path):
    small = load_small(METHODS["net"].weights)
    (tmp_path / "again.onnx").write_bytes(saliency_file(small))
    for file in (METHODS["net"].weights, tmp_path / "again.onnx"):
        assert np.abs(output_of(file, image=RGB) - map_of(small)).max() < 1e-3
    large = load_large(METHODS["net_large"].weights, backbone_weights())
    (tokens,) = backbone_session().run(None, {"image": RGB.numpy()})
    assert np.corrcoef(tokens.ravel(), large.dinov2(RGB).detach().numpy().ravel())[0, 1] > 0.95  # in 8 bits
    found = output_of(METHODS["net_large"].weights, image=RGB, tokens=torch.tensor(tokens))
    assert np.abs(found - map_of(large)).mean() < 0.005


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compose", [scene, close_up])
def test_composed_examples_vary_with_their_seed_alone(compose):
    made = composed(compose, range(40))
    assert made.shape == (40, EXAMPLE_SIDE, EXAMPLE_SIDE, 4) and made.dtype == np.uint8
    assert np.array_equal(composed(compose, [7])[0], made[7]) and len({each.tobytes() for each in made}) == 40
    assert 0.1 < (made[..., 3] > 127).mean() < 0.6

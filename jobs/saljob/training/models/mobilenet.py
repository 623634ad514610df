"""MobileNetV3-Large (Howard et al. 2019), up to its last block."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN

type Activation = Callable[[Tensor], Tensor]

# Each block's kernel, inner channels, output channels, squeezed channels and stride, by timm's stages.
_STAGES = (
    ((3, 16, 16, 0, 1),),
    ((3, 64, 24, 0, 2), (3, 72, 24, 0, 1)),
    ((5, 72, 40, 24, 2), (5, 120, 40, 32, 1), (5, 120, 40, 32, 1)),
    ((3, 240, 80, 0, 2), (3, 200, 80, 0, 1), (3, 184, 80, 0, 1), (3, 184, 80, 0, 1)),
    ((3, 480, 112, 120, 1), (3, 672, 112, 168, 1)),
    ((5, 672, 160, 168, 2), (5, 960, 160, 240, 1), (5, 960, 160, 240, 1)),
)
_PRUNED = {480: 400, 672: 544, 960: 736}  # inner channels; it takes a fifteenth off the time of `net`
_LAST_STAGE_AT_STRIDE = {4: 1, 8: 2, 16: 4, 32: 5}
CHANNELS = {stride: _STAGES[stage][-1][2] for stride, stage in _LAST_STAGE_AT_STRIDE.items()}


class Conv(nn.Module):
    """A convolution, batch normalisation until that is folded into it, and an activation."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, then: Activation | None = None
    ) -> None:
        super().__init__()
        groups = inputs if kernel > 1 and inputs == outputs else 1
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm: nn.BatchNorm2d | None = nn.BatchNorm2d(outputs, momentum=0.03)
        self.then = then

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x)) if self.norm else self.conv(x)
        return self.then(x) if self.then else x


def fold_normalisation(network: nn.Module) -> None:
    for layer in list(network.modules()):
        if isinstance(layer, Conv) and layer.norm:
            layer.conv, layer.norm = fuse_conv_bn_eval(layer.conv.eval(), layer.norm.eval()), None


class _Block(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], activation: Activation) -> None:
        super().__init__()
        kernel, inner, outputs, squeezed, stride = shape
        self.expand = Conv(inputs, inner, then=activation) if inner != inputs else None
        self.spatial = Conv(inner, inner, kernel, stride, activation)
        self.gate = None
        if squeezed:
            squeeze, excite = nn.Conv2d(inner, squeezed, 1), nn.Conv2d(squeezed, inner, 1)
            self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), squeeze, nn.ReLU(), excite, nn.Hardsigmoid())
        self.project = Conv(inner, outputs)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        inner = self.spatial(self.expand(x) if self.expand else x)
        change = self.project(inner * self.gate(inner) if self.gate else inner)
        return x + change if self.is_residual else change

    def keep(self, channels: Tensor) -> None:
        """Keep these inner channels, and drop the others."""
        inner = self.spatial.conv.out_channels
        for layer in self.modules():
            for name, values in [*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)]:
                if inner in values.shape:
                    kept = values.index_select(values.shape.index(inner), channels)
                    setattr(layer, name, nn.Parameter(kept) if isinstance(values, nn.Parameter) else kept)
        self.spatial.conv.groups = len(channels)


class MobileNet(nn.Module):
    """Maps RGB in [0, 1] to features by their stride, from 4 to `deepest`."""

    def __init__(self, deepest: int = 32) -> None:
        super().__init__()
        self.stem, self.stages, inputs = Conv(3, 16, 3, 2, F.hardswish), nn.ModuleList(), 16
        for number, shapes in enumerate(_STAGES[: _LAST_STAGE_AT_STRIDE[deepest] + 1]):
            blocks = nn.Sequential()
            for shape in shapes:
                blocks.append(_Block(inputs, shape, F.relu if number < 3 else F.hardswish))
                inputs = shape[2]
            self.stages.append(blocks)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1))

    def forward(self, rgb: Tensor) -> dict[int, Tensor]:
        features = [self.stem((rgb - self.mean) / self.deviation)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return {
            stride: features[at + 1] for stride, at in _LAST_STAGE_AT_STRIDE.items() if at < len(self.stages)
        }

    def load_timm(self, weights: Mapping[str, Tensor]) -> None:
        """Take the weights of timm's `mobilenetv3_large_100`."""

        def load(layer: nn.Module | None, name: str) -> None:
            assert layer
            layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})

        load(self.stem.conv, "conv_stem")
        load(self.stem.norm, "bn1")
        for path, block in self.stages.named_modules(prefix="blocks"):
            if isinstance(block, _Block):
                layers = {
                    "pw": block.expand,
                    "dw": block.spatial,
                    "pwl" if block.expand else "pw": block.project,
                }
                in_order = [layer for layer in (block.expand, block.spatial, block.project) if layer]
                for name, layer in layers.items():
                    assert layer
                    load(layer.conv, f"{path}.conv_{name}")
                    load(layer.norm, f"{path}.bn{in_order.index(layer) + 1}")
                if block.gate:
                    load(block.gate[1], f"{path}.se.conv_reduce")
                    load(block.gate[3], f"{path}.se.conv_expand")

    @torch.no_grad()
    def prune(self, rgb: Tensor) -> None:
        """In the widest blocks, keep the channels that add most to the block's result on these pictures."""
        worth: dict[nn.Module, Tensor] = {}

        def weigh(project: Any, inputs: tuple[Tensor, ...]) -> None:
            gain = project.norm.weight / project.norm.running_var.sqrt()
            worth[project] = inputs[0].std((0, 2, 3)) * (project.conv.weight.flatten(1).T * gain).norm(dim=1)

        blocks = [block for block in self.modules() if isinstance(block, _Block)]
        hooks = [block.project.register_forward_pre_hook(weigh) for block in blocks]
        self.eval()(rgb)
        self.train()
        for block, hook in zip(blocks, hooks):
            hook.remove()
            if count := _PRUNED.get(len(worth[block.project])):
                block.keep(worth[block.project].topk(count).indices.sort().values)

    def freeze(self, stride: int) -> None:
        """Fix the layers up to that stride, which hold plain edges and take much of a step's time."""
        for part in (self.stem, *self.stages[: _LAST_STAGE_AT_STRIDE[stride] + 1]):
            fold_normalisation(part)
            part.requires_grad_(False)

"""`net`, and the head of `net_large`. Each finds the object on a coarse grid, and then its edges."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saljob.commands.train import dinov2
from saljob.commands.train.mobilenet import CHANNELS, Conv, MobileNet

_WIDTHS = {32: 128, 16: 96, 8: 48, 4: 24}  # by stride
_HEADS = 4


class Prediction(NamedTuple):
    logits: Tensor  # at stride 2
    coarse_logits: Tensor  # at stride 16, for the loss alone
    features: Tensor  # at stride 16, which learn to imitate DINOv2's


class Small(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.narrow = Conv(CHANNELS[32], _WIDTHS[32])
        self.place = Conv(_WIDTHS[32], _WIDTHS[32], 3)
        self.context = nn.Sequential(_Attention(_WIDTHS[32]), _Attention(_WIDTHS[32]))
        self.descend = _Descent(16, kernel=5)
        self.edges = _Edges()

    def forward(self, rgb: Tensor) -> Prediction:
        features = self.backbone(rgb)
        grid = self.narrow(features[32])
        grid = grid + self.place(grid)
        grid = self.context(grid.flatten(2).mT).mT.reshape(grid.shape)
        return self.edges(self.descend(grid, features[16]), features)


class LargeHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = _WIDTHS[16]
        self.backbone = MobileNet(deepest=8)
        self.narrow = nn.Linear(dinov2.TOKENS[1], width)
        self.context = nn.Sequential(_Attention(width), _Attention(width))
        self.mix = _separable(width, 3)
        self.edges = _Edges()

    def forward(self, rgb: Tensor, tokens: Tensor) -> Prediction:
        patches = self.context(self.narrow(tokens))[:, 1:]
        grid = patches.mT.unflatten(2, (dinov2.GRID, dinov2.GRID))
        return self.edges(grid + self.mix(grid), self.backbone(rgb))


class _Attention(nn.Module):
    """A transformer layer, by which each place sees the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        asked = self.ask(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        heard = F.scaled_dot_product_attention(asked[0], asked[1], asked[2])
        tokens = tokens + self.answer(heard.transpose(1, 2).flatten(2))
        return tokens + self.think(tokens)


class _Descent(nn.Module):
    """One step of the decoder: to twice the resolution, where the backbone's features join."""

    def __init__(self, stride: int, kernel: int = 3) -> None:
        super().__init__()
        width = _WIDTHS[stride]
        self.above = Conv(_WIDTHS[2 * stride], width)
        self.beside = Conv(CHANNELS[stride], width)
        self.first, self.second = _separable(width, kernel), _separable(width, 3)

    def forward(self, above: Tensor, beside: Tensor) -> Tensor:
        joined = self.beside(beside) + F.interpolate(self.above(above), beside.shape[2:], mode="bilinear")
        joined = joined + self.first(F.relu(joined))
        return joined + self.second(joined)


class _Edges(nn.Module):
    """From features at stride 16 to logits at stride 2."""

    def __init__(self) -> None:
        super().__init__()
        self.to_8, self.to_4 = _Descent(8), _Descent(4)
        self.coarse = nn.Conv2d(_WIDTHS[16], 1, 1)
        self.fine = nn.Conv2d(_WIDTHS[4], 4, 1)

    def forward(self, grid: Tensor, features: dict[int, Tensor]) -> Prediction:
        fine = self.fine(self.to_4(self.to_8(grid, features[8]), features[4]))
        return Prediction(F.pixel_shuffle(fine, 2), self.coarse(grid), grid)


def _separable(width: int, kernel: int) -> nn.Module:
    return nn.Sequential(Conv(width, width, kernel), Conv(width, width, then=torch.relu))

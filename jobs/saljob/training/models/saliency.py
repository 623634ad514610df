"""`net` and `net_large`. Each finds the object on a coarse grid, and then its outline."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saljob.training.models import dinov2
from saljob.training.models.mobilenet import CHANNELS, Conv, MobileNet
from saljob.training.models.transformer import TransformerLayer, over_grid

WIDTHS = {32: 128, 16: 96, 8: 48, 4: 24}  # by stride


class Prediction(NamedTuple):
    logits: Tensor  # at stride 2
    coarse_logits: Tensor  # at stride 16, for the loss alone
    features: Tensor  # at stride 16, for distillation

    def logits_at(self, side: int) -> Tensor:
        """Enlarge the logits. That keeps an edge sharp, where probabilities would blur."""
        return F.interpolate(self.logits.float(), (side, side), mode="bilinear")


class Small(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.narrow = Conv(CHANNELS[32], WIDTHS[32])
        self.position = Conv(WIDTHS[32], WIDTHS[32], 3)
        self.context = nn.Sequential(TransformerLayer(WIDTHS[32]), TransformerLayer(WIDTHS[32]))
        self.to_16 = _DecoderStage(16, kernel=5)
        self.decoder = _Decoder()

    def forward(self, rgb: Tensor) -> Prediction:
        features = self.backbone(rgb)
        grid = self.narrow(features[32])
        grid = over_grid(self.context, grid + self.position(grid))
        return self.decoder(self.to_16(grid, features[16]), features)


class LargeHead(nn.Module):
    """The part of `net_large` that is trained. It reads the tokens of DINOv2, which stays as it is."""

    def __init__(self) -> None:
        super().__init__()
        width = WIDTHS[16]
        self.backbone = MobileNet(deepest=8)
        self.narrow = nn.Linear(dinov2.TOKENS[1], width)
        self.context = nn.Sequential(TransformerLayer(width), TransformerLayer(width))
        self.mix = _separable(width, 3)
        self.decoder = _Decoder()

    def forward(self, rgb: Tensor, tokens: Tensor) -> Prediction:
        grid = patch_grid(self.context(self.narrow(tokens)))
        return self.decoder(grid + self.mix(grid), self.backbone(rgb))


class _DecoderStage(nn.Module):
    """Doubles the resolution, and joins the backbone's features of that stride."""

    def __init__(self, stride: int, kernel: int = 3) -> None:
        super().__init__()
        width = WIDTHS[stride]
        self.deep = Conv(WIDTHS[2 * stride], width)
        self.lateral = Conv(CHANNELS[stride], width)
        self.first, self.second = _separable(width, kernel), _separable(width, 3)

    def forward(self, deep: Tensor, lateral: Tensor) -> Tensor:
        joined = self.lateral(lateral) + F.interpolate(self.deep(deep), lateral.shape[2:], mode="bilinear")
        joined = joined + self.first(F.relu(joined))
        return joined + self.second(joined)


class _Decoder(nn.Module):
    """Takes features at stride 16 to logits at stride 2."""

    def __init__(self) -> None:
        super().__init__()
        self.to_8, self.to_4 = _DecoderStage(8), _DecoderStage(4)
        self.coarse = nn.Conv2d(WIDTHS[16], 1, 1)
        self.fine = nn.Conv2d(WIDTHS[4], 4, 1)

    def forward(self, grid: Tensor, features: dict[int, Tensor]) -> Prediction:
        fine = self.fine(self.to_4(self.to_8(grid, features[8]), features[4]))
        return Prediction(F.pixel_shuffle(fine, 2), self.coarse(grid), grid)


def _separable(width: int, kernel: int) -> nn.Module:
    return nn.Sequential(Conv(width, width, kernel), Conv(width, width, then=torch.relu))


def patch_grid(tokens: Tensor) -> Tensor:
    """Drop the class token, and lay the others out as (N, C, GRID, GRID)."""
    return tokens[:, 1:].mT.unflatten(2, (dinov2.GRID, dinov2.GRID))

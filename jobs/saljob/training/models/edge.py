"""The edge networks: small U-Nets that redraw a coarse map along the edges in one tile of the photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saljob.training.models.mobilenet import CHANNELS, Conv, MobileNet
from saljob.training.models.transformer import TransformerLayer, over_grid

_WIDTHS = (16, 32, 64)  # at strides 2, 4 and 8
_LEAST_CONTRAST = 0.04  # so that the noise on a flat tile is not blown up
_PRIOR_LOGIT = 3  # what a sure coarse map counts for, until the network overrules it
_OUTPUT_GAIN = 4  # logits reach further than features do
_CELL = 8  # pixels; the means of the object and of the ground are taken on this grid
_NEARBY = 1.5  # cells
_GROUPS = 8  # of the features that are compared with those means


class OutlineNetwork(nn.Module):
    """Finds where the outline really runs. For that it has MobileNet's features, and sees the whole tile."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, deep = _WIDTHS
        self.to_2 = nn.Sequential(nn.Conv2d(7, fine, 4, 2, 1), nn.ReLU())
        self.to_4 = nn.Sequential(nn.Conv2d(fine, middle, 3, 2, 1), nn.ReLU(), _Residual(middle))
        self.to_8 = nn.Sequential(nn.Conv2d(middle, deep, 3, 2, 1), nn.ReLU())
        self.backbone = MobileNet(deepest=8)
        self.lateral_4, self.lateral_8 = Conv(CHANNELS[4], middle), Conv(CHANNELS[8], deep)
        self.compared = nn.Conv2d(_GROUPS, deep, 1)
        self.context = TransformerLayer(deep, heads=2)
        self.after_context = _Residual(deep)
        self.back_to_4 = _Modulation(deep, middle, depth=2)
        self.back_to_2 = _Modulation(middle, fine, depth=1)
        self.output = _output(4)

    def forward(self, tile: Tensor) -> Tensor:
        """Give the logits of a better map. `tile` is (N, 4, H, W) in [0, 1]: RGB and the coarse map."""
        rgb, coarse, features = tile[:, :3], 2 * tile[:, 3:] - 1, self.backbone(tile[:, :3])
        at_2 = self.to_2(torch.cat([4 * rgb - 2, _local_contrast(rgb), coarse], 1))
        at_4, at_8 = self.to_4(at_2) + self.lateral_4(features[4]), self.lateral_8(features[8])
        at_8 = at_8 + self.compared(_likeness(at_8.float(), coarse, _GROUPS)) + self.to_8(at_4)
        at_8 = self.after_context(over_grid(self.context, at_8))
        change = self.output(self.back_to_2(self.back_to_4(at_8, at_4), at_2)).float()
        return _PRIOR_LOGIT * coarse + F.pixel_shuffle(_OUTPUT_GAIN * change, 2)


class MattingNetwork(nn.Module):
    """Finds the alpha along an outline that is right to within a few pixels."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, deep = _WIDTHS
        self.to_2 = nn.Sequential(nn.Conv2d(8, fine, 4, 2, 1), nn.ReLU(), _Residual(fine))
        self.to_4 = nn.Sequential(nn.Conv2d(fine, middle, 3, 2, 1), nn.ReLU(), _Residual(middle))
        self.to_8 = nn.Sequential(nn.Conv2d(middle, deep, 3, 2, 1), nn.ReLU(), _Residual(deep))
        self.back_to_4 = _Modulation(deep, middle, depth=2)
        self.back_to_2 = _Modulation(middle, fine, depth=1)
        self.output = _output(8)

    def forward(self, tile: Tensor) -> Tensor:
        """Give the logits of alpha. `tile` is as the outline network takes it."""
        rgb, coarse = tile[:, :3], 2 * tile[:, 3:] - 1
        local = _local_contrast(rgb)
        likeness = _likeness(local, coarse, groups=1)
        at_2 = self.to_2(torch.cat([4 * rgb - 2, local, coarse, likeness], 1))
        at_4 = self.to_4(at_2)
        found = _OUTPUT_GAIN * self.output(self.back_to_2(self.back_to_4(self.to_8(at_4), at_4), at_2)).float()
        # As in a guided filter, alpha follows the colours, and so keeps detail that is finer than the stride.
        guides = F.pixel_unshuffle(torch.cat([local, likeness], 1), 2).unflatten(1, (4, 4))
        change = found[:, :4] + (found[:, 4:, None] * (guides - guides.sum(2, keepdim=True) / 4)).sum(1)
        return _PRIOR_LOGIT * coarse + F.pixel_shuffle(change, 2)


def _output(channels: int) -> nn.Module:
    """Make a last layer that starts by changing nothing."""
    layer = nn.Conv2d(_WIDTHS[0], channels, 1)
    nn.init.zeros_(layer.weight)
    return layer


def _local_contrast(rgb: Tensor) -> Tensor:
    centred = rgb - F.adaptive_avg_pool2d(rgb, 1)
    variance = F.adaptive_avg_pool2d(centred * centred, 1).sum(1, keepdim=True) / 3
    return centred / (variance.sqrt() + _LEAST_CONTRAST)


def _likeness(features: Tensor, coarse: Tensor, groups: int) -> Tensor:
    """Compare each place with the sure object and the sure ground nearby, for each group of channels.

    The result runs from -1, where it equals the ground's mean, to 1, where it equals the object's.
    """
    side, cells = features.shape[2], coarse.shape[2] // _CELL
    sure = F.avg_pool2d(F.relu(torch.cat([coarse, -coarse], 1) - 0.5), coarse.shape[2] // side) + 1e-4
    steps = torch.arange(cells, device=coarse.device)
    nearness = (-(steps[:, None] - steps).abs() / _NEARBY).exp()
    distances = []
    for weights in sure.split(1, 1):
        sums = nearness @ F.avg_pool2d(torch.cat([weights * features, weights], 1), side // cells) @ nearness
        mean = F.interpolate(sums[:, :-1] / sums[:, -1:], (side, side), mode="bilinear")
        distances.append((features - mean).square().unflatten(1, (groups, -1)).sum(2))
    to_object, to_ground = distances
    return (to_ground - to_object) / (to_ground + to_object + 0.01)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.conv(x))


class _Modulation(nn.Module):
    """Lets deep features scale and shift the finer ones (FiLM), and so say which colours are the object's."""

    def __init__(self, deep: int, width: int, depth: int) -> None:
        super().__init__()
        self.scale, self.shift = nn.Conv2d(deep, width, 1), nn.Conv2d(deep, width, 1)
        self.mix = nn.Sequential(*(_Residual(width) for _ in range(depth)))
        assert self.scale.bias is not None
        nn.init.ones_(self.scale.bias)

    def forward(self, deep: Tensor, fine: Tensor) -> Tensor:
        scale, shift = (
            F.interpolate(part(deep), scale_factor=2).to(fine.dtype) for part in (self.scale, self.shift)
        )
        return self.mix(fine * scale + shift)

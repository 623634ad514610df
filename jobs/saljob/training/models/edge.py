"""The edge network: a small U-Net that redraws a coarse map along the edges in one tile of the photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saljob.training.models.transformer import TransformerLayer, over_grid

_WIDTHS = (16, 32, 64)  # at strides 2, 4 and 8
_LEAST_CONTRAST = 0.04  # so that the noise on a flat tile is not blown up
_PRIOR_LOGIT = 3  # what a sure coarse map counts for, until the network overrules it
_OUTPUT_GAIN = 4  # logits reach further than features do


class EdgeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, deep = _WIDTHS
        self.to_2 = nn.Sequential(nn.Conv2d(8, fine, 4, 2, 1), nn.ReLU(), _Residual(fine))
        self.to_4 = nn.Sequential(nn.Conv2d(fine, middle, 3, 2, 1), nn.ReLU(), _Residual(middle))
        self.to_8 = nn.Sequential(nn.Conv2d(middle, deep, 3, 2, 1), nn.ReLU(), _Residual(deep))
        self.context = TransformerLayer(deep, heads=2)
        self.after_context = _Residual(deep)
        self.back_to_4 = _Modulation(deep, middle, depth=2)
        self.back_to_2 = _Modulation(middle, fine, depth=1)
        self.output = nn.Conv2d(fine, 8, 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, tile: Tensor, matting: Tensor) -> Tensor:
        """Give the logits of the sharp map.

        `tile` is (N, 4, H, W) in [0, 1]: RGB and the coarse map. `matting` is (N, 1, 1, 1), where 1 asks for
        exact alpha, as composed pictures have it, and 0 for an outline as people draw one.
        """
        rgb, coarse = tile[:, :3], 2 * tile[:, 3:] - 1
        centred = rgb - F.adaptive_avg_pool2d(rgb, 1)
        variance = F.adaptive_avg_pool2d(centred * centred, 1).sum(1, keepdim=True) / 3
        local = centred / (variance.sqrt() + _LEAST_CONTRAST)
        at_2 = self.to_2(torch.cat([4 * rgb - 2, local, coarse, matting.expand_as(coarse)], 1))
        at_4 = self.to_4(at_2)
        at_8 = self.after_context(over_grid(self.context, self.to_8(at_4)))
        found = _OUTPUT_GAIN * self.output(self.back_to_2(self.back_to_4(at_8, at_4), at_2)).float()
        # As in a guided filter, alpha follows the colours, and so keeps detail that is finer than the stride.
        detail = F.pixel_unshuffle(local, 2).unflatten(1, (3, 4)) - F.avg_pool2d(local, 2)[:, :, None]
        change = found[:, :4] + (found[:, 4:7, None] * detail).sum(1)
        return _PRIOR_LOGIT * coarse + F.pixel_shuffle(change, 2)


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

"""Examples as tensors, varied so that a network cannot learn them by heart."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from saliency_lib.arrays import Bytes, Floats
from saljob.commands.train import dinov2

_WINDOW = (0.65, 1.05)  # of the picture's side
_STRETCH, _TURN = 0.15, 0.15  # a share; radians
_GREY_SHARE = 0.05


class Batch(NamedTuple):
    rgb: Tensor  # (N, 3, H, W) in [0, 1]
    mask: Tensor  # (N, 1, H, W) in [0, 1]
    tokens: Tensor | None  # DINOv2's, if they were given

    @classmethod
    def of(cls, examples: Bytes, tokens: Floats | None, chosen: NDArray[np.intp], device: str) -> Self:
        pixels = torch.from_numpy(examples[chosen]).to(device).permute(0, 3, 1, 2) / 255
        return cls(
            pixels[:, :3].contiguous(memory_format=torch.channels_last),
            pixels[:, 3:],
            None if tokens is None else torch.from_numpy(tokens[chosen]).to(device).float(),
        )

    def mirrored(self) -> Batch:
        assert self.tokens is not None
        first = self.tokens[:, :1]
        patches = self.tokens[:, 1:].unflatten(1, (dinov2.GRID, dinov2.GRID))
        return Batch(self.rgb.flip(3), self.mask.flip(3), torch.cat([first, patches.flip(2).flatten(1, 2)], 1))

    def varied(self, side: int) -> Batch:
        """A random window of each, at `side` pixels and in other colours. Tokens become a grid at stride 16."""
        windows = _windows(len(self.rgb)).to(self.rgb.device)

        def seen(planes: Tensor, size: int) -> Tensor:
            places = F.affine_grid(windows, [len(planes), 1, size, size], align_corners=False)
            return F.grid_sample(planes, places, padding_mode="reflection", align_corners=False)

        rgb = _recoloured(seen(self.rgb, side)).contiguous(memory_format=torch.channels_last)
        if self.tokens is None:
            return Batch(rgb, seen(self.mask, side // 2), None)
        last_block = self.tokens[:, 1:, -dinov2.WIDTH :].mT.unflatten(2, (dinov2.GRID, dinov2.GRID))
        return Batch(rgb, seen(self.mask, side // 2), seen(last_block, side // 16))


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def _windows(count: int) -> Tensor:
    """(N, 2, 3) affine maps, half of them mirrored."""
    size = _uniform(*_WINDOW, count, 1) * _uniform(1 - _STRETCH / 2, 1 + _STRETCH / 2, count, 2)
    shift = _uniform(-1, 1, count, 2) * (1 - size).abs()
    size[:, 0] *= _uniform(-1, 1, count).sign()
    turn = _uniform(-_TURN, _TURN, count) * (torch.rand(count) < 0.5)
    rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)
    return torch.cat([rotation * size[:, None], shift[..., None]], 2)


def _recoloured(rgb: Tensor) -> Tensor:
    """Other saturation, contrast, brightness and white balance."""
    count = len(rgb)
    saturation = _uniform(0.6, 1.4, count, 1, 1) * (torch.rand(count, 1, 1) > _GREY_SHARE)
    gain = _uniform(0.75, 1.25, count, 1, 1) * _uniform(0.95, 1.05, count, 3, 1)
    mix = gain * (saturation * torch.eye(3) + (1 - saturation) / 3)
    offset = (1 - gain) * 0.4 + _uniform(-0.08, 0.08, count, 1, 1)
    return torch.baddbmm(offset.to(rgb.device), mix.to(rgb.device), rgb.flatten(2)).clamp_(0, 1).view(rgb.shape)

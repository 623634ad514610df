"""Variations of examples, so that a network cannot learn them by heart. Planes are RGB, and then maps."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from saljob.training.tensors import DEVICE, chance, uniform

_STRETCH, _TURN = 0.1, 0.15  # a share; radians
_GREY_SHARE = 0.05


class View(NamedTuple):
    """A window of each example. The whole picture has size 1 and centre 0, and reaches from -1 to 1."""

    size: Tensor  # (N, 2), as x and y; a negative one mirrors the window
    centre: Tensor  # (N, 2)
    turn: Tensor  # (N,), in radians

    def of(self, planes: Tensor, side: int) -> Tensor:
        """Show the windows at `side` pixels. Beyond its border, a picture is mirrored."""
        cosine, sine = self.turn.cos(), self.turn.sin()
        rotation = torch.stack([cosine, -sine, sine, cosine], 1).view(-1, 2, 2)
        steps = (2 * torch.arange(side, device=DEVICE) + 1) / side - 1
        x_axis, y_axis = (rotation * self.size[:, None])[:, None, None].unbind(-1)
        places = self.centre[:, None, None] + x_axis * steps[:, None] + y_axis * steps[:, None, None]
        return F.grid_sample(planes, places, padding_mode="reflection", align_corners=False)


def varied_view(masks: Tensor) -> View:
    """Choose a window of each photo. Some are from further away, and some are a second look's crop."""
    count = len(masks)
    size = torch.where(chance(0.08, count, 1), uniform(1, 1.4, count, 1), uniform(0.65, 1.05, count, 1))
    size = size * uniform(1 - _STRETCH, 1 + _STRETCH, count, 2)
    centre = uniform(-1, 1, count, 2) * (1 - size).abs()
    low, high = _box(masks[:, 0] > 0.5)
    margins = (high - low) * uniform(0.04, 0.3, 2, count, 2) + 0.05
    low, high = (low - margins[0]).clamp(min=-1), (high + margins[1]).clamp(max=1)
    is_crop = chance(0.2, count, 1)
    size, centre = torch.where(is_crop, (high - low) / 2, size), torch.where(is_crop, (high + low) / 2, centre)
    size[:, 0] *= uniform(-1, 1, count).sign()
    return View(size, centre, uniform(-_TURN, _TURN, count) * chance(0.4, count))


def mirrored_view(count: int) -> View:
    """Show each picture whole, and half of them mirrored."""
    size = torch.ones(count, 2, device=DEVICE)
    size[:, 0] = uniform(-1, 1, count).sign()
    return View(size, torch.zeros_like(size), torch.zeros_like(size[:, 0]))


def recoloured(rgb: Tensor) -> Tensor:
    """Change the saturation, contrast, brightness and white balance."""
    count = len(rgb)
    saturation = uniform(0.6, 1.4, count, 1, 1, 1) * ~chance(_GREY_SHARE, count, 1, 1, 1)
    gain = uniform(0.75, 1.25, count, 1, 1, 1) * uniform(0.95, 1.05, count, 3, 1, 1)
    offset = (1 - gain) * 0.4 + uniform(-0.08, 0.08, count, 1, 1, 1)
    return torch.addcmul(offset, gain, rgb.mean(1, keepdim=True).lerp(rgb, saturation)).clamp_(0, 1)


def channels_rotated(rgb: Tensor) -> Tensor:
    """Give half of the pictures other hues, with white and black as they were."""
    return torch.where(chance(0.5, len(rgb), 1, 1, 1), rgb.roll(1, 1), rgb)


def _box(masks: Tensor) -> tuple[Tensor, Tensor]:
    """Find the corners of the objects in (N, H, W) masks. An empty mask gives the whole picture."""
    occupied = torch.stack([masks.any(1), masks.any(2)], 1).byte()
    step = 2 / masks.shape[1]
    return step * occupied.argmax(2) - 1, 1 - step * occupied.flip(2).argmax(2)

"""Variations of examples, so that a network cannot learn them by heart. Planes are RGB, and then maps."""

import torch
from torch import Tensor
from torch.nn import functional as F

from saljob.training.tensors import DEVICE, chance, uniform

_STRETCH, _TURN = 0.1, 0.15  # a share; radians
_GREY_SHARE = 0.05


def viewed(planes: Tensor, size: Tensor, centre: Tensor, side: int, turn: Tensor | None = None) -> Tensor:
    """Show a window of each example at `side` pixels. Beyond its border, the picture is mirrored.

    `size` and `centre` are (N, 2), as x and y. The whole picture has size 1 and centre 0, and reaches from -1
    to 1. A negative size mirrors the window, and `turn` rotates it by that many radians.
    """
    turn = torch.zeros_like(size[:, 0]) if turn is None else turn
    rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)
    steps = (2 * torch.arange(side, device=DEVICE) + 1) / side - 1
    x_axis, y_axis = (rotation * size[:, None])[:, None, None].unbind(-1)
    places = centre[:, None, None] + x_axis * steps[:, None] + y_axis * steps[:, None, None]
    return F.grid_sample(planes, places, padding_mode="reflection", align_corners=False)


def varied_view(planes: Tensor, side: int, sizes: tuple[float, float] = (0.65, 1.05)) -> Tensor:
    """Show a random window of each photo. Some are from further away, and some are a second look's crop."""
    count = len(planes)
    size = torch.where(chance(0.12, count, 1), uniform(1, 1.7, count, 1), uniform(*sizes, count, 1))
    size = size * uniform(1 - _STRETCH, 1 + _STRETCH, count, 2)
    centre = uniform(-1, 1, count, 2) * (1 - size).abs()
    low, high = _box(planes[:, 3] > 0.5)
    margins = (high - low) * uniform(0.04, 0.3, 2, count, 2) + 0.05
    low, high = (low - margins[0]).clamp(min=-1), (high + margins[1]).clamp(max=1)
    is_crop = chance(0.2, count, 1)
    size, centre = torch.where(is_crop, (high - low) / 2, size), torch.where(is_crop, (high + low) / 2, centre)
    size[:, 0] *= uniform(-1, 1, count).sign()
    return viewed(planes, size, centre, side, uniform(-_TURN, _TURN, count) * chance(0.4, count))


def mirrored(planes: Tensor) -> Tensor:
    return torch.where(chance(0.5, len(planes), 1, 1, 1), planes.flip(3), planes)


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

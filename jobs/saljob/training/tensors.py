"""Examples and random numbers as tensors, on the GPU if there is one."""

import torch
from torch import Tensor
from torch.nn import functional as F

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def planes_of(examples: Tensor) -> Tensor:
    """Turn (N, H, W, C) bytes into (N, C, H, W) floats in [0, 1]."""
    return examples.to(DEVICE).permute(0, 3, 1, 2) / 255


def random_indices(examples: Tensor, count: int) -> Tensor:
    return torch.randint(len(examples), (count,))


def resized(planes: Tensor, side: int) -> Tensor:
    if planes.shape[2] == side:
        return planes
    return F.interpolate(planes, (side, side), mode="bilinear", antialias=planes.shape[2] > 1.3 * side)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).uniform_(low, high)


def chance(probability: float, *shape: int) -> Tensor:
    return uniform(0, 1, *shape) < probability


def mixed_precision() -> torch.autocast:
    """Compute in bfloat16 on a GPU. Most processors would emulate that slowly."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda")

"""How a network wants its picture, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from saliency_lib.arrays import Bytes, Floats

SIDE = 320  # of the pictures that `net` and `net_large` see
OUTLINE_TILE, MATTING_TILE = 96, 48  # of those that the two edge networks see
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Feed:
    """How a network is fed: the picture is squashed to `shape`, scaled to [0, 1], and normalised."""

    shape: tuple[int, int] = (SIDE, SIDE)
    mean: tuple[float, ...] = (0,)
    deviation: tuple[float, ...] = (1,)
    logits: bool = False
    channels_last: bool = False
    dtype: str = "float32"
    output: int = 0
    channel: int = 0

    def tensor_of(self, rgb: Bytes) -> Floats:
        """Make the network's input from a picture of the feed's shape."""
        planes = np.multiply(rgb.transpose(2, 0, 1), 1 / _per_channel(self.deviation) / 255, order="C")
        if any(self.mean):
            planes -= _per_channel(self.mean) / _per_channel(self.deviation)
        return np.ascontiguousarray(
            (planes.transpose(1, 2, 0) if self.channels_last else planes)[None], self.dtype
        )


def _per_channel(values: tuple[float, ...]) -> Floats:
    return np.array(values, np.float32).reshape(-1, 1, 1)

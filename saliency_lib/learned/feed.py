"""How a network wants its picture, and what it gives back."""

from dataclasses import dataclass

SIDE = 320  # of the pictures that `net` and `net_large` see
TILE = 96  # of those that the edge network sees
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Feed:
    """The picture is squashed to `shape`, scaled to [0, 1], and normalised by `mean` and `deviation`."""

    shape: tuple[int, int] = (SIDE, SIDE)
    mean: tuple[float, ...] = (0,)
    deviation: tuple[float, ...] = (1,)
    logits: bool = False
    channels_last: bool = False
    dtype: str = "float32"

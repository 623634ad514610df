"""From a photo to a network's map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from saliency_lib.arrays import Bytes, Floats, is_flat, resize
from saliency_lib.learned.feed import Feed
from saliency_lib.toolkit.sizes import LARGEST_UNSCALED_SIDE

_ROUNDING = 1e-3


@dataclass(frozen=True)
class Network:
    """Several threads may call it at once."""

    sessions: Sequence[Any]  # each takes the picture, and then the first outputs of those before it
    feed: Feed = field(default_factory=Feed)
    knows_flat: bool = False  # a picture of one colour gets zeros, without asking the network

    def __call__(self, rgb: Bytes, picture: Bytes) -> Floats:
        """Probabilities: at the size of a small photo, and otherwise no larger than the network made them.

        `picture` is `rgb` in sRGB, at the feed's shape.
        """
        found = np.zeros((1, 1), np.float32) if self.knows_flat and is_flat(picture) else self.output(picture)
        if self.feed.logits:
            found = 0.5 + 0.5 * np.tanh(0.5 * found)  # the sigmoid, without overflow
        if not -_ROUNDING <= found.min() <= found.max() <= 1 + _ROUNDING:
            raise ValueError(
                "the model gave NaN or values outside [0, 1]; if those are logits, set logits=true"
            )
        is_small = max(rgb.shape[:2]) <= LARGEST_UNSCALED_SIDE
        return resize(found, rgb.shape if is_small else tuple(map(min, rgb.shape, found.shape))).clip(0, 1)

    def output(self, picture: Bytes) -> Floats:
        """The last session's first output, without its axes of length 1. `picture` has the feed's shape."""
        feed = self.feed
        planes = np.multiply(picture.transpose(2, 0, 1), _per_channel(feed.deviation, -1) / 255, order="C")
        if any(feed.mean):
            planes -= _per_channel(feed.mean) / _per_channel(feed.deviation)
        tensor = (planes.transpose(1, 2, 0) if feed.channels_last else planes)[None]
        tensors = [np.ascontiguousarray(tensor, feed.dtype)]
        for session in self.sessions:
            inputs = {declared.name: value for declared, value in zip(session.get_inputs(), tensors)}
            tensors += session.run([session.get_outputs()[0].name], inputs)
        return tensors[-1].squeeze().astype(np.float32, copy=False)


def _per_channel(values: Sequence[float], power: int = 1) -> Floats:
    return np.array(values, np.float32).reshape(-1, 1, 1) ** power

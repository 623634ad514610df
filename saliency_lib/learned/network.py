"""From a photo to a network's map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from saliency_lib.arrays import WHOLE, Bytes, Floats, Window, is_flat, sigmoid
from saliency_lib.cutouts.alpha import is_cut_out
from saliency_lib.learned.feed import Feed
from saliency_lib.learned.looks import look_once, look_twice
from saliency_lib.pictures.picture import Picture

_ROUNDING = 1e-3


@dataclass(frozen=True)
class Network:
    """Runs ONNX Runtime sessions on pictures. Several threads may call it at once."""

    sessions: Sequence[Any]  # each takes the picture, and then the first outputs of those before it
    feed: Feed = field(default_factory=Feed)
    is_ours: bool = False  # and so was trained on the crops that a second look sees

    def __call__(self, picture: Picture) -> Bytes:
        """Give 255 × the probabilities, at a size that holds all their detail. `resize` does the rest."""
        if self.is_ours and is_cut_out(picture.alpha):
            return np.full((1, 1), 255, np.uint8)  # every map is multiplied by its picture's alpha
        looks = look_twice if self.is_ours else look_once
        return looks(partial(self._probabilities, picture), picture.rgb.shape[:2])

    def output(self, rgb: Bytes) -> Floats:
        """Give the last session's output, without its axes of length 1. `rgb` has the feed's shape."""
        feed = self.feed
        planes = np.multiply(rgb.transpose(2, 0, 1), _per_channel(feed.deviation, -1) / 255, order="C")
        if any(feed.mean):
            planes -= _per_channel(feed.mean) / _per_channel(feed.deviation)
        tensor = (planes.transpose(1, 2, 0) if feed.channels_last else planes)[None]
        tensors = [np.ascontiguousarray(tensor, feed.dtype)]
        for session in self.sessions:
            inputs = {declared.name: value for declared, value in zip(session.get_inputs(), tensors)}
            tensors += session.run([session.get_outputs()[0].name], inputs)
        return tensors[-1].squeeze().astype(np.float32, copy=False)

    def _probabilities(self, picture: Picture, window: Window = WHOLE) -> Floats:
        rgb = picture.resized(self.feed.shape, window)
        if self.is_ours and is_flat(rgb):
            return np.zeros(self.feed.shape, np.float32)
        found = sigmoid(self.output(rgb)) if self.feed.logits else self.output(rgb)
        if not -_ROUNDING <= found.min() <= found.max() <= 1 + _ROUNDING:
            raise ValueError(
                "the model gave NaN or values outside [0, 1]; if those are logits, set logits=true"
            )
        return found


def _per_channel(values: Sequence[float], power: int = 1) -> Floats:
    return np.array(values, np.float32).reshape(-1, 1, 1) ** power

"""From a photo to a network's map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from saliency_lib.arrays import WHOLE, Bytes, Floats, Window, is_flat, sigmoid
from saliency_lib.cutouts.alpha import is_cut_out
from saliency_lib.learned.feed import Feed
from saliency_lib.learned.looks import look_once, look_twice
from saliency_lib.pictures.picture import Picture

if TYPE_CHECKING:
    from saliency_lib.learned.runtime import Session

_ROUNDING = 1e-3


@dataclass(frozen=True)
class Network:
    """Runs ONNX Runtime sessions on pictures. Several threads may call it at once."""

    sessions: Sequence[Session]  # each takes the picture, and then the first outputs of those before it
    feed: Feed = field(default_factory=Feed)
    is_ours: bool = False  # and so was trained on the crops that a second look sees

    def __call__(self, picture: Picture) -> Bytes:
        """Give 255 × the probabilities, at a size that holds all their detail. `resize` does the rest."""
        if self.is_ours and is_cut_out(picture.alpha):
            return np.full((1, 1), 255, np.uint8)  # every map is multiplied by its picture's alpha
        looks = look_twice if self.is_ours else look_once
        return looks(partial(self._probabilities, picture), picture.rgb.shape[:2])

    def _output(self, rgb: Bytes) -> Floats:
        """Give the feed's channel of the last session's output. Logits of classes count against the others."""
        tensors = [self.feed.tensor_of(rgb)]
        for session in self.sessions:
            inputs = {declared.name: value for declared, value in zip(session.get_inputs(), tensors)}
            tensors += session.run([session.get_outputs()[self.feed.output].name], inputs)
        planes = channels_first(tensors[-1]).astype(np.float32, copy=False)
        if self.feed.logits and len(planes) > 1:
            return planes[self.feed.channel] - np.logaddexp.reduce(np.delete(planes, self.feed.channel, 0))
        return planes[self.feed.channel]

    def _probabilities(self, picture: Picture, window: Window = WHOLE) -> Floats:
        rgb = picture.resized(self.feed.shape, window)
        if self.is_ours and is_flat(rgb):
            return np.zeros(self.feed.shape, np.float32)
        found = sigmoid(self._output(rgb)) if self.feed.logits else self._output(rgb)
        if not -_ROUNDING <= found.min() <= found.max() <= 1 + _ROUNDING:
            raise ValueError(
                "the model gave NaN or values outside [0, 1]; if those are logits, set logits=true"
            )
        return found


def channels_first(output: Floats) -> Floats:
    """Lay a map-like output out as (C, H, W). Its channels are fewer than its rows and columns."""
    planes = np.atleast_3d(output.squeeze()) if output.squeeze().ndim > 1 else output.ravel()
    return np.moveaxis(planes, -1, 0) if planes.shape[-1] < planes.shape[0] else planes

"""The random choices from which a picture is composed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from saliency_lib.arrays import Bytes, Floats

_VISIBLE_CONTRAST = 60  # RGB levels, in the channel that differs most


@dataclass(frozen=True)
class Sampler:
    random: Generator
    photos: Bytes  # (N, side, side, 4): real examples, none of which is held out

    @property
    def side(self) -> int:
        return self.photos.shape[1]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.random.random()

    def integer(self, low: int, high: int) -> int:
        """Draw a whole number, with both limits included."""
        return int(self.random.integers(low, high + 1))

    def pick[T](self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        shares = np.array([*weights.values()]) / sum(weights.values())
        return [*weights][self.random.choice(len(shares), p=shares)]

    def photo(self) -> tuple[Bytes, Bytes]:
        """Pick a real photo and its mask."""
        example = self.photos[self.integer(0, len(self.photos) - 1)]
        return np.array(example[..., :3]), np.array(example[..., 3])

    def colour(self, unlike: Floats | None = None) -> Floats:
        """Draw an RGB colour, which is often black, white or grey, and which shows against `unlike`."""
        while True:
            colour = self.random.uniform(0, 255, 3)
            if self.chance(0.35):
                colour = self.pick([0, 25, self.uniform(0, 255), 255]) + self.random.normal(0, 5, 3)
            colour = colour.clip(0, 255).astype(np.float32)
            if unlike is None or np.abs(colour - unlike).max() > _VISIBLE_CONTRAST:
                return colour

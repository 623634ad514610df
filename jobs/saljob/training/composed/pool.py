"""Composes many examples on all cores. Each has a seed of its own, so the result is the same on any machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from saliency_lib.arrays import Bytes
from saljob.training.composed.sampler import Sampler
from saljob.training.examples import held_out, read_examples

type Composer = Callable[[Sampler], Bytes]


def composed(compose: Composer, real: Path, seeds: range) -> Iterator[Bytes]:
    """Compose an example for each seed, from the real ones that are trained on."""
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        yield from pool.map(partial(_example, compose, real), seeds, chunksize=16)


def _example(compose: Composer, real: Path, seed: int) -> Bytes:
    photos = _photos(real)
    return compose(Sampler(np.random.default_rng(seed), photos[held_out(len(photos)) :]))


_photos = cache(read_examples)

"""Files of examples. An example is a picture and its mask, squashed to a square of RGBA bytes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from saliency_lib.arrays import Bytes
from saljob.storage.local import atomic_file

EXAMPLE_SIDE = 384
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 500


def held_out(examples: int) -> int:
    """Count the examples, from the first on, that are for validation and never trained on."""
    return min(max(1, round(examples * _HELD_OUT_SHARE)), _MOST_HELD_OUT)


def write_examples(path: Path, examples: Iterable[Bytes]) -> None:
    with atomic_file(path) as file:
        file.writelines(example.tobytes() for example in examples)


def read_examples(path: Path) -> Bytes:
    """Map the file into memory as (N, EXAMPLE_SIDE, EXAMPLE_SIDE, 4)."""
    return np.memmap(path, np.uint8, "c").reshape(-1, EXAMPLE_SIDE, EXAMPLE_SIDE, 4)

"""Files of DINOv2's tokens. Finding an example's tokens once takes as long as three steps on it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, resize
from saliency_lib.learned.backbone import backbone_session
from saliency_lib.learned.feed import Feed
from saljob.training.models.dinov2 import TOKENS

type Tokens = NDArray[np.float16]


def tokens_of(examples: Bytes) -> Iterator[Tokens]:
    """Run the very graph that `net_large` runs, so that its head learns the rounding of 8 bits too."""
    session, feed = backbone_session(), Feed()
    for example in examples:
        image = feed.tensor_of(resize(np.ascontiguousarray(example[..., :3]), feed.shape))
        yield session.run(None, {"image": image})[0].astype(np.float16)


def read_tokens(path: Path) -> Tokens:
    return np.memmap(path, np.float16, "c").reshape(-1, *TOKENS)

"""Plain picture frames, which fool any method that takes the border for background."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from saliency_lib.arrays import Bytes, Floats
from saliency_lib.jit import kernel, read_only
from saliency_lib.parameters import OnSuperpixels
from saliency_lib.toolkit.photo import Photo, remembered

_WIDEST = 30  # pixels
_PLAIN = 8  # grey levels from pixel to pixel along a frame, at most
_EDGE = 20  # grey levels across its inner edge, at least,
_EDGE_SHARE = 0.6  # along this share of the side


def inside_frame[Method: Callable[..., Floats]](method: Method) -> Method:
    """Let `method` see only the picture inside a frame, if `parameters.crop_frames`. The frame gets 0."""

    @wraps(method)
    def cropping(photo: Photo, parameters: OnSuperpixels, *maps: Floats) -> Floats:
        found = _unframed(photo) if parameters.crop_frames else None
        if found is None:
            return method(photo, parameters, *maps)
        inner, window = found
        saliency = photo.blank()
        saliency[window] = inner.full_size(
            method(inner, parameters, *(inner.fit(given[window]) for given in maps))
        )
        return saliency

    return cast(Method, cropping)


def frame_widths(rgb: Bytes) -> list[int]:
    """Measure a frame at the top, bottom, left and right, in pixels. It has at least two opposite sides."""
    depth = min(_WIDEST, min(rgb.shape[:2]) // 6)
    if not depth:
        return [0, 0, 0, 0]
    pixels = read_only(rgb)
    widths = [_frame_width(pixels, side, depth) for side in range(4)]
    if not (all(widths[:2]) or all(widths[2:])):
        return [0, 0, 0, 0]
    return [width or max(widths) for width in widths] if widths.count(0) == 1 else widths


@kernel
def _frame_width(rgb: Bytes, side: int, depth: int) -> int:
    """Measure one side's frame: from a plain line to the last straight edge along most of the side."""
    green = rgb[:, :, 1] if side < 2 else rgb[:, :, 1].T
    lines = green[:: -1 if side % 2 else 1, ::4]
    length, roughness = lines.shape[1], np.int32(0)
    for i in range(1, length):
        roughness += abs(np.int32(lines[0, i]) - np.int32(lines[0, i - 1]))
    if roughness <= _PLAIN * length:
        for line in range(depth - 1, -1, -1):
            steps = 0
            for i in range(length):
                steps += 1 if abs(np.int32(lines[line + 2, i]) - np.int32(lines[line, i])) > _EDGE else 0
            if steps > _EDGE_SHARE * length:
                return line + 2
    return 0


@remembered
def _unframed(photo: Photo) -> tuple[Photo, Any] | None:
    top, bottom, left, right = widths = frame_widths(photo.rgb)
    window = np.s_[top : photo.shape[0] - bottom, left : photo.shape[1] - right]
    return (Photo(photo.rgb[window]), window) if any(widths) else None

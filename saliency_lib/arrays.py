"""Array types, and resizing."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type Bytes = NDArray[np.uint8]
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Window = tuple[slice, slice]  # rows and columns

WHOLE: Window = np.s_[:, :]
_CUBIC_FROM = 0.75  # of its size; a picture that shrinks further must be averaged, or fine patterns alias


def as_array(given: Any) -> NDArray[Any]:
    """Take an array, or a tensor from any device and in any precision, without importing its library."""
    if hasattr(given, "detach"):
        given = given.detach().cpu()
        given = given.float() if given.is_floating_point() else given
    return np.asarray(given)


def to_bytes(saliency: Floats) -> Bytes:
    """Round a map in [0, 1] to bytes."""
    return np.asarray(cv2.convertScaleAbs(saliency, alpha=255))


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)  # this form cannot overflow


def shape_of(window: Window) -> tuple[int, int]:
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def widened(window: Window, margin: int, shape: tuple[int, ...]) -> Window:
    """Add a margin on all sides, as far as a picture of this shape allows."""
    rows, columns = (
        slice(max(0, s.start - margin), min(s.stop + margin, end)) for s, end in zip(window, shape)
    )
    return rows, columns


def resize(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Resize to (height, width): by averaging when shrinking, bilinearly otherwise."""
    height, width = shape[:2]
    if image.shape[:2] == (height, width):
        return image
    # Exact halving has a fast path in OpenCV, where averaging at an arbitrary ratio does not.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    far = image.shape[0] >= 2 * height or image.shape[1] >= 2 * width
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if far else cv2.INTER_LINEAR)


def bilinear(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Resize without averaging, as BiRefNet's scripts and PySODEvalToolkit do before they score a map."""
    return image if image.shape[:2] == shape[:2] else cv2.resize(image, shape[1::-1])


def resampled(image: Bytes, shape: tuple[int, ...]) -> Bytes:
    """Resize for people to look at: slower than `resize`, but without its aliasing and blur."""
    if image.shape[:2] == shape[:2]:
        return np.ascontiguousarray(image)
    while shape[0] <= len(image) // 2 and (
        shape[0] > _CUBIC_FROM * len(image) / 2 or 3 * shape[0] < len(image)
    ):
        image = halved(image)  # halving is quick, and averaging at any other ratio is not
    is_slight = shape[0] > _CUBIC_FROM * len(image)
    return np.asarray(
        cv2.resize(image, shape[1::-1], interpolation=cv2.INTER_CUBIC if is_slight else cv2.INTER_AREA)
    )


def scaled_shape(shape: tuple[float, ...], scale: float) -> tuple[int, int]:
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def halved_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return (shape[0] + 1) // 2, (shape[1] + 1) // 2


def halved(image: NDArray[Any]) -> NDArray[Any]:
    """Halve an image by the mean of four pixels. Unlike `resize`, this is quick for odd sizes too."""
    return cv2.resize(image, halved_shape(image.shape)[::-1])


def picked(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Resize by picking pixels, and so with no values that `image` lacks."""
    if image.shape[:2] == shape:
        return image
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_NEAREST)


def shrunk(image: NDArray[Any], side: int) -> NDArray[Any]:
    """Shrink an image to at most `side` pixels on its longer side."""
    return resize(image, scaled_shape(image.shape, min(1, side / max(image.shape[:2]))))


def evenly_spread(count: int, total: int) -> Ints:
    """Pick the middles of `count` equal parts of range(total), or all of that if it is shorter."""
    count = min(count, total)
    return (2 * np.arange(count) + 1) * total // max(2 * count, 1)


def is_flat(rgb: Bytes) -> bool:
    """Tell whether the picture is of one colour."""
    return bool((rgb[0] == rgb[0, 0]).all() and (rgb == rgb[0]).all())

"""Which parts of a photo a network looks at, and how those looks become one map."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from saliency_lib.arrays import WHOLE, Bytes, Floats, Window, resize, shape_of, sigmoid, to_bytes
from saliency_lib.objects import extent
from saliency_lib.toolkit.sizes import LARGEST_UNSCALED_SIDE

type Look = Callable[[Window], Floats]  # gives the probabilities in a window of the photo, at any size
type Shape = tuple[int, ...]

_OVERSAMPLING = 2  # a look is enlarged smoothly by this much, so that bilinear steps do not show later
_POSSIBLE, _NOTHING = 0.3, 0.02  # a second look takes in what is this likely, or the peak of a fainter map
_MARGIN = 0.18  # of the object's height and width
_LEAST_MARGIN = 5  # pixels of the first look
_LEAST_SIDE = 128  # pixels of the photo, since a smaller crop is too blurred to read
_LARGEST_SHARE = 0.7  # of the photo; a larger crop shows little that is new
_WIDEST_LOOK = 2.5  # its longer side over its shorter
_MOST_LOOKS = 12
_OVERLAP = 0.25  # of two looks side by side
_SECOND_WEIGHT = 0.7
_SUREST = 0.0005  # probabilities are clipped to this before their logits are mixed
_HUGE, _STEP = 4_000_000, 5  # pixels, and grey levels; a half still lies between two steps
_FADE = 0.05  # of a look's side, over which it takes over from the first


def look_once(look: Look, shape: Shape) -> Bytes:
    return _enlarged(look(WHOLE), shape)


def look_twice(look: Look, shape: Shape) -> Bytes:
    """Look at the whole photo, and then closer at a small object, or piece by piece at a very long picture."""
    first = look(WHOLE)
    if max(shape) <= LARGEST_UNSCALED_SIDE or (crop := _crop_around_object(first, shape)) is None:
        return _enlarged(first, shape)
    pieces = list(_pieces_of(shape_of(crop)))
    zoom = np.minimum(1, _OVERSAMPLING * np.divide(first.shape, shape_of(pieces[0])))
    saliency = resize(to_bytes(first), tuple(np.maximum(1, zoom * shape).round().astype(int)))
    inside = _scaled(crop, shape, saliency.shape)
    logits = _logits(_part(first, inside, saliency.shape))
    total, weights = np.zeros_like(logits), np.zeros_like(logits)
    for piece in pieces:
        at = _scaled(piece, shape_of(crop), logits.shape)
        # A piece without the object would be searched for one of its own.
        if logits[at].max() >= _logits(_level(first)):
            window = _scaled(_shifted(at, inside), saliency.shape, shape)
            weight = _fading(window, shape, shape_of(at))
            total[at] += weight * resize(_logits(look(window)), weight.shape)
            weights[at] += weight
    trust = _SECOND_WEIGHT if first.max() > 0.5 else 1
    logits += trust * (total - weights * logits) / np.maximum(weights, 1)
    saliency[inside] = to_bytes(sigmoid(logits))
    return saliency


def in_steps(saliency: Bytes, shape: Shape) -> Bytes:
    """Enlarge a map, and round a huge one to every fifth grey level, which makes it compress to a third.

    Its soft edges are then many pixels wide, and their finer steps hold nothing that the network saw.
    """
    if math.prod(shape) < _HUGE:
        return resize(saliency, shape)
    enlarged = resize(np.asarray(cv2.threshold(saliency, _STEP // 2, 0, cv2.THRESH_TOZERO)[1]), shape)
    if (box := enlarged[extent(enlarged, 0)]).size:
        cv2.multiply(cv2.convertScaleAbs(box, alpha=1 / _STEP), (_STEP,), dst=box)
    return enlarged


def _enlarged(probabilities: Floats, shape: Shape) -> Bytes:
    if max(shape) <= LARGEST_UNSCALED_SIDE:
        return to_bytes(resize(probabilities, shape))
    smooth = cv2.resize(to_bytes(probabilities), None, None, _OVERSAMPLING, _OVERSAMPLING, cv2.INTER_CUBIC)
    return np.asarray(smooth)


def _level(first: Floats) -> Floats:
    return np.minimum(_POSSIBLE, first.max() / 2)


def _crop_around_object(first: Floats, shape: Shape) -> Window | None:
    """Frame what the first look found, unless there is nothing, or that would be much the same picture."""
    if first.max() < _NOTHING:
        return None
    left, top, width, height = cv2.boundingRect((first >= _level(first)).view(np.uint8))
    size, cell = np.array([height, width]), np.divide(shape, first.shape)
    centre = ([top, left] + size / 2) * cell
    size = np.maximum(_LEAST_SIDE, (size + 2 * np.maximum(_MARGIN * size, _LEAST_MARGIN)) * cell)
    size = np.maximum(size, size.max() / _WIDEST_LOOK)
    start, stop = (np.clip(centre + side * size / 2, 0, shape).round().astype(int).tolist() for side in (-1, 1))
    crop = np.s_[start[0] : stop[0], start[1] : stop[1]]
    is_long = max(shape) > _WIDEST_LOOK * min(shape)
    return crop if is_long or math.prod(shape_of(crop)) <= _LARGEST_SHARE * math.prod(shape) else None


def _pieces_of(shape: Shape) -> Iterator[Window]:
    """Cut a long crop into overlapping windows that a network can see without much squashing."""
    length = max(shape)
    needed = (length / (_WIDEST_LOOK * min(shape)) - _OVERLAP) / (1 - _OVERLAP)
    count = min(max(1, math.ceil(needed - 0.3)), _MOST_LOOKS)  # a little more squashing saves a look
    side = round(length / (count - (count - 1) * _OVERLAP))
    for start in np.linspace(0, length - side, count).round().astype(int).tolist():
        along, across = slice(start, start + side), slice(0, min(shape))
        yield (along, across) if shape[0] > shape[1] else (across, along)


def _fading(window: Window, photo: Shape, shape: Shape) -> Floats:
    """Weigh a look's pixels, down to 0 at each of its sides that lies inside the photo."""
    ramps = []
    for span, limit, length in zip(window, photo, shape):
        place = (np.arange(length, dtype=np.float32) + 0.5) / length
        to_ends = np.minimum(place + (span.start == 0), 1 - place + (span.stop == limit))
        ramps.append(np.minimum(1, to_ends / _FADE))
    return np.outer(*ramps)


def _part(probabilities: Floats, window: Window, shape: Shape) -> Floats:
    """Give `resize(probabilities, shape)[window]`, without making the rest."""
    down, across = np.divide(probabilities.shape, shape)
    origin = (window[1].start + 0.5) * across - 0.5, (window[0].start + 0.5) * down - 0.5
    matrix = np.array([[across, 0, origin[0]], [0, down, origin[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(probabilities, matrix, shape_of(window)[::-1], None, flags, cv2.BORDER_REPLICATE)
    )


def _scaled(window: Window, old: Shape, new: Shape) -> Window:
    rows, columns = (slice(round(s.start * n / o), round(s.stop * n / o)) for s, o, n in zip(window, old, new))
    return rows, columns


def _shifted(window: Window, by: Window) -> Window:
    rows, columns = (slice(span.start + to.start, span.stop + to.start) for span, to in zip(window, by))
    return rows, columns


def _logits(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, _SUREST, 1 - _SUREST)
    return np.log(clipped / (1 - clipped))

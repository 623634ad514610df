"""What the values of masks mean. That is decided once for a set, since one mask alone often cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bools, Bytes
from saliency_lib.pictures.picture import colours_of
from saljob.datasets.grey import GREY_TOLERANCE, flattened, is_grey
from saljob.datasets.raster import read_array
from saljob.errors import BadImage, SaljobError

_USUAL_LEVEL = 128
_LAST_CLASS = 20  # VOC's; PASCAL-S's faintest grade is 21
_MOST_LABELS = 32  # in one mask; with more values, its edges are soft
_SOLID = 0.002  # of a mask's pixels have a value that is no mere trace of an edge
_RINGED = 0.05  # of a region's outline, at most, touches the background if another value rings it
_INVERTED = 0.75  # of the border is object
_VOID = 255
# The colours that VOC, DAVIS and labelme give their labels: a label's bits go to each channel in turn.
_BITS = np.arange(256)[:, None, None] >> (3 * np.arange(3) + np.arange(3)[:, None]) & 1
_VOC_COLOURS = (_BITS << (7 - np.arange(3))).sum(axis=2) @ (1 << 16, 1 << 8, 1)


class Mask(NamedTuple):
    values: NDArray[Any]  # grey levels from 0 to 255, or labels
    kind: str = "grey"  # or "labels", or "colours" with no black, whose values are their brightness
    is_lossy: bool = False


def decode_mask(data: bytes, *, by_index: bool = False) -> Mask:
    """`by_index` takes a palette's indices for labels, whatever their colours."""
    raster = read_array(data)
    if raster.palette is not None:
        colours = raster.palette[np.flatnonzero(np.bincount(raster.pixels.ravel()))]
        is_drawn = not raster.palette[0].any() and not _is_blurred(colours.max(axis=1))
        if by_index or (is_drawn and not is_grey(colours[None])):
            return Mask(raster.pixels, "labels")
    pixels = flattened(raster)
    if pixels.ndim == 3:
        return _from_colours(pixels)
    if pixels.dtype == np.uint8:
        return Mask(pixels, is_lossy=data.startswith(b"\xff\xd8"))
    if not np.isfinite(pixels).all():
        raise BadImage("it holds NaN or infinity")
    top = pixels.max()
    if pixels.dtype.kind == "f" and top <= 1.01:
        return Mask(np.rint(pixels.clip(0, 1) * 255).astype(np.uint8))
    if top > 255 and (top >= 1 << 15 or len(np.unique(pixels)) > _MOST_LABELS):
        return Mask(colours_of(raster))
    whole = np.rint(pixels)  # a negative label, which marks what to ignore, becomes the usual one
    whole = np.where(whole < 0, _VOID, whole)
    return Mask(whole.astype(np.uint8)) if top <= 255 else Mask(whole.astype(np.uint16), "labels")


def _from_colours(rgb: Bytes) -> Mask:
    brightest = np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    if brightest.min() > GREY_TOLERANCE and np.ptp(brightest):
        return Mask(brightest, "colours")
    if _is_blurred(brightest):
        return Mask((brightest > brightest.max() // 2) * np.uint8(255))
    packed = (rgb[..., 0].astype(np.int32) << 16) | (rgb[..., 1].astype(np.int32) << 8) | rgb[..., 2]
    order = np.argsort(_VOC_COLOURS)
    labels = order[np.searchsorted(_VOC_COLOURS[order], packed).clip(max=255)].astype(np.uint8)
    if np.array_equal(_VOC_COLOURS[labels], packed):
        return Mask(labels, "labels")
    return Mask((brightest > 0) * np.uint8(255))


def _is_blurred(brightness: Bytes) -> bool:
    """Near-black values mean edges blurred by JPEG or resizing, where the outline lies halfway."""
    return bool(((brightness > 0) & (brightness <= GREY_TOLERANCE)).any())


@dataclass(frozen=True)
class Meaning:
    """Which values are object: the given `labels`, or else those above `level`."""

    level: int | None = None  # None for the usual one, with a check that it suits each mask
    labels: tuple[int, ...] = ()
    is_given: bool = False  # by the user, so that nothing is unclear

    def object_of(self, mask: Mask) -> Bools:
        if self.labels:
            return np.isin(_hardened(mask), self.labels)
        found = _Found.of(mask)
        if mask.kind == "colours":
            raise BadImage(_unclear("it is in colour with no black background"))
        if not self.is_given and found.has_void:
            raise BadImage(_unclear(f"it holds the values {_listed(found.solid)}"))
        if mask.kind == "labels" or found.top == 1:
            return mask.values > 0
        if self.level is None and 0 < found.top <= _LAST_CLASS and not found.is_soft:
            facts = f"it holds the values {_listed(found.solid)}, and the other masks hold grey levels"
            raise BadImage(_unclear(facts))
        if self.level == 0 and found.is_soft and not self.is_given:
            return mask.values > found.top // 2
        return mask.values > (_USUAL_LEVEL if self.level is None else self.level)


def meaning_of(masks: Sequence[Mask], where: object) -> Meaning:
    """From a sample of a set. Raises SaljobError where that leaves it unclear."""
    found = [_Found.of(mask) for mask in masks]
    mixed = [(mask, each) for mask, each in zip(masks, found) if len(each.solid) > 1]
    values = sorted({value for each in found for value in each.solid})
    top = max(values, default=0)
    are_labels = top <= _USUAL_LEVEL + 1 or (top < _VOID and values[0] == 0 and values[1] <= _LAST_CLASS)
    meaning = Meaning(0 if are_labels else None)

    def refuse_if(votes: Sequence[bool], what: str) -> None:
        if 2 * sum(votes) > len(votes):
            raise SaljobError(_unclear(f"the masks in {where} hold the values {_listed(values)}, {what}"))

    if 2 * sum(mask.kind == "colours" for mask in masks) > len(masks):
        raise SaljobError(
            f"the masks in {where} are in colour with no black, so what is object is unclear; {_AS_LABELS}"
        )
    refuse_if([each.solid[0] > (0 if are_labels else 64) for _, each in mixed], "and no 0 for the background")
    several = [(mask, each) for mask, each in mixed if len(each.solid) > 2 and each.solid[-1] == _VOID]
    refuse_if(
        [each.has_void or _is_ringed(mask, each) for mask, each in several], "where one may be a void outline"
    )
    cut = 0 if are_labels else _USUAL_LEVEL
    borders = [
        _border(mask.values) > (cut if mask.kind == "grey" and each.top > 1 else 0) for mask, each in mixed
    ]
    refuse_if(
        [float(border.mean()) > _INVERTED for border in borders], "and the higher ones fill their borders"
    )
    return meaning


def check_labels(labels: Sequence[int], masks: Sequence[Mask], where: object) -> None:
    """Of a whole set."""
    values = sorted({value for mask in masks for value in np.unique(_hardened(mask)).tolist()})
    if masks and not set(labels) & set(values):
        raise SaljobError(
            f"the masks in {where} hold the values {_listed(values)}, and none of --object-labels"
        )


class _Found(NamedTuple):
    solid: list[int]  # the values that fill an area, in order
    top: int
    is_soft: bool
    has_void: bool  # beside a class

    @classmethod
    def of(cls, mask: Mask) -> _Found:
        counts = _counts(mask.values)
        present = np.flatnonzero(counts)
        top = int(present[-1])
        is_soft = mask.is_lossy or (len(present) > _MOST_LABELS and mask.kind != "labels")
        if is_soft:  # JPEG leaves whole areas a little off
            top = top // 2 + int(counts[top // 2 :].argmax()) if top < _VOID else top
            middle = np.flatnonzero(counts >= 10 * _SOLID * mask.values.size).tolist()
            low = 0 if present[0] <= _LAST_CLASS else int(present[0])
            solid = [low, *(value for value in middle if low + _LAST_CLASS < value < top - _LAST_CLASS), top]
            solid = sorted(set(solid))
        else:
            solid = present[(counts[present] >= _SOLID * mask.values.size) | (present == top)].tolist()
        is_class = [0 < value <= (_VOID - 1 if mask.kind == "labels" else _LAST_CLASS) for value in solid]
        has_void = (
            top == _VOID and any(is_class) and (mask.kind == "labels" or _is_flat(mask.values, solid, is_class))
        )
        return cls(solid, top, is_soft, has_void)


def _counts(values: NDArray[Any]) -> NDArray[Any]:
    return (
        cv2.calcHist([values], [0], None, [256], [0, 256]).ravel()
        if values.dtype == np.uint8
        else np.bincount(values.ravel())
    )


def _is_flat(values: Bytes, solid: list[int], is_class: list[bool]) -> bool:
    """Whether these values make areas, as a class does, and not the ripples of JPEG."""
    classes = np.isin(values, np.array(solid)[is_class]).view(np.uint8)
    return 4 * cv2.countNonZero(cv2.erode(classes, np.ones((3, 3), np.uint8))) > cv2.countNonZero(classes)


def _is_ringed(mask: Mask, found: _Found) -> bool:
    """Whether 255 keeps the other values from the background, or one other value keeps 255 from it."""
    if found.is_soft:
        return False
    beside_background = cv2.dilate((mask.values == 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    outline = mask.values[beside_background & (mask.values > 0)]
    share = float(np.mean(outline == _VOID)) if outline.size else 0.5
    return share > 1 - _RINGED or (len(found.solid) == 3 and found.solid[1] in (127, 128) and share < _RINGED)


def _hardened(mask: Mask) -> NDArray[Any]:
    """Black and white with soft edges, as JPEG leaves it, as 0 and 255."""
    found = _Found.of(mask)
    return (
        (mask.values > _USUAL_LEVEL) * np.uint8(255)
        if found.is_soft and found.solid == [0, 255]
        else mask.values
    )


def _border(values: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _listed(values: Sequence[int]) -> str:
    return ", ".join(map(str, values if len(values) <= 12 else [*values[:8], "…", *values[-3:]]))


_AS_LABELS = "save them with a palette or as grey, and name the object's values with --object-labels"


def _unclear(facts: str) -> str:
    return f"{facts}, so what is object is unclear; name its values with --object-labels, or give --mask-level"

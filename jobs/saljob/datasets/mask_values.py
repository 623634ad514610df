"""A mask's file as one value a pixel, and the plain facts about those values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes
from saliency_lib.pictures.depth import eight_bit
from saljob.datasets.grey import GREY_TOLERANCE, flattened, is_grey
from saljob.datasets.raster import read_array
from saljob.errors import BadImage

WHITE = 255  # and, among labels, the void
NOISE = GREY_TOLERANCE  # levels by which JPEG or video's range moves black and white
_SOFT_AREA = 0.01  # of the picture, for a value to fill an area where edges are soft
_RINGED = 0.05  # of a region's outline, at most, touches the background if another value rings it
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
# The colours that VOC, DAVIS and labelme give their labels: a label's bits go to each channel in turn.
_BITS = np.arange(256)[:, None, None] >> (3 * np.arange(3) + np.arange(3)[:, None]) & 1
_VOC_COLOURS = (_BITS << (7 - np.arange(3))).sum(axis=2) @ (1 << 16, 1 << 8, 1)


@dataclass(frozen=True)
class Mask:
    values: NDArray[Any]  # grey levels, labels, or the brightness of colours
    kind: str = "grey"  # or "labels" or "colours"
    is_lossy: bool = False

    @property
    def is_grey(self) -> bool:
        return self.kind == "grey"

    @property
    def lacks_black(self) -> bool:
        return self.kind == "colours" and self.hard_values[0] > NOISE

    @property
    def top(self) -> int:
        return self.hard_values[-1]

    @cached_property
    def hard_values(self) -> list[int]:
        return np.flatnonzero(self._counts).tolist()

    @cached_property
    def is_soft(self) -> bool:
        """Whether its edges are ramps or ripples, in which values last for one pixel, and not steps."""
        return self.kind != "labels" and len(self.hard_values) > 2 and (self.is_lossy or has_ramps(self.values))

    @cached_property
    def areas(self) -> list[int]:
        """The values that fill areas, in order, and are no mere traces of an edge. The darkest counts too."""
        if len(self.hard_values) <= 2 or self.kind == "labels":
            return self.hard_values
        is_flat = cv2.morphologyEx(self.values, cv2.MORPH_GRADIENT, _CROSS) == 0
        inner = np.asarray(cv2.calcHist([self.values], [0], is_flat.view(np.uint8), [256], [0, 256])).ravel()
        least = (
            np.maximum(self._counts / 2, _SOFT_AREA * self.values.size)
            if self.is_soft
            else np.maximum(self._counts / 20, 1)
        )
        found = np.flatnonzero(inner >= least).tolist()
        if self.is_soft:  # JPEG leaves whole areas a little off
            found = [value for value in found if NOISE < value < self.top - NOISE]
        darkest = 0 if self.is_soft and self.hard_values[0] <= NOISE else self.hard_values[0]
        return sorted({darkest, *found, self.top})

    @property
    def hardened(self) -> NDArray[Any]:
        """The values, with 0 and 255 for a black and white whose edges are soft, as JPEG leaves them."""
        is_blurred = self.is_soft and len(self.areas) == 2 and self.top >= WHITE - NOISE
        return (self.values > WHITE // 2 + 1) * np.uint8(WHITE) if is_blurred else self.values

    @property
    def has_a_ring(self) -> bool:
        """Whether 255 keeps the other values from the background, or a middle grey keeps 255 from it."""
        beside_background = cv2.dilate((self.values == 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        outline = self.values[beside_background & (self.values > 0)]
        share = float(np.mean(outline == WHITE)) if outline.size else 0.5
        return share > 1 - _RINGED or (self.areas in ([0, 127, WHITE], [0, 128, WHITE]) and share < _RINGED)

    def not_black(self) -> Bytes:
        """Give 255 there. A soft edge lies halfway up to the brightest value near it."""
        if not self.is_soft:
            return (self.values > 0) * np.uint8(WHITE)
        floor = min(NOISE, self.top // 2, *(area // 2 for area in self.areas[1:]))
        near = np.asarray(cv2.dilate(self.values, np.ones((7, 7), np.uint8)), np.uint8)
        is_bright = self.values > np.maximum(near // 2, floor)
        # A dark label beside a bright one is no edge of that, since no black is near.
        is_inside = np.asarray(cv2.erode(self.values, np.ones((7, 7), np.uint8))) > floor
        return (is_bright | is_inside) * np.uint8(WHITE)

    @cached_property
    def _counts(self) -> NDArray[Any]:
        if self.values.dtype == np.uint8:
            return np.asarray(cv2.calcHist([self.values], [0], None, [256], [0, 256])).ravel()
        return np.bincount(self.values.ravel())


def decode_mask(data: bytes, *, by_index: bool = False) -> Mask:
    """Decode a mask's values. `by_index` takes a palette's indices for labels, whatever their colours."""
    raster, is_lossy = read_array(data), data.startswith(b"\xff\xd8") or data[8:16] == b"WEBPVP8 "
    if raster.palette is not None:
        colours = raster.palette[np.flatnonzero(np.bincount(raster.pixels.ravel()))]
        is_drawn = not raster.palette[0].any() and not is_grey(colours[None])
        if by_index or (is_drawn and (len(colours) <= 3 or not has_ramps(raster.pixels))):
            return Mask(raster.pixels, "labels")
    pixels = flattened(raster)
    if pixels.ndim == 3:
        return _from_colours(pixels, is_lossy)
    return Mask(pixels, "grey", is_lossy) if pixels.dtype == np.uint8 else _from_deep_values(pixels)


def has_ramps(values: NDArray[Any]) -> bool:
    """Tell whether, along rows and columns, over a quarter of the changes in value last for one pixel."""
    changes = single = 0
    for lines in (values[:: 1 + len(values) // 400], values[:, :: 1 + values.shape[1] // 400].T):
        differs = lines[:, 1:] != lines[:, :-1]
        changes += int(np.count_nonzero(differs))
        single += int(np.count_nonzero(differs[:, 1:] & differs[:, :-1]))
    return bool(4 * single > changes)


def _from_colours(rgb: Bytes, is_lossy: bool) -> Mask:
    brightest = np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    if not is_lossy and not (brightest & 31).any():  # as all of VOC's colours for the first labels are
        packed = (rgb[..., 0].astype(np.int32) << 16) | (rgb[..., 1].astype(np.int32) << 8) | rgb[..., 2]
        order = np.argsort(_VOC_COLOURS)
        labels = order[np.searchsorted(_VOC_COLOURS[order], packed).clip(max=255)].astype(np.uint8)
        if np.array_equal(_VOC_COLOURS[labels], packed):
            return Mask(labels, "labels")
    if (rgb == rgb[0, 0]).all() or (not is_lossy and not brightest.min() and not has_ramps(brightest)):
        return Mask((brightest > 0) * np.uint8(WHITE), "labels")
    return Mask(brightest, "colours", is_lossy)


def _from_deep_values(values: NDArray[Any]) -> Mask:
    """Scale levels to 8 bits, and leave labels as they are."""
    if not np.isfinite(values).all():
        raise BadImage("it holds NaN or infinity")
    top = values.max()
    if values.dtype.kind == "f" and top <= 1.01:
        return Mask(np.rint(values.clip(0, 1) * WHITE).astype(np.uint8))
    whole = np.rint(values).astype(np.int64)
    whole[whole < 0] = WHITE  # a negative label marks what to ignore
    if top <= WHITE:
        return Mask(whole.astype(np.uint8))
    if top == 0xFFFF and not has_ramps(whole):
        return Mask((-(-whole // 257)).astype(np.uint8))  # rounded up, so that no label becomes background
    if has_ramps(whole):
        return Mask(eight_bit(values))
    return Mask(whole if top <= 1 << 24 else np.sign(whole), "labels")

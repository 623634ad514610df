"""What the values of masks mean. docs/masks.md states these rules whole.

One mask alone often cannot tell, so a rule is chosen for the set. Every mask is then checked against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saliency_lib.arrays import Bytes
from saljob.datasets.mask_values import NOISE, WHITE, Mask
from saljob.errors import BadImage, SaljobError

HALF = 128
_LAST_CLASS = 20  # VOC's; PASCAL-S's faintest grade is 21
_GRADED_SHARE = 0.2  # of a set's masks with grey also have white, if grey is a grade; in PASCAL-S, over half
_INVERTED, _PERHAPS_INVERTED = 0.97, 0.75  # of a mask's border is object
_INVERTED_SHARE = 0.1
GRADES, LABELS, BINARY = "grades", "labels", "black and white"
_ADVICE = "so what is object is unclear; name its values with --object-labels, or give --mask-level"


@dataclass(frozen=True)
class Meaning:
    """Says which values are object: by the user's `labels` or `level`, or else by the set's rule."""

    level: int | None = None
    labels: tuple[int, ...] = ()
    drawn_on: str | None = None  # the "upright" photo or its "stored" pixels, if the user has said
    kind: str = BINARY

    @property
    def is_given(self) -> bool:
        return self.level is not None or bool(self.labels)

    @property
    def rule(self) -> str:
        if self.labels:
            return f"object where the value is {' or '.join(map(str, self.labels))}"
        if self.level is not None:
            return f"object above {self.level}"
        return (
            f"{self.kind}, with object {'wherever it is not black' if self.kind == LABELS else f'above {HALF}'}"
        )

    def alpha_of(self, mask: Mask) -> Bytes:
        """Give levels that are above `HALF` on the object, and soft where the mask is a matte."""
        if self.labels:
            return np.isin(mask.hardened, self.labels) * np.uint8(WHITE)
        if self.level is not None and mask.is_grey and mask.top > 1:
            return (mask.values > self.level) * np.uint8(WHITE)
        if not self.is_given and (problem := _unclear(mask) or self._disagreement(mask)):
            raise BadImage(f"it has {problem}, {_ADVICE}")
        alpha = self._read(mask)
        if not self.is_given and _object_on_border(alpha) > _INVERTED:
            raise BadImage(f"its object fills its border, as if it were inverted, {_ADVICE}")
        return alpha

    def _read(self, mask: Mask) -> Bytes:
        is_degree = mask.is_grey and mask.top > 1 and (self.kind == GRADES or _is_black_and_white(mask))
        return mask.values if is_degree else mask.not_black()

    def _disagreement(self, mask: Mask) -> str | None:
        if self.kind == GRADES and mask.is_grey and 1 < mask.top <= _LAST_CLASS and not mask.is_soft:
            return f"the labels {_listed(mask.areas)}, where the other masks have grades"
        if self.kind != GRADES and _has_grades(mask) and not mask.is_soft:
            return f"the grades {_listed(mask.areas)}, where the other masks are {self.kind}"
        if self.kind == BINARY and _is_dim(mask):
            return f"the values {_listed(mask.areas)}, where the other masks are {self.kind}"
        return None


def meaning_of(masks: Sequence[Mask], where: object) -> Meaning:
    """Choose the rule from a sample of a set. Raises SaljobError if the set as a whole is unclear."""
    masks = [mask for mask in masks if mask.top]
    problems = list(filter(None, map(_unclear, masks)))
    if 2 * len(problems) > len(masks):
        raise SaljobError(f"the masks in {where} have {problems[0]}, {_ADVICE}")
    graded = sum(_has_grades(mask) and not _unclear(mask) for mask in masks)
    dim = sum(map(_is_dim, masks))
    white = sum(mask.is_grey and _is_black_and_white(mask) for mask in masks)
    meaning = Meaning(
        kind=GRADES
        if graded > _GRADED_SHARE * (graded + dim)
        else BINARY
        if 2 * white >= len(masks)
        else LABELS
    )
    borders = [_object_on_border(meaning._read(mask)) for mask in masks if not _unclear(mask)]
    inverted = sum(border > _PERHAPS_INVERTED for border in borders)
    if inverted >= max(min(2, len(borders)), _INVERTED_SHARE * len(borders), 1):
        values = _listed(sorted({value for mask in masks for value in mask.areas}))
        share = f"{inverted} of {len(borders)} that were looked at"
        raise SaljobError(
            f"the masks in {where} have the values {values}, and in {share} the higher fill the border, "
            f"as if they were inverted, {_ADVICE}"
        )
    return meaning


def labels_missing(values: set[int], where: object) -> SaljobError:
    return SaljobError(
        f"the masks in {where} hold the values {_listed(sorted(values))}, and none of --object-labels"
    )


def _unclear(mask: Mask) -> str | None:
    """Say what makes a mask unclear under any rule."""
    areas, values = mask.areas, f"the values {_listed(mask.areas)}"
    if mask.lacks_black:
        return "colours and no black"
    if len(areas) > 1 and areas[0] > 0 and not (areas[0] <= NOISE and _is_black_and_white(mask)):
        return f"{values}, and no 0 for the background"
    if mask.is_soft and mask.is_grey and 0 < mask.top <= NOISE // 2 and len(mask.hard_values) > 2:
        return "only faint, blurred values"
    last_class = _LAST_CLASS if mask.is_grey else WHITE - 1
    has_class = any(0 < value <= last_class for value in areas[1:])
    if mask.top == WHITE and len(areas) > 2 and not mask.is_soft and (has_class or mask.has_a_ring):
        return f"{values}, where one may be a void outline"
    return None


def _reaches_white(mask: Mask) -> bool:
    return mask.top >= WHITE - NOISE if mask.is_soft or len(mask.areas) <= 2 else mask.top == WHITE


def _is_dim(mask: Mask) -> bool:
    """Tell whether it has grey and no white, so that its values may be either labels or grades."""
    return mask.is_grey and mask.top > 1 and not _reaches_white(mask)


def _is_black_and_white(mask: Mask) -> bool:
    return _reaches_white(mask) and (mask.is_soft or not _has_grades(mask))


def _has_grades(mask: Mask) -> bool:
    """Tell whether areas of grey lie beside white."""
    return (
        mask.is_grey
        and _reaches_white(mask)
        and any(_LAST_CLASS < area < mask.top - NOISE * mask.is_soft for area in mask.areas)
    )


def _object_on_border(alpha: Bytes) -> float:
    """Give the share of the border that is object, or 0 if there is no background at all."""
    border = np.concatenate([alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]]) > HALF
    return float(border.mean()) if border.any() and alpha.min() <= HALF else 0


def _listed(values: Sequence[int]) -> str:
    return ", ".join(map(str, values if len(values) <= 12 else [*values[:8], "…", *values[-3:]]))

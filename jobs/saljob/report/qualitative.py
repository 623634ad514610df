"""The figure of photos, masks and maps side by side, each with an enlarged inset of the same place."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from saliency_lib.arrays import Bytes, Floats, resampled, scaled_shape, shrunk
from saliency_lib.pictures.picture import as_rgb
from saljob.report.style import POINTS, WIDTHS, Style, inches_of, saved, styled

type Row = Sequence[Bytes | None]

_CELL_PIXELS, _PNG_DPI = 480, 400
_INSET, _ENLARGED = 0.18, 0.5  # of the picture's shorter side: the place that is shown, and its inset
_FRAME = (230, 30, 30)
_GAP = 0.012  # inches
_MOST_COLUMNS = 9


def with_insets(pictures: Iterable[Bytes | None], guide: Sequence[Bytes]) -> list[Bytes | None]:
    """Shrink one image's pictures, and enlarge in each the place where the maps of `guide` differ most."""
    if not guide:
        return [None if each is None else as_rgb(shrunk(each, _CELL_PIXELS)) for each in pictures]
    shape = scaled_shape(guide[0].shape, _CELL_PIXELS / max(guide[0].shape))
    side, large = (max(1, round(share * min(shape))) for share in (_INSET, _ENLARGED))
    maps = np.array([resampled(each, shape) for each in guide], np.float32)
    outline = cv2.morphologyEx(maps[0], cv2.MORPH_GRADIENT, np.ones((5, 5)))
    sums = cv2.integral(outline * (maps.std(axis=0) + 8))
    interest = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    top, left = map(int, np.unravel_index(interest.argmax(), interest.shape))
    # The inset goes into the corner that is furthest from its place.
    y, x = (0 if 2 * start + side > length else length - large for start, length in zip((top, left), shape))

    def framed(whole: Bytes) -> Bytes:
        cell, (down, across) = as_rgb(resampled(whole, shape)).copy(), np.divide(whole.shape[:2], shape)
        place = whole[int(top * down) :, int(left * across) :][
            : max(1, round(side * down)), : max(1, round(side * across))
        ]
        cell[y : y + large, x : x + large] = as_rgb(resampled(place, (large, large)))
        for corner, length in (((left, top), side), ((x, y), large)):
            cv2.rectangle(cell, (*corner, length, length), _FRAME, 3)
        return cell

    return [None if each is None else framed(each) for each in pictures]


def qualitative(labels: Sequence[str], rows: Sequence[Row], style: Style) -> dict[str, bytes]:
    """Draw a row per image; or, with many methods, a column."""
    names, width = [style.short_name(label) for label in labels], WIDTHS[style.width or "page"]
    shapes = [next((each.shape for each in row if each is not None), (3, 4)) for row in rows]
    aspects = np.clip([shape[1] / shape[0] for shape in shapes], 0.5, 2.5)
    longest = max(map(inches_of, names)) + 0.08
    if is_turned := len(labels) > _MOST_COLUMNS * width / WIDTHS["page"] and len(rows) < len(labels):
        tall = min((width - longest) / aspects.sum(), 9 / len(labels))
        lefts, tops = longest + tall * np.cumsum([0, *aspects]), tall * np.arange(len(labels) + 1)
    else:
        wide = width / len(labels)
        lefts, tops = (
            wide * np.arange(len(labels) + 1),
            (0.16 if longest < wide else longest) + np.cumsum([0, *wide / aspects]),
        )
    with styled():
        figure = Figure((width, height := tops[-1]), dpi=_PNG_DPI)
        sheet = np.full((int(height * _PNG_DPI), int(width * _PNG_DPI), 3), 255, np.uint8)
        for column, (label, name) in enumerate(zip(labels, names)):
            font = {"size": POINTS, "weight": "bold" if label == style.ours else "normal"}
            if is_turned:
                place = (longest - 0.04) / width, 1 - tops[column : column + 2].mean() / height
                figure.text(*place, name, font, ha="right", va="center")
            else:
                place = lefts[column : column + 2].mean() / width, 1 - (tops[0] - 0.03) / height
                figure.text(*place, name, font, ha="center", va="bottom", rotation=0 if longest < wide else 90)
            for number, row in enumerate(rows):
                x, y = (number, column) if is_turned else (column, number)
                _paste(sheet, row[column], tops[y : y + 2], lefts[x : x + 2])
        # One picture of all cells is drawn many times as fast as a pair of axes for each.
        figure.figimage(sheet, zorder=-1)
        return saved(figure, "qualitative", ("png", "pdf"))


def _paste(sheet: Bytes, picture: Bytes | None, down: Floats, across: Floats) -> None:
    """Fill the cell between these inches. A method that has no map there gets a dash."""
    rows, columns = (
        slice(*np.rint(np.add(span, [_GAP, -_GAP]) * _PNG_DPI).astype(int)) for span in (down, across)
    )
    if not (cell := sheet[rows, columns]).size:
        return
    if picture is None:
        y, x = np.array(cell.shape[:2]) // 2
        cell[y - 1 : y + 2, x - 12 : x + 12] = 0
    else:
        cell[:] = resampled(picture, cell.shape)

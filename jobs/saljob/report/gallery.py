"""Thumbnails of a few images: the best, typical and worst cases, or an even sample."""

import base64
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from saliency_lib.arrays import Bytes, resize
from saliency_lib.metrics.image import SCALARS
from saliency_lib.toolkit.sizes import working_shape
from saljob.datasets.dataset import Reader
from saljob.datasets.decode import as_seen, decode
from saljob.errors import BadImage, DamagedStore
from saljob.report.findings import Column, Findings

_ROWS_PER_SECTION = 4
_LONGEST_SIDE = 260
_TOTAL_PIXELS = 5_000_000  # even of noise, their JPEGs keep the page under 10 MB


class Cell(NamedTuple):
    source: str | None  # a data URL
    score: float | None = None


class Row(NamedTuple):
    name: str
    cells: list[Cell]


class Gallery(NamedTuple):
    titles: list[str]
    sections: dict[str, list[Row]]


def make_gallery(findings: Findings) -> Gallery:
    columns: list[tuple[str, Column, Callable[[Any], Bytes]]] = []
    if findings.photos:
        columns.append(("Photo", findings.photos, _small_photo))
    if findings.masks:
        columns.append(("Mask", findings.masks, lambda mask: mask * np.uint8(255)))
    first_map = len(columns)
    columns += [(maps.label, (maps.reader, maps.addresses), np.asarray) for maps in findings.maps]
    side = min(_LONGEST_SIDE, int((_TOTAL_PIXELS / (3 * _ROWS_PER_SECTION * len(columns))) ** 0.5))

    def row(case: tuple[int, list[float]]) -> Row:
        number, scores = case
        sources = [
            _thumbnail(reader, addresses[number], shown, side) for _, (reader, addresses), shown in columns
        ]
        maps = [Cell(source, *scores[m : m + 1]) for m, source in enumerate(sources[first_map:])]
        return Row(findings.names[number], [*map(Cell, sources[:first_map]), *maps])

    with ThreadPoolExecutor(2) as threads:
        sections = {title: list(threads.map(row, cases)) for title, cases in _cases(findings).items() if cases}
    if findings.photos and not any(row.cells[0].source for rows in sections.values() for row in rows):
        sections = {title: [Row(row.name, row.cells[1:]) for row in rows] for title, rows in sections.items()}
        del columns[0]
    return Gallery([title for title, _, _ in columns], sections)


def _small_photo(data: bytes) -> Bytes:
    picture = as_seen(decode(data, reduce=True))
    return picture.resized(working_shape(*picture.shape))


def _cases(findings: Findings) -> dict[str, list[tuple[int, list[float]]]]:
    """By section, each chosen image's number and its adaptive F by method."""
    if not findings.is_scored:
        mapped = np.flatnonzero(np.logical_or.reduce([maps.addresses.astype(bool) for maps in findings.maps]))
        return {"A sample": [(number, []) for number in _spread(mapped, 3 * _ROWS_PER_SECTION)]}
    numbers, scores = findings.per_image
    f = scores[:, :, SCALARS.index("adaptive_f")]
    ranking = np.argsort(-f.mean(axis=1), kind="stable")
    ends = min(_ROWS_PER_SECTION, (len(ranking) + 1) // 2)
    best, middle, worst = ranking[:ends], ranking[ends:-ends], ranking[ends:][::-1][:ends]
    sections = {"Best cases": best, "Typical cases": _spread(middle, _ROWS_PER_SECTION), "Worst cases": worst}
    return {title: [(int(numbers[i]), f[i].tolist()) for i in chosen] for title, chosen in sections.items()}


def _spread(values: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(values))
    return values[(2 * np.arange(count) + 1) * len(values) // max(2 * count, 1)]


def _thumbnail(reader: Reader[Any], address: Any, shown: Callable[[Any], Bytes], side: int) -> str | None:
    try:
        pixels = None if address is None else shown(replace(reader).read(address))  # a copy for this thread
    except (BadImage, DamagedStore, OSError):
        pixels = None
    if pixels is None:
        return None
    scale = min(1, side / max(pixels.shape[:2]))
    small = resize(pixels, tuple(max(1, round(length * scale)) for length in pixels.shape[:2]))
    Image.fromarray(small).save(file := io.BytesIO(), "JPEG", quality=80)
    return data_url("image/jpeg", file.getvalue())


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"

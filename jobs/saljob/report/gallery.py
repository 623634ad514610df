"""Small pictures of photos, masks and maps."""

import base64
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import simplejpeg

from saliency_lib.arrays import Bytes, resampled, scaled_shape, shrunk
from saliency_lib.pictures.picture import as_rgb, as_seen
from saljob.datasets.decode import decode
from saljob.datasets.masks import MaskFiles
from saljob.datasets.turned import lined_up
from saljob.errors import BadImage, DamagedStore
from saljob.report import cases
from saljob.report.findings import Column, Findings

PHOTO, MASK = -2, -1  # beside the methods' positions
_LONGEST_SIDE, _KEPT_SIDE = 260, 400
_LARGE_FILE, _INLINE_SIDE = 2 << 20, 2000
_TOTAL_PIXELS = 5_000_000  # even of noise, their JPEGs keep the page under 10 MB


class Pictures:
    def __init__(self, findings: Findings) -> None:
        self._columns: dict[int | None, Column | None] = {PHOTO: findings.photos, MASK: findings.masks}
        self._columns |= {m: (maps.reader, maps.addresses) for m, maps in enumerate(findings.maps)}
        self.get = cache(self._get)

    def whole(self, column: int | None, number: int) -> Bytes | None:
        """Give a photo, mask or map in all its detail, or None if it cannot be had."""
        if not (found := self._columns.get(column)) or found[1][number] is None:
            return None
        try:
            value = replace(found[0]).read(found[1][number])
            if column == PHOTO:
                return as_seen(decode(value, reduce=2 if len(value) > _LARGE_FILE else 1)).rgb
            return self._upright(value * np.uint8(255), number) if column == MASK else value
        except BadImage, DamagedStore, OSError:
            return None

    def _get(self, column: int | None, number: int) -> Bytes | None:
        whole = self.whole(column, number)
        return None if whole is None else as_rgb(shrunk(whole, _KEPT_SIDE))

    def _upright(self, mask: Bytes, number: int) -> Bytes:
        photos, masks = self._columns[PHOTO], self._columns[MASK]
        with suppress(BadImage, OSError):
            if photos and masks and isinstance(masks[0], MaskFiles) and photos[1][number] is not None:
                return lined_up(mask, replace(photos[0]).read(photos[1][number]), masks[0].meaning.drawn_on)
        return mask


class Thumbnail(NamedTuple):
    title: str
    source: str | None  # a data URL
    score: float | None


type Sections = dict[str, list[tuple[str, list[Thumbnail]]]]  # by title: each image's name and its row


def galleries(findings: Findings, pictures: Pictures) -> tuple[Sections, dict[str, Sections]]:
    """Make the gallery of all methods, and each one's own."""
    overall = cases.overall(findings)
    own = {
        maps.label: cases.of_method(findings, m) for m, maps in enumerate(findings.maps) if findings.is_scored
    }
    every = [case for sections in (overall, *own.values()) for section in sections.values() for case in section]
    side = min(_LONGEST_SIDE, int((_TOTAL_PIXELS / max(1, sum(2 + len(case.scores) for case in every))) ** 0.5))
    given = [
        column
        for column in (PHOTO, MASK)
        if any(pictures.get(column, case.number) is not None for case in every)
    ]
    titles = {PHOTO: "Photo", MASK: "Mask"} | {m: maps.label for m, maps in enumerate(findings.maps)}

    def row(case: cases.Case) -> tuple[str, list[Thumbnail]]:
        columns = dict.fromkeys(given) | case.scores
        thumbnails = [
            Thumbnail(titles[c], _source(pictures.get(c, case.number), side), score)
            for c, score in columns.items()
        ]
        return findings.names[case.number], thumbnails

    def shown(sections: dict[str, list[cases.Case]]) -> Sections:
        return {title: list(map(row, section)) for title, section in sections.items() if section}

    return shown(overall), {label: shown(sections) for label, sections in own.items()}


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def inline_copy(figure: bytes) -> str | None:
    return _source(decode(figure).rgb, _INLINE_SIDE)


def _source(rgb: Bytes | None, side: int) -> str | None:
    return (
        None
        if rgb is None
        else data_url(
            "image/jpeg",
            simplejpeg.encode_jpeg(
                resampled(rgb, scaled_shape(rgb.shape, min(1, side / max(rgb.shape)))), 80, "RGB", "420"
            ),
        )
    )

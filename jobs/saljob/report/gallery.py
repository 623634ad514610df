"""Small pictures of photos, masks and maps."""

import base64
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import simplejpeg

from saliency_lib.arrays import Bytes, shrunk
from saliency_lib.pictures.picture import as_rgb, as_seen
from saliency_lib.toolkit.sizes import working_shape
from saljob.datasets.decode import decode
from saljob.errors import BadImage, DamagedStore
from saljob.report import cases
from saljob.report.findings import Column, Findings

PHOTO, MASK = -2, -1  # beside the methods' positions
_LONGEST_SIDE, _KEPT_SIDE = 260, 400
_TOTAL_PIXELS = 5_000_000  # even of noise, their JPEGs keep the page under 10 MB


class Pictures:
    def __init__(self, findings: Findings) -> None:
        self._columns: dict[int, Column | None] = {PHOTO: findings.photos, MASK: findings.masks}
        self._columns |= {m: (maps.reader, maps.addresses) for m, maps in enumerate(findings.maps)}
        self.get = cache(self._get)

    def _get(self, column: int, number: int) -> Bytes | None:
        """RGB, or None if it cannot be had."""
        found = self._columns[column]
        try:
            value = None if not found or found[1][number] is None else replace(found[0]).read(found[1][number])
            if value is not None and column == PHOTO:
                picture = as_seen(decode(value, reduce=True))
                value = picture.resized(working_shape(*picture.shape))
        except BadImage, DamagedStore, OSError:
            return None
        return (
            None
            if value is None
            else as_rgb(shrunk(value * np.uint8(255) if column == MASK else value, _KEPT_SIDE))
        )


class Thumbnail(NamedTuple):
    title: str
    source: str | None  # a data URL
    score: float | None


type Sections = dict[str, list[tuple[str, list[Thumbnail]]]]  # by title: each image's name and its row


def galleries(findings: Findings, pictures: Pictures) -> tuple[Sections, dict[str, Sections]]:
    """That of all methods, and each one's own."""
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


def _source(rgb: Bytes | None, side: int) -> str | None:
    return (
        None
        if rgb is None
        else data_url("image/jpeg", simplejpeg.encode_jpeg(shrunk(rgb, side), 80, "RGB", "420"))
    )

"""The files that list what an export holds: objects.csv, COCO's annotations.json and YOLO's data.yaml."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from saliency_lib.objects import Box
from saljob.commands.export.look import Look
from saljob.datasets.manifest import Drawn
from saljob.report.spreadsheet import csv_of, distinct

type Held = list[tuple[str, Drawn]]  # each map with its file, sorted
type Columns = Mapping[str, dict[str, Any]]  # the source's others, by image


def indexes_of(look: Look) -> Mapping[str, Callable[[Held, Columns], bytes]]:
    if look.boxes:
        return {"objects.csv": _boxes}
    return {"coco": {"annotations.json": _coco}, "yolo": {"data.yaml": _yolo}}.get(look.kind, {})


def _boxes(held: Held, columns: Columns) -> bytes:
    header, others = ("image", "method", "object", *Box._fields), next(iter(columns.values()), {})
    rows = (
        (drawn.image, drawn.label, number, *box, *columns.get(drawn.image, {}).values())
        for drawn in sorted((drawn for _, drawn in held), key=lambda drawn: (drawn.image, drawn.label))
        for number, box in enumerate(drawn.objects or [], 1)
    )
    return csv_of([(*header, *distinct(others, header)), *rows])


def _coco(held: Held, columns: Columns) -> bytes:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (file, drawn) in enumerate(held, 1):
        own = {
            "id": number,
            "file_name": file.removeprefix("images/"),
            "name": drawn.image,
            "method": drawn.label,
        }
        own |= {side: drawn.objects[side] for side in ("height", "width")}
        others = columns.get(drawn.image, {})
        images.append(own | dict(zip(distinct(others, own), others.values())))
        for each in drawn.objects["annotations"]:
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "category_id": 1, "iscrowd": 0, **each}
            )
    info = {"description": "Salient objects, labelled by a model unless their method is 'corrected'"}
    whole = {
        "info": info,
        "categories": [{"id": 1, "name": "object"}],
        "images": images,
        "annotations": annotations,
    }
    return json.dumps(whole, default=str).encode()


def _yolo(held: Held, columns: Columns) -> bytes:
    return b"train: images\nval: images  # point this at other pictures\nnames:\n  0: object\n"

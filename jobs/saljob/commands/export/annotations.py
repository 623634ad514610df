"""A mask's objects as COCO and YOLO write them."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Floats

_TOLERANCE = 0.6  # pixels by which a polygon may depart from the outline
_SPECK = 16  # pixels, or a thousandth of all objects' if that is more


def coco_objects(mask: Bytes) -> dict[str, Any]:
    """Give the picture's size, and each object's compressed RLE, box and area."""
    from pycocotools import mask as rle

    found = []
    for (left, top), part in _objects_in(mask):
        whole = np.zeros(mask.shape, np.uint8, order="F")
        whole[top : top + part.shape[0], left : left + part.shape[1]] = part
        segmentation = {"size": list(mask.shape), "counts": rle.encode(whole)["counts"].decode()}
        found.append(
            {"segmentation": segmentation, "bbox": [left, top, *part.shape[::-1]], "area": int(part.sum())}
        )
    return {"height": mask.shape[0], "width": mask.shape[1], "annotations": found}


def yolo_lines(mask: Bytes) -> bytes:
    """Give a line for each object: class 0, and its polygon's x and y as shares of the picture."""
    lines = []
    for corner, part in _objects_in(mask):
        points = ((_polygon_of(part)[:, ::-1] + corner) / mask.shape[::-1]).clip(0, 1)
        lines.append(f"0 {' '.join(f'{value:.6f}' for value in points.ravel())}\n")
    return "".join(lines).encode()


def _objects_in(mask: Bytes) -> Iterator[tuple[tuple[int, int], Bools]]:
    """Give each connected object, largest first: its box's corner, and its pixels in that box."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    areas = np.asarray(boxes)[1:, cv2.CC_STAT_AREA]
    for label in 1 + np.argsort(-areas, kind="stable"):
        left, top, width, height, area = boxes[label].tolist()
        if area >= min(max(_SPECK, areas.sum() / 1000), areas.max()):
            yield (left, top), np.asarray(labels[top : top + height, left : left + width] == label)


def _polygon_of(part: Bools) -> Floats:
    """Trace (row, column) corners. YOLO has no holes, so each is joined to the outline by a cut of no width."""
    from skimage.measure import approximate_polygon, find_contours

    rings = sorted(
        find_contours(np.pad(part, 1), 0.5, fully_connected="high"),
        key=lambda ring: -np.ptp(ring, axis=0).sum(),
    )
    polygon, *holes = (approximate_polygon(ring - 0.5, _TOLERANCE) for ring in rings)
    polygon = polygon if len(polygon) > 3 else rings[0] - 0.5
    for hole in (hole for hole in holes if len(hole) > 3):
        at = int(np.linalg.norm(polygon - hole[0], axis=1).argmin())
        polygon = np.concatenate([polygon[: at + 1], hole, polygon[at:]])
    return polygon[:-1]

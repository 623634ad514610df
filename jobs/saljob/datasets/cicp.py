"""Finds the code numbers (CICP, or nclx) by which a HEIC or AVIF file states its main picture's colours."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from saliency_lib.pictures.cicp import Cicp


def cicp_of(data: bytes) -> Cicp | None:
    """Read the colour code numbers of the main picture; a thumbnail or a gain map has its own."""
    with suppress(LookupError, struct.error):
        meta = dict(_boxes(dict(_boxes(memoryview(data)))[b"meta"][4:]))
        properties = dict(_boxes(meta[b"iprp"]))
        listed, main = list(_boxes(properties[b"ipco"])), int.from_bytes(meta[b"pitm"][4:])
        numbers = dict(_associations(properties[b"ipma"]))
        for item in (main, *_tiles_of(main, meta.get(b"iref"))):
            for kind, body in (listed[number - 1] for number in numbers.get(item, ()) if number):
                if kind == b"colr" and body[:4] == b"nclx":
                    return Cicp(*struct.unpack_from(">HH", body, 4))
    return None


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8 and (size := int.from_bytes(data[:4])) >= 8:
        yield bytes(data[4:8]), data[8:size]
        data = data[size:]


def _associations(box: memoryview) -> Iterator[tuple[int, list[int]]]:
    """Give each item with the numbers of its properties."""
    item_bytes, number_bytes, at = 4 if box[0] else 2, 1 + (box[3] & 1), 8
    while at < len(box):
        item, count, at = int.from_bytes(box[at : at + item_bytes]), box[at + item_bytes], at + item_bytes + 1
        starts = range(at, at := at + count * number_bytes, number_bytes)
        yield item, [int.from_bytes(box[i : i + number_bytes]) % (1 << 8 * number_bytes - 1) for i in starts]


def _tiles_of(item: int, references: memoryview | None) -> Iterator[int]:
    for kind, body in _boxes(references[4:]) if references else ():
        size = 4 if references and references[0] else 2
        if kind == b"dimg" and int.from_bytes(body[:size]) == item:
            yield int.from_bytes(body[size + 2 : 2 * size + 2])

"""JPEG's pixels, from libjpeg-turbo with its warnings. Pillow hides those, and fills lost data with grey."""

import re

import simplejpeg

from saliency_lib.arrays import Bytes
from saljob.errors import CUT_SHORT, BadImage

_END, _SCAN, _JFIF = b"\xff\xd9", 0xDA, 0xE0
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_SPARE_BYTES = 16  # some cameras leave a few before a marker
_EXTRA = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_COLOUR_SPACES = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}


def jpeg_pixels(data: bytes, mode: str, shape: tuple[int, int], reduction: int) -> Bytes:
    """(H, W), (H, W, 3) or (H, W, 4) by Pillow's `mode`, at 1 / `reduction` of `shape`."""
    height, width = (-(-length // reduction) for length in shape)
    options = {"min_height": height, "min_width": width, "min_factor": reduction} if reduction > 1 else {}
    data, scan_start = _with_plain_header(data)
    try:
        pixels = simplejpeg.decode_jpeg(data, _COLOUR_SPACES[mode], strict=True, **options)
    except ValueError as warning:
        _refuse_unless_harmless(str(warning), data, scan_start)
        pixels = simplejpeg.decode_jpeg(data, _COLOUR_SPACES[mode], strict=False, **options)
    return pixels[..., 0] if mode == "L" else ~pixels if mode == "CMYK" else pixels


def _with_plain_header(data: bytes) -> tuple[bytes, int]:
    """And where its picture starts. Only the first warning is told, so none must be about a header's quirk."""
    header, at = [data[:2]], 2
    while (found := _SEGMENT.search(data, at)) and found[0][1] != _SCAN:
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        segment = data[found.start() : at]
        is_jfif = segment[1] == _JFIF and segment[4:9] == b"JFIF\0"
        header.append(segment[:9] + b"\1" + segment[10:] if is_jfif else segment)  # the only version it knows
    plain, start = b"".join(header), found.start() if found else at
    return data if plain == data[:start] else plain + data[start:], len(plain)


def _refuse_unless_harmless(warning: str, data: bytes, scan_start: int) -> None:
    if "subsampling" in warning:
        raise BadImage("it is a JPEG with a rare chroma layout, such as 4:1:0, that is not read; save it again")
    if (end := data.find(_END, scan_start)) < 0:
        raise BadImage(CUT_SHORT)
    if extra := _EXTRA.search(warning):
        # Zeros before the end are padding only if none of them was decoded as picture.
        count, zeros = int(extra[1]), end - len(data[:end].rstrip(b"\0"))
        if count <= _SPARE_BYTES or (int(extra[2], 16) == _END[1] and abs(zeros - count) <= _SPARE_BYTES):
            return
    elif "Invalid SOS parameters" in warning:  # unused fields, which some phones leave at 0
        return
    raise BadImage(f"the file is damaged, and part of its picture is lost ({warning.rpartition('(): ')[2]})")

"""JPEG's pixels, from libjpeg-turbo with its warnings. Pillow hides those, and fills lost data with grey."""

import re
from typing import Any

import simplejpeg

from saliency_lib.arrays import Bytes
from saljob.errors import CUT_SHORT, BadImage

_END, _SCAN, _JFIF, _ADOBE = b"\xff\xd9", 0xDA, 0xE0, 0xEE
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_SPARE_BYTES = 16  # some cameras leave a few before a marker
_EXTRA = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_USUAL_LUMA = {(1, 1), (2, 1), (2, 2), (1, 2), (4, 1), (1, 4)}  # blocks across and down, to one of chroma
_COLOUR_SPACES = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}


def has_usual_chroma(header: Any) -> bool:
    """Tell whether TurboJPEG has a name for its layout. It refuses the others, such as 4:1:0, unread."""
    luma, *others = [(across, down) for _, across, down, _ in header.layer]
    return not others or (luma in _USUAL_LUMA and others in ([(1, 1)] * 2, [(1, 1), (1, 1), luma]))


def jpeg_pixels(data: bytes, mode: str, shape: tuple[int, int], reduction: int) -> Bytes:
    """Decode to (H, W), (H, W, 3) or (H, W, 4) by Pillow's `mode`, at 1 / `reduction` of `shape`."""
    height, width = (-(-length // reduction) for length in shape)
    options = {"min_height": height, "min_width": width, "min_factor": reduction} if reduction > 1 else {}
    data, scan_start = _with_plain_header(data)
    try:
        pixels = simplejpeg.decode_jpeg(data, _COLOUR_SPACES[mode], strict=True, **options)
    except ValueError as warning:
        _refuse_unless_harmless(str(warning), data, scan_start)
        pixels = simplejpeg.decode_jpeg(data, _COLOUR_SPACES[mode], strict=False, **options)
    return pixels[..., 0] if mode == "L" else ~pixels if mode == "CMYK" else pixels


def without_metadata(data: bytes) -> bytes:
    """Drop EXIF, XMP, profiles, comments and whatever follows the picture, and leave that as it is."""
    plain, start = _with_plain_header(data)
    return plain[: plain.find(_END, start) + len(_END)] if _END in plain[start:] else plain


def _with_plain_header(data: bytes) -> tuple[bytes, int]:
    """Keep only the segments that decide the pixels, and say where the picture starts.

    Only libjpeg's first warning is told, so none must be about a quirk of the header, such as a faulty profile.
    """
    header, at = [data[:2]], 2
    while (found := _SEGMENT.search(data, at)) and found[0][1] != _SCAN:
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        segment = data[found.start() : at]
        if segment[1] == _JFIF and segment[4:9] == b"JFIF\0":  # in the only version it knows, with no thumbnail
            header.append(b"\xff\xe0\0\x10JFIF\0\1" + segment[10:16].ljust(6, b"\1") + bytes(2))
        elif segment[1] < _JFIF or segment[1] == _ADOBE:
            header.append(segment)
    plain, start = b"".join(header), found.start() if found else at
    return data if plain == data[:start] else plain + data[start:], len(plain)


def _refuse_unless_harmless(warning: str, data: bytes, scan_start: int) -> None:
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

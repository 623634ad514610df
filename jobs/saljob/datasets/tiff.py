"""Which TIFFs Pillow reads rightly. The others are refused by their kind."""

from typing import IO

from saliency_lib.pictures.pillow import TiffImagePlugin as tiff
from saljob.errors import CAMERA_RAW, BadImage

_SUBFILE_TYPE, _DNG_VERSION = 254, 50706
_KINDS_OF_NUMBER = {1: "integer", 2: "signed integer", 3: "float"}
_COMPRESSIONS = {*range(1, 9), 32771, 32773, 32809, 32946, 34925, 50000}  # those that Pillow's wheels decode
_OTHER_COMPRESSIONS = {34712: "JPEG 2000", 34887: "LERC", 34933: "PNG", 50001: "WebP", 50002: "JPEG XL"}


def check_tiff(file: IO[bytes]) -> None:
    """Refuse by name the kinds of TIFF that Pillow takes for no image, or reads wrongly. Other files pass."""
    header = file.read(16)
    if not header.startswith(tuple(tiff.PREFIXES)):
        return
    tags = tiff.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])
    file.seek(tags.next)
    tags.load(file)
    # The first picture of a RAW file is a preview.
    if header[8:10] == b"CR" or _DNG_VERSION in tags or (tags.get(_SUBFILE_TYPE) == 1 and tiff.SUBIFD in tags):
        raise BadImage(CAMERA_RAW)
    if (packing := tags.get(tiff.COMPRESSION, 1)) not in _COMPRESSIONS:
        called = _OTHER_COMPRESSIONS.get(packing, f"number {packing}")
        raise BadImage(
            f"it is a TIFF of a kind that is not read ({called} compression); save it with LZW or Deflate"
        )
    bits = tags.get(tiff.BITSPERSAMPLE, (1,))[0]
    number = tags.get(tiff.SAMPLEFORMAT, (1,))[0]
    channels = tags.get(tiff.SAMPLESPERPIXEL, 1)
    is_planar = tags.get(tiff.PLANAR_CONFIGURATION) == 2
    if channels == 1:
        is_read = bits == 32 or (bits <= 16 and number != 3)
    else:
        is_read = number == 1 and (bits <= 8 or (bits == 16 and channels in (3, 4) and not is_planar))
    if not is_read:
        layout = "grey" if channels == 1 else f"{channels} {'planar ' * is_planar}channels"
        kind = f"{bits}-bit {_KINDS_OF_NUMBER.get(number, 'unknown')}, {layout}"
        raise BadImage(
            f"it is a TIFF of a kind that is not read ({kind}); save it with 8 or 16 bits, interleaved"
        )

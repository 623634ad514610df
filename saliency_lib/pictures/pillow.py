"""A copy of Pillow that is ours alone.

Pillow's limits, plug-ins and `LOAD_TRUNCATED_IMAGES` are global. In a user's process or on their workers,
their values must not change our results, nor ours theirs. So the package is imported once more, under another
name, which its relative imports allow.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

__all__ = ["Image", "ImageCms", "ImageColor", "ImageFile", "PngImagePlugin", "TiffImagePlugin"]

# Not every format of Pillow's: some of the others start outside programs.
_PLUGINS = ("Jpeg", "Png", "Tiff", "Bmp", "WebP", "Avif", "Gif", "Ppm", "Jpeg2K")
_NAME = "saljob_pillow"

if TYPE_CHECKING:
    from PIL import Image, ImageCms, ImageColor, ImageFile, PngImagePlugin, TiffImagePlugin
else:
    _spec = spec_from_file_location(_NAME, find_spec("PIL").origin)
    _spec.loader.exec_module(sys.modules.setdefault(_NAME, module_from_spec(_spec)))
    Image, ImageCms, ImageColor, ImageFile, PngImagePlugin, TiffImagePlugin = (
        import_module(f"{_NAME}.{module}") for module in __all__
    )

for _plugin in _PLUGINS:
    import_module(f"{_NAME}.{_plugin}ImagePlugin")
# Its warnings are about quirks of sound files, and a filter for them would be global too.
for _module in [module for name, module in sys.modules.copy().items() if name.startswith(f"{_NAME}.")]:
    vars(_module)["warnings"] = SimpleNamespace(warn=lambda *_, **__: None)
TiffImagePlugin.XMP = -1  # no tag has that number, so a TIFF turns itself by its own orientation alone


class _HeifFile(ImageFile.ImageFile):
    """Opens HEIF without the plug-in, which would register with the user's Pillow. libheif turns it upright."""

    format = "HEIF"

    def _open(self) -> None:
        from pillow_heif import open_heif

        self._heif: Any = open_heif(self.fp, remove_stride=False)
        self._size, self._mode = self._heif.size, self._heif.mode
        self.info["icc_profile"] = self._heif.info.get("icc_profile")

    def load(self) -> Any:
        if self._heif is not None:
            heif, self._heif = self._heif, None
            data = heif.data  # decoding may change the size
            self.im = Image.frombytes(self.mode, heif.size, data, "raw", heif.mode, heif.stride).im
            self._size = heif.size
        return Image.Image.load(self)


Image.register_open("HEIF", _HeifFile, lambda start: start[4:8] == b"ftyp" and start[8:11] != b"avi")

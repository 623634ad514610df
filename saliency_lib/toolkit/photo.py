"""One picture, with what the methods have worked out about it."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import WHOLE, Bytes, Floats, Window, halved, halved_shape, is_flat, picked, resize
from saliency_lib.toolkit import colour
from saliency_lib.toolkit.bilateral import upsampled
from saliency_lib.toolkit.levels import unit_range
from saliency_lib.toolkit.pairs import squared_distances
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.segmentation import denoised, felzenszwalb, slic
from saliency_lib.toolkit.sizes import LONGEST_WORKING_SIDE, enlarged, working_shape

_THUMBNAIL_PIXELS = 40_000
_SMOOTHING_COLOUR = 15  # RGB levels

# Once glibc has freed a block this large, it keeps freed memory for reuse. Until then it hands each image's
# arrays back to the system and faults them in again, which adds half to a method's time.
np.empty(24 << 20, np.uint8)


class Photo:
    """An (H, W, 3) uint8 RGB picture that remembers its colour spaces and segmentations.

    Methods given the same Photo share that work. They analyse `rgb`, which is `original` at working size.
    Where the colours of `original` are not sRGB, `srgb_at` gives the picture in those, at any size.
    """

    def __init__(self, rgb: Bytes, srgb_at: Callable[[tuple[int, int], Window], Bytes] | None = None) -> None:
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise ValueError(
                f"expected an (H, W, 3) uint8 RGB image, got {rgb.shape} {rgb.dtype}; "
                "np.asarray(image.convert('RGB')) makes one from a Pillow image"
            )
        self.original, self._srgb_at = np.ascontiguousarray(rgb), srgb_at
        self.shape = height, width = working_shape(*rgb.shape[:2])
        self.pixels = height * width
        self.memory: dict[Hashable, Any] = {}

    @cached_property
    def rgb(self) -> Bytes:
        return self.at(self.shape)

    def at(self, shape: tuple[int, int]) -> Bytes:
        return self._srgb_at(shape, WHOLE) if self._srgb_at else resize(self.original, shape)

    @property
    def half(self) -> Photo:
        """The photo at half the working size, which is enough for most steps. A thumbnail stays as it is."""
        return self if self.pixels < _THUMBNAIL_PIXELS else _reduced(self, False)

    @property
    def sample(self) -> Photo:
        """The photo at the size of `half`, but of picked pixels, whose colours keep their spread."""
        return self if self.pixels < _THUMBNAIL_PIXELS else _reduced(self, True)

    @property
    def quarter(self) -> Photo:
        """The photo at a quarter of the working size, which is enough for large regions."""
        return self if self.pixels < _THUMBNAIL_PIXELS else _reduced(self.half, False)

    @cached_property
    def lab(self) -> Floats:
        """The photo's (3, H, W) CIELab planes."""
        return colour.lab_planes(self.rgb)

    @cached_property
    def is_flat(self) -> bool:
        return is_flat(self.rgb)

    def blank(self) -> Floats:
        """Make a working-size map with nothing salient."""
        return np.zeros(self.shape, np.float32)

    def region_area(self, area: float, seen: Photo) -> float:
        """Scale `area` to pixels of `seen`, and down in a thumbnail, which would have too few regions."""
        return max(4.0, area * min(1.0, self.pixels / _THUMBNAIL_PIXELS)) * seen.pixels / self.pixels

    def smoothed(self, saliency: Floats) -> Floats:
        """Bring a map to working size, through a bilateral filter that keeps to the picture's edges."""
        guide = _reduced(self.half, False)
        cells = saliency if saliency.shape == guide.shape else halved(resize(saliency, self.half.shape))
        return upsampled(cells, guide.rgb, self.rgb, _SMOOTHING_COLOUR)

    def fit(self, saliency: NDArray[Any]) -> Floats:
        """Bring another tool's map, of any size and range, to working size and into [0, 1]."""
        saliency = np.asarray(saliency)
        if saliency.ndim != 2 or saliency.size == 0 or not np.isfinite(saliency).all():
            raise ValueError(f"expected an (H, W) map of finite numbers, got shape {saliency.shape}")
        resizable = saliency if saliency.dtype == np.uint8 else saliency.astype(np.float32)
        return unit_range(resize(resizable, self.shape).astype(np.float32))

    def full_size(self, saliency: Floats, *, as_bytes: bool = False) -> NDArray[Any]:
        """Enlarge a method's map to the original's size; see `enlarged`."""
        small = self.rgb if saliency.shape == self.shape and not self._srgb_at else None
        return enlarged(saliency, self.original, small, as_bytes=as_bytes)


def trial_photo() -> Photo:
    """Make a photo for loading kernels. It is just too long to be analysed as it is, so it is enlarged too."""
    return Photo(np.random.default_rng(0).integers(0, 256, (6, LONGEST_WORKING_SIDE + 1, 3), np.uint8))


def remembered[Step: Callable[..., Any]](step: Step) -> Step:
    """Run `step(photo, *arguments)` once per photo. Callers must not change the result."""

    @wraps(step)
    def recall(photo: Photo, *arguments: Hashable) -> Any:
        key = (step, arguments)
        if key not in photo.memory:
            photo.memory[key] = step(photo, *arguments)
        return photo.memory[key]

    return cast(Step, recall)


@remembered
def _reduced(photo: Photo, by_picking: bool) -> Photo:
    return Photo(picked(photo.rgb, halved_shape(photo.shape)) if by_picking else halved(photo.rgb))


def superpixels(photo: Photo, area: float, compactness: float = 20, seen: Photo | None = None) -> Regions:
    """Find SLIC regions of about `area` working-size pixels, on a reduced copy if that is `seen`."""
    seen = seen or photo
    return _superpixels(seen, photo.region_area(area, seen), compactness, seen is not photo)


@remembered
def _superpixels(photo: Photo, area: float, compactness: float, quick: bool) -> Regions:
    return Regions(slic(photo.lab, area, compactness, quick))


@remembered
def segments(photo: Photo, scale: float, min_area: float, reduced: bool) -> Regions:
    """Find graph-based regions of `min_area` working-size pixels or more; if `reduced`, on `photo.quarter`."""
    seen = photo.quarter if reduced else photo
    smooth = denoised(seen.rgb) if seen is photo else seen.rgb.astype(np.float32)  # reducing has smoothed it
    return Regions(felzenszwalb(smooth, scale, photo.region_area(min_area, seen)))


@remembered
def mean_colours(photo: Photo, regions: Regions) -> Floats:
    """Give the regions' (N, 3) mean CIELab colours."""
    return regions.mean(photo.lab)


@remembered
def colour_distances(photo: Photo, regions: Regions) -> Floats:
    """Give the (N, N) Euclidean distances between mean CIELab colours."""
    return np.sqrt(squared_distances(mean_colours(photo, regions)))

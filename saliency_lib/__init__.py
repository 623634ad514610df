"""Salient-object maps from arrays.

Every method takes an (H, W, 3) uint8 RGB image, or any other array or Pillow image, and its parameters by
keyword. It returns an (H, W) float32 map in [0, 1]:

>>> saliency = saliency_lib.dsp(rgb, sinks=False)

Their stages are in `saliency_lib.methods`, and scores in `saliency_lib.metrics`.
"""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, Protocol

from saliency_lib.catalogue import METHODS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image as PillowImage

    from saliency_lib.arrays import Floats

# Aliases are evaluated only on demand, so these functions can be inspected before NumPy is imported.
type Array = NDArray[Any]
type Image = ArrayLike | PillowImage
type Saliency = Floats

__all__ = [
    "METHODS",
    "bsca",
    "cut_out",
    "dgb",
    "dsp",
    "dsps",
    "ft",
    "gs",
    "mc",
    "mr",
    "net",
    "net_large",
    "rbd",
    "rc",
    "refine",
    "sf",
    "sharpen",
    "w2ms",
]


class SaliencyFunction(Protocol):
    def __call__(self, rgb: Image, **parameters: Any) -> Saliency: ...


def _apply(name: str, rgb: Image, parameters: dict[str, Any], *coarse: Array) -> Saliency:
    from saliency_lib import apply

    return apply.saliency_of(name, rgb, parameters, *coarse)


def _public(name: str) -> SaliencyFunction:
    def function(rgb: Image, **parameters: Any) -> Saliency:
        return _apply(name, rgb, parameters)

    method = METHODS[name]
    settings = [f"    {s.name}={s.default}: {s.metadata['meaning']}" for s in fields(method.parameters)]
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n".join(
        [
            f"{method.summary} ({method.paper}).",
            "",
            "An array or a Pillow image in; (H, W) float32 in [0, 1] out.",
            *settings,
        ]
    )
    return function


def refine(rgb: Image, coarse: Array, **parameters: Any) -> Saliency:
    """Improve another tool's map of `rgb` with DSP's propagation (section 3.2.3 of its paper).

    `coarse` is two-dimensional, of any size and range. Most parameters are those of `dsp`.
    """
    return _apply("refine", rgb, parameters, coarse)


def sharpen(rgb: Image, saliency: Array) -> Saliency:
    """Redraw any method's map along the edges in `rgb`, at its size, with soft alpha for hair.

    `saliency` has any size, and is in [0, 1] or bytes. A graded map is first cut at its Otsu threshold.
    """
    from saliency_lib import apply

    return apply.sharpen(rgb, saliency)


def cut_out(rgb: Image, saliency: Array, *, sharp: bool = True) -> Array:
    """Give the object alone as (H, W, 4) uint8 RGBA, with the old background's colour taken out of its edge.

    The map is sharpened first; give `sharp=False` for one that is sharp already, or is exact alpha.
    """
    from saliency_lib import apply

    return apply.cut_out(rgb, saliency, sharp)


w2ms = _public("w2ms")
dsp = _public("dsp")
dsps = _public("dsps")
dgb = _public("dgb")
net = _public("net")
net_large = _public("net_large")
ft = _public("ft")
rc = _public("rc")
sf = _public("sf")
gs = _public("gs")
mr = _public("mr")
rbd = _public("rbd")
mc = _public("mc")
bsca = _public("bsca")

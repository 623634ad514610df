"""What the package's public functions do, apart from them so that importing it is instant."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_lib.arrays import Bytes, Floats, resize, to_bytes
from saliency_lib.catalogue import METHODS
from saliency_lib.cutouts.alpha import alpha_of, is_cut_out, looks_like_probability
from saliency_lib.cutouts.colours import composite
from saliency_lib.pictures.picture import ImageLike, Picture, as_seen, picture_of

if TYPE_CHECKING:
    from saliency_lib.learned.network import Network


def saliency_of(name: str, rgb: ImageLike, given: dict[str, Any], *coarse: NDArray[Any]) -> Floats:
    method, picture = METHODS[name], as_seen(picture_of(rgb, lazily=True))
    parameters = method.parameters.of(**given)
    saliency: NDArray[Any]
    if method.is_learned:
        saliency = _network(name)(picture)
    else:
        from saliency_lib.toolkit.photo import Photo  # here, so that a network need not wait for Numba

        photo = Photo(picture.rgb, picture.srgb_at)
        analysed = method.analyse(photo, parameters, *map(photo.fit, coarse))
        saliency = photo.full_size(analysed, as_bytes=parameters.sharp)
    if parameters.sharp:
        saliency = sharp_map(picture, saliency, method.is_learned)
    return _as_floats(resize(saliency, picture.shape), picture)


def sharp_map(picture: Picture, saliency: Bytes, is_probability: bool) -> Bytes:
    """Sharpen a method's map, of any size, to that of the picture as it is seen."""
    from saliency_lib.learned.edges import sharpened  # here, so that other maps need no ONNX Runtime

    return sharpened(picture.rgb, alpha_of(saliency, is_probability))


def sharpen(rgb: ImageLike, saliency: ArrayLike) -> Floats:
    picture, levels = as_seen(picture_of(rgb, lazily=True)), _levels_of(saliency)
    return _as_floats(sharp_map(picture, levels, looks_like_probability(levels)), picture)


def cut_out(rgb: ImageLike, saliency: ArrayLike, sharp: bool) -> Bytes:
    picture, levels = picture_of(rgb), _levels_of(saliency)
    if picture.alpha is not None and is_cut_out(picture.alpha):
        return composite(picture.rgb, picture.alpha, None, is_mixed=False)
    picture, is_probability = as_seen(picture), looks_like_probability(levels)
    if sharp:
        alpha = sharp_map(picture, levels, is_probability)
    else:
        alpha = alpha_of(resize(levels, picture.shape), is_probability)
    return composite(picture.rgb, alpha if picture.alpha is None else np.minimum(alpha, picture.alpha), None)


def _levels_of(saliency: ArrayLike) -> Bytes:
    values = np.asarray(saliency)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise ValueError(f"expected an (H, W) map, got {values.dtype} of shape {values.shape}")
    if values.dtype == np.uint8 and values.max() > 1:
        return np.ascontiguousarray(values)
    if not -1e-3 <= values.min() <= values.max() <= 1 + 1e-3:
        raise ValueError(
            f"expected a map in [0, 1] or of bytes, got values from {values.min()} to {values.max()}"
        )
    return to_bytes(values.astype(np.float32))


def _as_floats(saliency: NDArray[Any], picture: Picture) -> Floats:
    """Give the map in [0, 1], with nothing salient where the picture is transparent."""
    floats = saliency / np.float32(255) if saliency.dtype == np.uint8 else saliency
    return floats if picture.alpha is None else floats * (picture.alpha / np.float32(255))


@cache
def _network(name: str) -> Network:
    from saliency_lib.learned.shipped import load_network

    return load_network(name)

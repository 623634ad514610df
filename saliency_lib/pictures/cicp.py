"""From colours that are stated by the code numbers of ITU-T H.273 to sRGB."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats

_D65, _DCI_WHITE = (0.3127, 0.3290), (0.314, 0.351)
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
_SRGB = (0.640, 0.330), (0.300, 0.600), (0.150, 0.060), _D65
_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    11: (*_P3, _DCI_WHITE),
    12: (*_P3, _D65),
}
_LINEAR, _PQ, _HLG = 8, 16, 18
_WHITE_NITS, _HLG_PEAK_NITS, _HLG_GAMMA = 203, 1000, 1.2  # ITU-R BT.2408 and BT.2100
_BAND_ROWS, _LINEAR_STEPS = 128, 1 << 14


class Cicp(NamedTuple):
    primaries: int
    transfer: int


def conversion(code: Cicp) -> Callable[[Bytes], Bytes] | None:
    """Give the function that takes such RGB to sRGB, or None if it is as good as that."""
    if code.primaries not in _PRIMARIES and code.transfer not in (_LINEAR, _PQ, _HLG):
        return None
    matrix = np.linalg.inv(_to_xyz(_SRGB)) @ _to_xyz(_PRIMARIES.get(code.primaries, _SRGB))
    matrix /= matrix.sum(axis=1, keepdims=True)  # white stays white
    light, steps = (
        _light(np.arange(256) / 255, code.transfer).astype(np.float32),
        np.linspace(0, 1, _LINEAR_STEPS),
    )
    encoded = np.rint(255 * np.where(steps <= 0.0031308, 12.92 * steps, 1.055 * steps ** (1 / 2.4) - 0.055))

    def convert(pixels: Bytes) -> Bytes:
        rgb = np.empty_like(pixels)
        for top in range(0, len(pixels), _BAND_ROWS):
            band = np.asarray(cv2.LUT(pixels[top : top + _BAND_ROWS], light), np.float32)
            band = np.asarray(cv2.transform(band, matrix), np.float32).clip(min=0)
            # A highlight is dimmed as a whole, and so keeps its hue.
            peak = np.maximum(np.maximum(band[..., 0], band[..., 1]), band[..., 2].clip(min=1))
            rgb[top : top + _BAND_ROWS] = encoded[
                (band * ((_LINEAR_STEPS - 1) / peak)[..., None] + 0.5).astype(np.int32)
            ]
        return rgb

    return convert


def _light(signal: Floats, transfer: int) -> Floats:
    """Give linear light, with 1 for white. Like browsers, take the transfer functions of video for sRGB's."""
    if transfer == _PQ:
        power = signal ** (32 / 2523)
        return (
            10_000
            / _WHITE_NITS
            * ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
        )
    if transfer == _HLG:
        scene = np.where(
            signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
        return scene**_HLG_GAMMA * _HLG_PEAK_NITS / _WHITE_NITS  # for each channel, as libavif does
    if transfer == _LINEAR:
        return signal
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(chromaticities: tuple[tuple[float, float], ...]) -> Floats:
    x, y = np.array(chromaticities).T
    xyz = np.array([x / y, np.ones(4), (1 - x - y) / y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])

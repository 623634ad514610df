"""sRGB to CIELab under D65.

OpenCV's conversion to floats takes 2.7 times as long, which would add a tenth to `dsps` and a half to `ft`.
"""

import numpy as np
from numpy import float32

from saliency_lib.arrays import Bytes, Floats
from saliency_lib.jit import kernel, read_only

_levels = np.arange(256) / 255
_LINEAR = np.where(_levels > 0.04045, ((_levels + 0.055) / 1.055) ** 2.4, _levels / 12.92).astype(float32)
# Linear RGB to XYZ, each row divided by the white point.
_TO_XYZ = np.array(
    [[0.433953, 0.376219, 0.189828], [0.212671, 0.715160, 0.072169], [0.017758, 0.109477, 0.872766]], float32
)


def lab_planes(rgb: Bytes) -> Floats:
    """Convert an (H, W, 3) picture to (3, H, W) float32 CIELab."""
    return _lab_planes(read_only(rgb.reshape(len(rgb), -1)))


@kernel
def lab_bytes(planes: Floats) -> Bytes:
    """Pack CIELab into (H, W, 3) bytes of L × 2.55, a + 128 and b + 128."""
    _, height, width = planes.shape
    packed, flat = np.empty(3 * height * width, np.uint8), planes.reshape(3, -1)
    for i in range(height * width):
        packed[3 * i] = np.int32(flat[0, i] * float32(2.55) + float32(0.5))
        packed[3 * i + 1] = np.int32(flat[1, i] + float32(128.5))
        packed[3 * i + 2] = np.int32(flat[2, i] + float32(128.5))
    return packed.reshape(height, width, 3)


@kernel
def _lab_planes(rows: Bytes) -> Floats:
    height, width = rows.shape[0], rows.shape[1] // 3
    planes = np.empty((3, height, width), float32)
    linear = np.empty((3, width), float32)
    for y in range(height):
        for x in range(width):
            for channel in range(3):
                linear[channel, x] = _LINEAR[rows[y, 3 * x + channel]]
        for x in range(width):
            rgb = linear[0, x], linear[1, x], linear[2, x]
            fx, fy, fz = _response(0, *rgb), _response(1, *rgb), _response(2, *rgb)
            planes[0, y, x] = float32(116) * fy - float32(16)
            planes[1, y, x] = float32(500) * (fx - fy)
            planes[2, y, x] = float32(200) * (fy - fz)
    return planes


@kernel
def _response(axis: int, red: float32, green: float32, blue: float32) -> float32:
    """Give CIELab's f of X, Y or Z, by Newton's method on t^(-1/3), which vectorises where cbrt does not."""
    t = _TO_XYZ[axis, 0] * red + _TO_XYZ[axis, 1] * green + _TO_XYZ[axis, 2] * blue
    third_of_bits = np.int32(float32(float32(t).view(np.int32)) * float32(1 / 3))
    inverse_root = np.int32(0x54A2FA8C - third_of_bits).view(float32)
    for _ in range(2):
        inverse_root *= float32(4 / 3) - float32(1 / 3) * t * inverse_root**3
    return t * inverse_root**2 if t > float32(0.008856) else float32(7.787) * t + float32(16 / 116)

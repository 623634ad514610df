"""ICC profiles, and pixels in their colours, worked out from the spaces' published numbers."""

import struct

import numpy as np

# From linear RGB to XYZ under D50, and the gamma.
SPACES = {
    "P3": ([[0.5151, 0.2920, 0.1571], [0.2412, 0.6922, 0.0666], [-0.0011, 0.0419, 0.7841]], 2.2),
    "Adobe": ([[0.6097, 0.2053, 0.1492], [0.3111, 0.6257, 0.0632], [0.0195, 0.0609, 0.7446]], 563 / 256),
    "ProPhoto": ([[0.7977, 0.1352, 0.0313], [0.2880, 0.7119, 0.0001], [0, 0, 0.8249]], 1.8),
}
SRGB = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
D50, GREY_GAMMA = (0.9642, 1, 0.8249), 1.4


def linear(levels):
    values = levels / 255
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def in_space(pixels, space):
    """The sRGB `pixels` as a file with that profile holds them."""
    if space == "grey":
        return np.rint(255 * linear(pixels) ** (1 / GREY_GAMMA)).astype(np.uint8)
    matrix, gamma = SPACES[space]
    return np.rint(255 * (linear(pixels) @ SRGB.T @ np.linalg.inv(matrix).T).clip(0, 1) ** (1 / gamma)).astype(
        np.uint8
    )


def icc_profile(space):
    def numbers(values):
        return struct.pack(f">{len(values)}i", *(round(65536 * value) for value in values))

    def curve(gamma):
        return b"curv" + struct.pack(">4xIH2x", 1, round(256 * gamma))

    tags, kind, pcs = {b"wtpt": b"XYZ \0\0\0\0" + numbers(D50)}, b"mntrRGB ", b"XYZ "
    if space == "grey":
        kind, tags[b"kTRC"] = b"mntrGRAY", curve(GREY_GAMMA)
    elif space == "press":  # lightness falls with cyan alone, and no colour is left
        ramp, corners = (
            bytes(range(256)),
            [(0, 128, 128) if corner & 8 else (255, 128, 128) for corner in range(16)],
        )
        table = ramp * 4 + bytes(np.ravel(corners).tolist()) + ramp * 3
        kind, pcs = b"prtrCMYK", b"Lab "
        tags[b"A2B0"] = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + numbers(np.eye(3).ravel()) + table
    else:
        matrix, gamma = SPACES[space]
        for channel, column in zip((b"r", b"g", b"b"), np.transpose(matrix)):
            tags |= {channel + b"XYZ": b"XYZ \0\0\0\0" + numbers(column), channel + b"TRC": curve(gamma)}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(body), len(content))
        body += content
    header = struct.pack(">I4xI", start + len(body), 0x02100000) + kind + pcs + bytes(12) + b"acsp" + bytes(28)
    return (header + numbers(D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body

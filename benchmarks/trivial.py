"""A method that costs nothing, so that the job's own cost shows."""

from typing import Any


def red(rgb: Any) -> Any:
    return rgb[..., 0] / 255

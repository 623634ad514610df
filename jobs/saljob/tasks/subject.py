"""One image on its way through a run. Each step happens at most once, and only if a method needs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import cv2
import numpy as np

from saliency_lib.arrays import Bytes
from saljob.files.decode import Picture, as_seen, decode
from saljob.hashing import digest

if TYPE_CHECKING:
    from saliency_lib.toolkit.photo import Photo

T = TypeVar("T")


class once(Generic[T]):
    """Like `functools.cached_property`, but it remembers a failure too, and takes no lock across instances."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, subject: Subject, owner: type) -> T:
        name = self._compute.__name__
        if name not in subject.errors:
            try:
                value = subject.__dict__[name] = self._compute(subject)
                return value
            except Exception as error:
                subject.errors[name] = error
        raise subject.errors[name]


class Subject:
    def __init__(self, read_image: Callable[[], bytes], read_coarse: Callable[[], Bytes]) -> None:
        self._read_image, self._read_coarse = read_image, read_coarse
        self.errors: dict[str, Exception] = {}

    @once
    def data(self) -> bytes:
        return self._read_image()

    @once
    def content(self) -> int:
        return digest(self.data)

    @once
    def coarse(self) -> Bytes:
        return self._read_coarse()

    @once
    def picture(self) -> Picture:
        picture = decode(self.data)
        return Picture(as_seen(picture), picture.alpha)

    @once
    def photo(self) -> Photo:
        from saliency_lib.toolkit.photo import Photo  # here, so that a user's method need not wait for Numba

        return Photo(self.picture.rgb)

    def where_opaque(self, saliency: Bytes) -> Bytes:
        """Transparent pixels are never salient."""
        alpha = self.picture.alpha
        return saliency if alpha is None else np.asarray(cv2.multiply(saliency, alpha, scale=1 / 255))

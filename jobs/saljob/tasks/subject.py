"""One image on its way through a run. Each step happens at most once, and only if a method needs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from saliency_lib.arrays import Bytes
from saljob.files.decode import Picture, as_seen, decode, is_reducible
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
        """For built-in methods, which need no more than a reduced one."""
        return self._decoded(reduce=True)

    @once
    def whole_picture(self) -> Picture:
        return self._decoded(reduce=False) if is_reducible(self.data) else self.picture

    @once
    def photo(self) -> Photo:
        from saliency_lib.toolkit.photo import Photo  # here, so that a user's method need not wait for Numba

        return Photo(self.picture.rgb)

    def _decoded(self, reduce: bool) -> Picture:
        picture = decode(self.data, reduce=reduce)
        return picture._replace(rgb=as_seen(picture))

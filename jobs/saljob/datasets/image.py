"""One image on its way through a job. Each step happens at most once, and only if a method needs it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from saliency_lib.pictures.picture import Picture, as_seen
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Reader
from saljob.datasets.decode import decode, is_reducible
from saljob.datasets.detail import Detail
from saljob.hashing import digest

if TYPE_CHECKING:
    from saliency_lib.toolkit.photo import Photo

_LESS_DETAIL = {Detail.WHOLE: Detail.FINE, Detail.FINE: Detail.COARSE}


class Image:
    def __init__(self, photos: Reader[bytes], address: Address) -> None:
        self._photos, self._address = photos, address
        self._steps: dict[str, Any] = {}

    def once[T](self, step: str, compute: Callable[[], T]) -> T:
        """Compute a step once, and remember its result or its failure."""
        if step not in self._steps:
            try:
                self._steps[step] = compute()
            except Exception as error:
                self._steps[step] = error
        if isinstance(self._steps[step], Exception):
            raise self._steps[step]
        return self._steps[step]

    def forget(self) -> int:
        """Let go of the pixels, which failures hold in a cycle. Returns `content` if it is known, else 0."""
        content = self._steps.get("content")
        self._steps.clear()
        return content if isinstance(content, int) else 0

    @property
    def data(self) -> bytes:
        return self.once("data", partial(self._photos.read, self._address))

    @property
    def content(self) -> int:
        def hashed() -> int:
            unchanged = None if "data" in self._steps else self._photos.unchanged_content(self._address)
            return unchanged or digest(self.data)

        return self.once("content", hashed)

    def picture(self, detail: Detail) -> Picture:
        """Give the picture as a person sees it. Methods share one where their details come to the same."""

        def decoded() -> Picture:
            if (less := _LESS_DETAIL.get(detail)) and not is_reducible(self.data, less):
                picture = self.picture(less)
                if detail is not Detail.WHOLE or picture.srgb_at is None:
                    return picture
            return as_seen(decode(self.data, reduce=detail))

        return self.once(f"picture {detail}", decoded)

    @property
    def photo(self) -> Photo:
        from saliency_lib.toolkit.photo import Photo  # here, so that a user's method need not wait for Numba

        picture = self.picture(Detail.COARSE)
        return self.once("photo", lambda: Photo(picture.rgb, picture.srgb_at))

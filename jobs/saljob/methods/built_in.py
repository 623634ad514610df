"""The papers' methods in `saliency_lib`."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from saliency_lib import METHODS
from saljob.methods.method import FileNoter, MapMaker, Method

if TYPE_CHECKING:
    from saliency_lib.arrays import Bytes
    from saliency_lib.toolkit.photo import Photo


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Method):
    @classmethod
    def named(cls, name: str) -> BuiltIn:
        entry = METHODS[name]
        return cls(name=name, version=entry.version, defaults=asdict(entry.parameters()), inputs=entry.inputs)

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        return asdict(METHODS[self.name].parameters(**values))

    def preload(self) -> None:
        from saliency_lib.jit import compiling
        from saliency_lib.toolkit.photo import trial_photo

        with compiling():
            photo = trial_photo()
            self._map_of(photo, *[photo.original[..., 0]] * len(self.inputs))

    def load(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        self.preload()
        return lambda image, *inputs: self._map_of(image.photo, *inputs)

    def _map_of(self, photo: Photo, *inputs: Bytes) -> Bytes:
        entry = METHODS[self.name]
        saliency = entry.analyse(photo, entry.parameters(**self.changes), *map(photo.fit, inputs))
        return photo.full_size(saliency, as_bytes=True)

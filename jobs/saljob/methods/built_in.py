"""The papers' methods in `saliency_lib`."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from saliency_lib import METHODS
from saljob.datasets.detail import Detail
from saljob.methods.method import FileNoter, MapMaker, Method

if TYPE_CHECKING:
    from saliency_lib.arrays import Bytes
    from saliency_lib.toolkit.photo import Photo


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Method):
    least_detail = Detail.COARSE

    @classmethod
    def named(cls, name: str) -> BuiltIn:
        entry = METHODS[name]
        return cls(name=name, version=entry.version, defaults=asdict(entry.parameters()), inputs=entry.inputs)

    def with_parameters(self, values: dict[str, Any]) -> Self:
        """Change parameters. Under `printed`, the defaults are the paper's."""
        entry = METHODS[self.name]
        method = super().with_parameters({name: value for name, value in values.items() if name == "printed"})
        method = replace(
            method,
            defaults=asdict(entry.parameters.of(**method.changes)) | dict.fromkeys(method.changes, False),
        )
        method = Method.with_parameters(method, values)
        return replace(method, version=entry.version + entry.parameters.of(**method.changes).revision)

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        checked = asdict(METHODS[self.name].parameters.of(**values))
        return {name: checked[name] for name in values}

    def preload(self) -> None:
        from saliency_lib.jit import compiling
        from saliency_lib.toolkit.photo import trial_photo

        with compiling():
            photo = trial_photo()
            self._map_of(photo, *[photo.original[..., 0]] * len(self.inputs))

    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        self.preload()
        return lambda image, *inputs: self._map_of(image.photo, *inputs)

    def _map_of(self, photo: Photo, *inputs: Bytes) -> Bytes:
        entry = METHODS[self.name]
        saliency = entry.analyse(photo, entry.parameters.of(**self.changes), *map(photo.fit, inputs))
        return photo.full_size(saliency, as_bytes=True)

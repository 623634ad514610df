"""A user's Python function or class as a method."""

import json
import os
import sys
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from saljob.datasets.detail import Detail
from saljob.engine.worker import memory_per_thread
from saljob.errors import SaljobError
from saljob.methods.method import FileNoter, MapMaker, Method, spelled
from saljob.methods.sandbox import Limits, Sandbox
from saljob.methods.watch import anchors_of, files_named, has_changed

if TYPE_CHECKING:
    from saliency_lib.arrays import Bytes
    from saljob.datasets.image import Image

_MEMORY_SHARE = 0.8  # of a thread's part of its worker's memory


@dataclass(frozen=True, kw_only=True)
class UserFunction(Method):
    """A user's method, whose version is a hash of its source. Each busy thread has a sandbox for it."""

    code: str  # what the name leads to in a fresh process
    homes: tuple[str, ...]  # its module's file, or its package's folders
    pickled: bytes | None  # the function itself, if it cannot be imported, as one from a notebook
    search: str  # where to import it from, if the import path does not have it
    seconds: float
    gigabytes: float | None
    takes_sharp: bool  # as a parameter of its own, which then means what its author meant

    @classmethod
    def named(
        cls, name: str, seconds: float = 120, gigabytes: float | None = None, function: Any = None
    ) -> UserFunction:
        """Import it by its name, unless the `function` is given."""
        pickled = None if function is None else _pickled(name, function)
        sandbox = Sandbox(name, search := os.getcwd(), pickled)
        sandbox.close()
        found = {
            "version": sandbox.version,
            "defaults": {"sharp": False} | sandbox.defaults,
            "code": sandbox.code,
        }
        found |= {"takes_sharp": "sharp" in sandbox.defaults, "homes": sandbox.homes, "pickled": pickled}
        return cls(name=name, search=search, seconds=seconds, gigabytes=gigabytes, **found)  # type: ignore[arg-type]

    @property
    def is_sharp(self) -> bool:
        return not self.takes_sharp and super().is_sharp

    @property
    def memory(self) -> float:
        return max(super().memory, (self.gigabytes or 0) * 1e9)

    def files_differ(self, noted: Collection[tuple[str, int]]) -> bool:
        named = files_named((self.defaults | self.changes).values(), [self.search], also_folders=True)
        named -= {os.path.normpath(path) for path, _ in noted}
        return any(has_changed(*file, anchors_of(self.homes, self.search), named) for file in noted)

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        values = json.loads(json.dumps(values))
        for name, value in values.items():
            if isinstance(self.defaults[name], int | float) and not isinstance(value, int | float):
                raise ValueError(
                    f"{name} must be like its default, {spelled(self.defaults[name])}, not {value!r}"
                )
        return values

    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        def start() -> Sandbox:
            own = {name: value for name, value in self.changes.items() if name != "sharp" or self.takes_sharp}
            sandbox = Sandbox(self.name, self.search, self.pickled, own)
            cleanup.callback(sandbox.close)
            if sandbox.version != self.version:
                raise SaljobError(f"has other source code for the method {self.name} than the driver")
            return sandbox

        def make_map(image: Image) -> Bytes:
            memory = self.gigabytes * 1e9 if self.gigabytes else _MEMORY_SHARE * memory_per_thread()
            try:
                sandbox = idle.pop()
            except IndexError:
                sandbox = start()
            try:
                saliency, files = sandbox(image.picture(Detail.WHOLE).rgb, Limits(self.seconds, memory))
            finally:
                idle.append(sandbox)
            if files:
                note_files(files)
            return saliency

        idle = [start()]
        return make_map


def _pickled(name: str, function: Any) -> bytes:
    """Pickle the function's own code: a reference to its module would lead to what the file defines."""
    import cloudpickle

    module = sys.modules[name.partition(":")[0]]
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(function)
    except Exception as error:  # pickling runs the user's code
        raise SaljobError(f"{name} cannot be sent to the workers ({error}); define it in a module") from None
    finally:
        cloudpickle.unregister_pickle_by_value(module)

"""The inside of a sandbox: imports a user's method, and answers requests for maps."""

import inspect
import json
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saljob.errors import BadImage
from saljob.hashing import digest, digest_json
from saljob.processes import die_with_parent

_IDLE_SECONDS = 60  # so that a run that was killed leaves nothing on a long-lived worker
_ROUNDING = 1e-3
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def serve(name: str, search: str, connection: Connection) -> None:
    try:
        function, version = load(name, search)
        connection.send(((version, defaults_of(function)), None))
    except BaseException as error:
        connection.send((None, f"{type(error).__name__}: {error}"))
        return
    while connection.poll(_IDLE_SECONDS):
        rgb, parameters = connection.recv()
        try:
            connection.send((checked(function(rgb, **parameters), rgb.shape[:2]), None))
        except BadImage as error:
            connection.send((None, str(error)))
        except BaseException as error:
            connection.send((None, f"the method raised {type(error).__name__}: {error}"))


def load(name: str, search: str) -> tuple[Callable[..., Any], int]:
    """The function, and a hash of its package's source and of all other code of the user's that it imports."""
    sys.path.append(search)
    _ignore_cached_bytecode()
    before = set(sys.modules)
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError("it is not a function")
    package = sys.modules[name.partition(":")[0].partition(".")[0]]
    imported = [getattr(sys.modules[module], "__file__", None) for module in sys.modules.keys() - before]
    files = {Path(file) for file in imported if file and not file.startswith(_LIBRARIES)}
    files |= {file for folder in getattr(package, "__path__", ()) for file in Path(folder).rglob("*.py")}
    files.add(Path(package.__file__ or ""))
    sources = sorted(digest(file.read_bytes()) for file in files if file.is_file())
    return function, digest_json(sources)


def _ignore_cached_bytecode() -> None:
    """For the user's own files, since the cache misses an edit that keeps a file's size and second."""
    loaders: Any = SourceFileLoader
    cached = loaders.get_code

    def get_code(loader: SourceFileLoader, module: str) -> Any:
        if loader.path.startswith(_LIBRARIES):
            return cached(loader, module)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    loaders.get_code = get_code


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that `--set` can change: those whose default is a plain value."""
    plain = bool | int | float | str | None
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return json.loads(json.dumps({p.name: p.default for p in parameters if isinstance(p.default, plain)}))


def checked(result: Any, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    saliency = np.asarray(result)
    if saliency.shape != shape or saliency.dtype.kind not in "buif":
        raise BadImage(
            f"the method returned {saliency.dtype} of shape {saliency.shape}, not numbers of shape {shape}"
        )
    low, high = float(saliency.min()), float(saliency.max())
    if np.isnan(low):
        raise BadImage("the method returned NaN")
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise BadImage(f"the method returned values from {low:g} to {high:g}, outside [0, 1]")
    return np.rint(saliency * np.float32(255)).astype(np.uint8, order="C")


if __name__ == "__main__":
    die_with_parent()
    try:
        serve(sys.argv[1], sys.argv[2], Connection(int(sys.argv[3])))
    except (EOFError, BrokenPipeError):
        sys.exit(0)

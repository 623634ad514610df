"""The inside of a sandbox: imports a user's method, and answers requests for maps."""

import importlib
import inspect
import json
import pkgutil
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saljob.errors import BadImage
from saljob.methods.source import code_of, load, texts_in
from saljob.methods.watch import FileWatch, files_named

_IDLE_SECONDS = 60  # so that a run that was killed leaves nothing on a long-lived worker
_ROUNDING = 1e-3


def serve(name: str, search: str, connection: Connection) -> None:
    """Answer requests, each with a result and None, or with None and a problem with its traceback.

    The first request is the pickled method, or None to import it; the second has its parameters, and every
    later one a picture.
    """
    try:
        sys.path.append(search)
        watch = FileWatch()
        method, version, sources, homes = load(name, connection.recv())
        defaults = defaults_of(method)
        connection.send(((version, defaults, code_of(method), homes), None))
        parameters = connection.recv()
        call: Any = method(**parameters) if inspect.isclass(method) else partial(method, **parameters)
        named = {path for file in sources for path in files_named(texts_in(file), [".", str(file.parent)])}
        named |= files_named((defaults | parameters).values(), ["."], also_folders=True)
        connection.send((None, None))
    except BaseException as error:
        connection.send((None, _problem(error)))
        return
    while connection.poll(_IDLE_SECONDS):
        rgb = connection.recv()
        try:
            connection.send(((checked(call(rgb), rgb.shape[:2]), watch.news(named, homes)), None))
        except BadImage as error:
            connection.send((None, (str(error), "")))
        except BaseException as error:
            connection.send((None, _problem(error, "the method raised ")))


def defaults_of(method: Callable[..., Any]) -> dict[str, Any]:
    """List the parameters that `--set` can change: those with a plain default, and those a class requires."""
    # Annotations may name what is imported only for type checkers.
    signature = inspect.signature(method, annotation_format=Format.STRING)
    parameters = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if not inspect.isclass(method):
        signature.bind("the picture")  # it must need nothing else
        parameters = parameters[1:]
    defaults = {p.name: None if p.default is p.empty else p.default for p in parameters}
    plain = {
        name: value for name, value in defaults.items() if isinstance(value, bool | int | float | str | None)
    }
    return json.loads(json.dumps(plain))


def checked(result: Any, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Check a method's result, and give it as bytes.

    It may have any size but the picture's turned on its side.
    """
    saliency = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    while saliency.ndim > 2 and 1 in saliency.shape:
        saliency = saliency.squeeze(0 if saliency.shape[0] == 1 else -1 - saliency.shape[::-1].index(1))
    is_turned = saliency.shape == shape[::-1] != shape
    if saliency.ndim != 2 or not saliency.size or is_turned or saliency.dtype.kind not in "buif":
        raise BadImage(
            f"the method returned {saliency.dtype} of shape {saliency.shape}, "
            f"not numbers for a picture of shape {shape}"
        )
    low, high = float(saliency.min()), float(saliency.max())
    if np.isnan(low):
        raise BadImage("the method returned NaN")
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise BadImage(f"the method returned values from {low:g} to {high:g}, outside [0, 1]")
    return np.rint(saliency * np.float32(255)).astype(np.uint8, order="C")


def _problem(error: BaseException, lead: str = "") -> tuple[str, str]:
    """Describe an error, with the traceback of the user's code alone: empty if that was not reached."""
    trace = traceback.TracebackException.from_exception(error)
    callers: tuple[Any, ...] = (serve, load, pkgutil, importlib, inspect)
    ours = ("<frozen", *map(inspect.getfile, callers))
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(ours)]
    return f"{lead}{type(error).__name__}: {error}", "".join(trace.format()) if trace.stack else ""


if __name__ == "__main__":
    try:
        serve(sys.argv[1], sys.argv[2], Connection(int(sys.argv[3])))
    except EOFError, ConnectionError:
        sys.exit(0)

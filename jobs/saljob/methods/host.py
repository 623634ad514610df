"""The inside of a sandbox: imports a user's method, and answers requests for maps."""

import inspect
import json
import sys
import traceback
from collections.abc import Callable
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
    try:
        sys.path.append(search)
        watch = FileWatch()
        function, version, sources, homes = load(name)
        defaults = defaults_of(function)
        named = {path for file in sources for path in files_named(texts_in(file), [".", str(file.parent)])}
        connection.send(((version, defaults, code_of(function)), None))
    except BaseException as error:
        connection.send((None, (f"{type(error).__name__}: {error}", "")))
        return
    is_first = True
    while connection.poll(_IDLE_SECONDS):
        rgb, parameters = connection.recv()
        try:
            saliency = checked(function(rgb, **parameters), rgb.shape[:2])
            if is_first:
                named |= files_named((defaults | parameters).values(), ["."], also_folders=True)
            connection.send(((saliency, watch.news(named, homes)), None))
            is_first = False
        except BadImage as error:
            connection.send((None, (str(error), "")))
        except BaseException as error:
            trace = "".join(traceback.format_exception(error.with_traceback(error.__traceback__.tb_next)))  # type: ignore[union-attr]
            connection.send((None, (f"the method raised {type(error).__name__}: {error}", trace)))


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that `--set` can change: those whose default is a plain value."""
    plain = bool | int | float | str | None
    signature = inspect.signature(function)
    signature.bind("the picture")  # it must need nothing else
    parameters = list(signature.parameters.values())[1:]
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
    try:
        serve(sys.argv[1], sys.argv[2], Connection(int(sys.argv[3])))
    except (EOFError, ConnectionError):
        sys.exit(0)

"""Salient-object maps for whole image collections.

>>> saljob.run("images", method="dsp", out="saliency.zarr", masks="masks")
>>> saljob.open("saliency.zarr")["dsp"]["cats/01.jpg"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saljob.errors import DamagedStore, SaljobError

if TYPE_CHECKING:
    from saljob.commands.evaluate import evaluate
    from saljob.commands.export import export
    from saljob.commands.reclaim import reclaim
    from saljob.commands.run import run
    from saljob.commands.status import status
    from saljob.store.reader import open

__version__ = "0.1.0"
__all__ = ["DamagedStore", "SaljobError", "evaluate", "export", "open", "reclaim", "run", "status"]

# Imported on first use, so that `saljob --help` does not wait for Dask and Zarr.
_HOMES = {
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "open": "store.reader",
    "reclaim": "commands.reclaim",
    "run": "commands.run",
    "status": "commands.status",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'saljob' has no attribute {name!r}")
    return getattr(import_module(f"saljob.{_HOMES[name]}"), name)

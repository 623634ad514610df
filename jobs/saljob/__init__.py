"""Salient-object maps for whole image collections.

>>> saljob.run("images", method="dsp", out="saliency.zarr", masks="masks")
>>> saljob.open("saliency.zarr")["dsp"]["cats/01.jpg"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saljob.errors import DamagedStore, SaljobError

if TYPE_CHECKING:
    from saljob.commands.evaluate.command import evaluate
    from saljob.commands.export.command import export
    from saljob.commands.maintain.reclaim import reclaim
    from saljob.commands.maintain.status import status
    from saljob.commands.run.command import run
    from saljob.commands.single import saliency
    from saljob.commands.table.command import table
    from saljob.commands.train.command import train
    from saljob.store.reader import open

__version__ = "0.1.0"
__all__ = [
    "DamagedStore",
    "SaljobError",
    "evaluate",
    "export",
    "open",
    "reclaim",
    "run",
    "saliency",
    "status",
    "table",
    "train",
]

# Imported on first use, so that `saljob --help` does not wait for Dask and Zarr.
_HOMES = {
    "evaluate": "commands.evaluate.command",
    "export": "commands.export.command",
    "open": "store.reader",
    "reclaim": "commands.maintain.reclaim",
    "run": "commands.run.command",
    "saliency": "commands.single",
    "status": "commands.maintain.status",
    "table": "commands.table.command",
    "train": "commands.train.command",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'saljob' has no attribute {name!r}")
    return getattr(import_module(f"saljob.{_HOMES[name]}"), name)

"""`--only`: the images that a user has picked, by name."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from saljob.datasets import lists
from saljob.datasets.given import TABLES, DataFrame
from saljob.datasets.names import extension, stem
from saljob.errors import SaljobError
from saljob.storage.folder import Location
from saljob.storage.location import file_at, folder_at

type Chosen = Location | Iterable[str] | Iterable[dict[str, Any]] | DataFrame  # rows have an `image`


def chosen_among(names: Iterable[str], only: Chosen, *, by_stem: bool = False) -> tuple[set[str], list[str]]:
    """Give those of the names that are picked, and the picks that are none of them.

    `by_stem`, a pick may have an extension that the names lack.
    """
    known, chosen, unknown = set(names), set(), []
    for pick in dict.fromkeys(_picks_in(only)):
        # Our CSV files guard a name such as -e.jpg with an apostrophe.
        forms = [pick, pick.removeprefix("'"), pick.strip()]
        forms += map(stem, forms.copy()) if by_stem else []
        if found := next((name for name in forms if name in known), None):
            chosen.add(found)
        else:
            unknown.append(pick)
    if unknown and not chosen:
        raise SaljobError(f"--only names no image of this collection; its first name is {unknown[0]}")
    return chosen, unknown


def _picks_in(only: Any) -> Sequence[str]:
    if not isinstance(only, str | os.PathLike):
        picks = only["image"] if hasattr(only, "columns") else only
        return [str(pick["image"] if isinstance(pick, dict) else pick) for pick in picks]
    if not file_at(place := folder_at(only)):
        raise SaljobError(f"--only takes a file of names, and {os.fspath(only)} is none")
    if extension(place.name) in TABLES:
        from saljob.datasets.tables.table import table_at

        if table := table_at(place, ["image"]):
            return [str(name) for name in table.cells[table.required("image")].to_pylist() if name]
    return lists.read_list(only)

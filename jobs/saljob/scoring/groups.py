"""`--group-by`: the groups whose scores are also given apart."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from saljob.datasets.dataset import Objects
from saljob.datasets.names import stem
from saljob.errors import SaljobError
from saljob.storage.location import file_at, folder_at

SIZES = {"small (under 10%)": 0.1, "medium (10 to 30%)": 0.3, "large (over 30%)": np.inf}  # the object's share
_MOST_GROUPS = 1000


def size_group(share: float) -> str:
    return next(name for name, limit in SIZES.items() if share < limit)


def in_order(groups: Iterable[str]) -> list[str]:
    return sorted(groups, key=lambda name: (SIZES.get(name, 0), name))


@dataclass(frozen=True)
class Grouping:
    by: str  # "size", "folder" or "attribute"
    attributes: dict[str, tuple[str, ...]]  # by image, with and without its extension

    @classmethod
    def of(cls, given: str | None) -> Grouping | None:
        if given is None or given in ("size", "folder"):
            return cls(given, {}) if given else None
        file, _, column = given.rpartition(":")
        if not file or not file_at(folder_at(file)):
            raise SaljobError(
                f"--group-by takes size, folder or FILE.csv:COLUMN with a file that exists, not {given}"
            )
        from saljob.datasets.tables.table import table_at

        if (table := table_at(folder_at(file), [column])) is None:
            raise SaljobError(f"{file} has no header with the column {column}")
        names = table.texts(table.column("image") or table.cells.column_names[0])
        values = table.texts(table.required(column))
        groups = [tuple(dict.fromkeys(filter(None, re.split(r"\s*[;|]\s*", value)))) for value in values]
        return cls("attribute", dict(zip(map(stem, names), groups)) | dict(zip(names, groups)))

    def groups_of(self, names: Objects, data_set: str | None = None) -> Objects:
        """Give each image's groups, as far as its name tells them."""

        def own(name: str) -> tuple[str, ...]:
            if self.by == "folder":
                return (name.rpartition("/")[0] or ".",)
            forms = (f"{data_set}/{name}", f"{data_set}/{stem(name)}", name, f"'{name}", stem(name))
            return next((self.attributes[form] for form in forms if form in self.attributes), ())

        groups = np.fromiter(map(own, names), object, len(names))
        if len(found := {group for each in groups for group in each}) > _MOST_GROUPS:
            raise SaljobError(f"--group-by gives {len(found):,} groups, and the limit is {_MOST_GROUPS:,}")
        if self.by == "attribute" and len(names) and not found:
            raise SaljobError(f"the table of --group-by names none of the images, such as {names[0]}")
        return groups

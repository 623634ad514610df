"""What a store keeps of a table: the servers' validators, and a copy of a data frame."""

import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from saljob.datasets.addresses import Url, Validator
from saljob.datasets.dataset import Dataset
from saljob.datasets.given import FRAME
from saljob.datasets.tables.listing import NAME_COLUMN
from saljob.storage.folder import Folder
from saljob.store.arrays import write

_VALIDATORS = ".validators.parquet"
_SCHEMA = pa.schema({"key": pa.uint64(), "etag": pa.string(), "modified": pa.string(), "content": pa.uint64()})


def with_validators(images: Dataset[bytes], store: Folder) -> Dataset[bytes]:
    """Give each URL what its server said last time, so that an unchanged picture is not downloaded again."""
    if (kept := _read(store, _VALIDATORS)) is None:
        return images
    keys = pa.array(
        [address.key if isinstance(address, Url) else 0 for address in images.addresses], pa.uint64()
    )
    rows, addresses = pc.index_in(keys, kept["key"]), images.addresses
    at = np.flatnonzero(rows.is_valid())
    found = (
        row
        for batch in kept.take(rows.drop_null()).to_batches(10_000)
        for row in zip(*batch.to_pydict().values())
    )
    for i, (_, *validator) in zip(at, found):
        addresses[i] = addresses[i]._replace(validator=Validator(*validator))
    return replace(images, addresses=addresses)


def packed(validators: dict[int, Validator]) -> pa.Table:
    """Put them into columns, in which millions take little room."""
    rows = [(key, *each) for key, each in validators.items() if each.etag or each.modified]
    return pa.table([[row[column] for row in rows] for column in range(len(_SCHEMA))], schema=_SCHEMA)


def keep_validators(store: Folder, new: list[pa.Table]) -> None:
    _update(store, _VALIDATORS, pa.concat_tables(new), "key")


def keep_frame(store: Folder, rows: pa.Table) -> None:
    _update(store, FRAME, rows, NAME_COLUMN)


def _update(store: Folder, name: str, new: pa.Table, key: str) -> None:
    if (old := _read(store, name)) is not None:
        others = old.filter(pc.invert(pc.is_in(old[key], new[key].cast(old[key].type))))
        new = pa.concat_tables([others, new], promote_options="permissive") if len(others) else new
    parquet.write_table(new, file := io.BytesIO(), row_group_size=100 if name == FRAME else None)
    write(store, name, file.getbuffer())


def _read(store: Folder, name: str) -> pa.Table:
    with suppress(FileNotFoundError, NotADirectoryError, pa.ArrowException):
        return parquet.ParquetFile(pa.BufferReader(store.read(name))).read()
    return None

"""Files that hold many samples: WebDataset's tar shards, and Parquet."""

import io
import json
import tarfile
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from saljob.datasets.manifest import Drawn

if TYPE_CHECKING:
    import pyarrow as pa


class Sample(NamedTuple):
    drawn: Drawn
    parts: dict[str, bytes]  # by their endings
    columns: dict[str, Any]


def packed_tar(samples: Sequence[Sample], old: bytes, kept: Container[str | None]) -> bytes:
    """Pack the samples, after those of the `old` shard whose keys are `kept`."""
    members = [(name, data) for name, data in _members_of(old) if _key_of(name) in kept]
    for drawn, parts, columns in samples:
        facts = json.dumps(columns | {"image": drawn.image, "method": drawn.label}, default=str).encode()
        # A sidecar may be called .json too.
        parts = parts | {"saljob.json" if "json" in parts else "json": facts}
        members += [(f"{drawn.key}.{ending}", data) for ending, data in parts.items()]
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as shard:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            shard.addfile(member, io.BytesIO(data))
    return file.getvalue()


def packed_parquet(
    samples: Sequence[Sample], old: bytes, kept: Container[str | None], others: pa.Schema | None
) -> bytes:
    """Pack the samples as Hugging Face's data sets hold pictures. `others` is their columns' schema."""
    import pyarrow as pa
    from pyarrow import parquet

    picture = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    own = {"key": pa.string(), "name": pa.string(), "method": pa.string(), "image": picture, "mask": picture}
    renamed = {each.name: f"source_{each.name}" if each.name in own else each.name for each in others or ()}
    features = {"info": {"features": {name: {"_type": "Image"} for name in ("image", "mask")}}}
    schema = pa.schema(
        [*own.items(), *(each.with_name(renamed[each.name]) for each in others or ())],
        {"huggingface": json.dumps(features)},
    )
    rows = (
        [row for row in parquet.read_table(pa.py_buffer(old)).to_pylist() if row["key"] in kept] if old else []
    )
    for drawn, parts, columns in samples:
        pictures = {
            column: {"bytes": data, "path": f"{drawn.key}.{ending}"}
            for column, (ending, data) in zip(("image", "mask"), parts.items())
        }
        rest = {renamed[name]: value for name, value in columns.items()}
        rows.append({"key": drawn.key, "name": drawn.image, "method": drawn.label, **pictures, **rest})
    table = pa.Table.from_pylist(rows, schema)
    parquet.write_table(
        table, file := io.BytesIO(), row_group_size=100, compression="none", use_dictionary=False
    )
    return file.getvalue()


def with_keys(maps: list[Drawn], shard: bytes) -> list[Drawn]:
    """Add each sample's key, from the JSON in which it names its image."""
    keys = {}
    with suppress(tarfile.TarError):
        for name, data in _members_of(shard):
            with suppress(ValueError, LookupError, TypeError):  # a picture, or a member of the user's
                keys[(facts := json.loads(data))["method"], facts["image"]] = _key_of(name)
    return [drawn._replace(key=keys.get(drawn[:2], "__lost__")) for drawn in maps]


def _members_of(shard: bytes) -> list[tuple[str, bytes]]:
    if not shard:
        return []
    with tarfile.open(fileobj=io.BytesIO(shard), mode="r:") as archive:
        return [(each.name, shard[each.offset_data : each.offset_data + each.size]) for each in archive]


def _key_of(member: str) -> str:
    folder, slash, name = member.rpartition("/")
    return folder + slash + name.partition(".")[0]

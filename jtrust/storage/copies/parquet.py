"""A Parquet file or folder, with its schema. It never passes through pandas, which would change types."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

from jtrust.errors import InputError, require
from jtrust.storage.copies.edits import Edits

# Where the writer's name for a codec is not the one in a file's metadata.
CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


def _with_cells(column: pa.ChunkedArray, cells: dict[int, object]) -> pa.Array:
    is_coded = pa.types.is_dictionary(column.type)
    values = column.cast(column.type.value_type) if is_coded else column
    in_lists = pa.types.is_nested(values.type)
    new = pa.array([[cell] if in_lists else cell for cell in cells.values()]).cast(values.type)
    picks = np.arange(len(values))
    picks[list(cells)] = range(len(values), len(values) + len(cells))
    values = pa.concat_arrays([*values.chunks, new]).take(picks)
    if not is_coded:
        return values
    # The categories keep their order, and those that no row has.
    levels = pc.unique(pa.concat_arrays([*(chunk.dictionary for chunk in column.chunks), new]))
    codes = pc.index_in(values, levels).cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=column.type.ordered)


def _has_int96(path: Path) -> bool:
    """Whether the file at `path` has timestamps of Spark's and Hive's type. A writer can keep that for all or none."""
    columns = pq.read_metadata(path).schema
    has_int96 = any(column.physical_type == "INT96" for column in columns)
    require(
        not (has_int96 and any(column.logical_type.type == "TIMESTAMP" for column in columns)),
        "This Parquet file has both INT96 and INT64 timestamps, so a copy would change the type of some. Pass "
        "train=pandas.read_parquet(FILE) to jtrust.correct, and write its to_frame() yourself.",
    )
    return has_int96


def _with_exact_times(path: Path) -> pa.Table:
    """INT96 holds nanoseconds in any year, but Arrow's nanoseconds reach only from 1677 to 2262."""
    table = pq.read_table(path, coerce_int96_timestamp_unit="us", partitioning=None)
    for position, fine in enumerate(pq.read_table(path, partitioning=None).columns):
        coarse = table.column(position)
        if pa.types.is_timestamp(fine.type):
            is_in_range = pc.all(pc.equal(pc.year(fine), pc.year(coarse)), min_count=0).as_py()
            if is_in_range:
                table = table.set_column(position, table.field(position).with_type(fine.type), fine)
    return table


def _rewrite(path: Path, name: str, cells: dict[int, object]) -> None:
    has_int96 = _has_int96(path)
    with pq.ParquetFile(path) as stored:
        table, metadata = _with_exact_times(path) if has_int96 else stored.read(), stored.metadata
    names = [column.strip() for column in table.column_names]
    require(
        name in names,
        f"The label {name!r} names the Parquet folder's partitions, so rows would have to move between files. "
        "Pass train=pandas.read_parquet(FOLDER) to jtrust.correct, and write its to_frame() yourself.",
    )
    position = names.index(name)
    field = table.field(position)
    try:
        table = table.set_column(position, field, _with_cells(table.column(position), cells))
    except pa.ArrowException as error:
        raise InputError(f"Column {name!r} is of type {field.type}, and cannot hold a verdict: {error}.") from error
    first_group = metadata.row_group(0)
    codec = first_group.column(0).compression
    pq.write_table(
        table,
        path,
        compression=CODECS.get(codec, codec),
        row_group_size=first_group.num_rows or None,
        use_deprecated_int96_timestamps=has_int96,
    )
    # Hadoop's checksum of the old content would make its readers reject the file.
    path.with_name(f".{path.name}.crc").unlink(missing_ok=True)


def write(edits: Edits, target: Path) -> None:
    """Write the copy with these `edits` to `target`."""
    if edits.origin.path.is_dir():
        shutil.copytree(edits.origin.path, target, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(edits.origin.path, target)
    first = 0
    for file in pyarrow.dataset.dataset(target, format="parquet").files:
        rows = pq.read_metadata(file).num_rows
        cells = {record - first: cell for record, cell in edits.cells.items() if first <= record < first + rows}
        if cells:
            _rewrite(Path(file), edits.name, cells)
        first += rows

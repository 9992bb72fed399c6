"""Parquet files, and folders of them as Spark, Dask and pandas write."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet

from jtrust.data.cells import IMAGE_PATH
from jtrust.data.files.origin import Contents, Format, Origin
from jtrust.data.files.reading import Reading
from jtrust.data.files.typed import class_names_in, from_arrow
from jtrust.errors import InputError, require
from jtrust.limits import BYTES_PER_CELL, within_cells, within_expansion, within_limit

ADVICE = "If it is really that large, read it yourself and pass the frame."
# In nanoseconds, Spark's timestamps would wrap around beyond the year 2262.
FORMAT = pyarrow.dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")


def _check_sizes(files: list[str], stored: int) -> None:
    """From the files' footers alone."""
    footers = [pyarrow.parquet.read_metadata(file) for file in files]
    within_cells(sum(footer.num_rows for footer in footers), max(footer.num_columns for footer in footers), stored)
    groups = [footer.row_group(at) for footer in footers for at in range(footer.num_row_groups)]
    # A cell that is a list holds many values.
    values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    within_limit("cells (rows times columns)", values)
    unpacked = sum(group.total_byte_size for group in groups)
    within_expansion(stored, max(unpacked, values * BYTES_PER_CELL), ADVICE)


def _text_bytes(file: str) -> int:
    """A file stores a repeated string once, so its footer does not tell how much text it holds."""
    schema = pyarrow.parquet.read_schema(file)
    text_types = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    names = [column.name for column in schema if column.type in text_types]
    total = 0
    for column in pyarrow.parquet.ParquetFile(file, read_dictionary=names).read(names).columns:
        for chunk in column.chunks:
            lengths = pyarrow.compute.binary_length(chunk.dictionary).take(chunk.indices)
            total += pyarrow.compute.sum(lengths, min_count=0).as_py()
    return total


def _data_set(path: Path) -> pyarrow.dataset.FileSystemDataset:
    if path.is_file():
        return pyarrow.dataset.dataset(path, format=FORMAT)
    try:
        found = pyarrow.dataset.dataset(path, format=FORMAT, partitioning="hive")
        schemas = [fragment.physical_schema for fragment in found.get_fragments()]
    except pa.ArrowInvalid as error:
        if any(re.fullmatch(IMAGE_PATH, file.name) for file in path.rglob("*")):
            raise InputError(
                "it is a folder of images. List them in a table, with a column of their paths and one of their "
                "labels, and give that table with encoder=NAME"
            ) from error
        raise InputError(f"it is a folder, and a folder must hold only Parquet files. {error}") from error
    require(schemas, "it is a folder with no Parquet files")
    # Otherwise only the first file's columns are read.
    schema = pa.unify_schemas([found.schema, *schemas], promote_options="permissive")
    return pyarrow.dataset.dataset(path, schema, format=FORMAT, partitioning="hive")


def read_parquet(path: Path, reading: Reading) -> Contents:
    """The rows of the file at `path`, or of a folder's files in the order of their names. `reading` is not needed."""
    data_set = _data_set(path)
    stored = sum(Path(file).stat().st_size for file in data_set.files)
    _check_sizes(data_set.files, stored)
    within_expansion(stored, sum(map(_text_bytes, data_set.files)), ADVICE)
    frame = from_arrow(data_set.to_table())
    origin, names = Origin(path, Format.PARQUET), class_names_in(data_set.schema)
    return Contents(frame.reset_index(drop=True), origin, row_keys=frame.index, class_names=names)

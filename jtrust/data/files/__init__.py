"""Table files as frames. Cells of text files stay text here; `jtrust.data.cells` gives them meaning."""

import csv
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from jtrust.data.files.json_rows import read_json_rows
from jtrust.data.files.matrix import read_matrix
from jtrust.data.files.origin import Contents, Dialect, Format, Origin
from jtrust.data.files.reading import Reading, as_names
from jtrust.data.files.streams import is_gzipped, open_bytes
from jtrust.data.files.text import read_text
from jtrust.data.files.workbook import read_workbook
from jtrust.errors import InputError, require
from jtrust.limits import within_limit

__all__ = ["Contents", "Dialect", "Format", "Origin", "Reading", "as_names", "read_file"]

Reader = Callable[[Path, Reading], Contents]


def read_parquet(path: Path, reading: Reading) -> Contents:
    """The Parquet file or folder at `path`, as `reading` says. Arrow's part for it is slow to load."""
    from jtrust.data.files import parquet

    return parquet.read_parquet(path, reading)


READERS: dict[str, Reader] = {
    ".xlsx": read_workbook,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npy": read_matrix,
    ".npz": read_matrix,
    ".jsonl": read_json_rows,
    ".ndjson": read_json_rows,
    ".json": read_json_rows,
}
# Formats that are only named, each with its suffixes and with how its files start, for those that are misnamed.
OTHER_FORMATS: dict[str, tuple[str, tuple[bytes, ...]]] = {
    "an old Excel workbook (xls)": (".xls", (b"\xd0\xcf\x11\xe0",)),
    "an Excel workbook with macros, or a binary one (xlsm, xlsb)": (".xlsm .xlsb", ()),
    "an OpenDocument spreadsheet (ods)": (".ods", ()),
    "an Apple Numbers document": (".numbers", ()),
    "a zip archive, or an xlsx workbook under another name": (".zip", (b"PK\x03\x04",)),
    "a tar, 7z or rar archive": (".tar .tgz .7z .rar", ()),
    "compressed with bzip2 (bz2)": (".bz2", (b"BZh91AY",)),
    "compressed with xz": (".xz", (b"\xfd7zXZ",)),
    "compressed with Zstandard (zst)": (".zst", (b"\x28\xb5\x2f\xfd",)),
    "an ARFF file": (".arff", (b"@relation", b"@RELATION")),
    "a Feather or Arrow file": (".feather .arrow .ipc", (b"ARROW1",)),
    "an ORC file": (".orc", ()),
    "an Avro file": (".avro", (b"Obj\x01",)),
    "an HDF5 file": (".h5 .hdf .hdf5", (b"\x89HDF",)),
    "a Python pickle": (".pkl .pickle .joblib", (b"\x80\x04\x95", b"\x80\x05\x95")),
    "an SQLite database": (".sqlite .sqlite3", (b"SQLite format",)),
    "a Stata file": (".dta", (b"<stata_dta>",)),
    "an SPSS file": (".sav .zsav", (b"$FL2",)),
    "a SAS file": (".sas7bdat .xpt", ()),
    "an R data file": (".rds .rda .rdata", ()),
    "a MATLAB file": (".mat", (b"MATLAB 5.0",)),
    "a LIBSVM (svmlight) file": (".libsvm .svm .svmlight", ()),
    "a Matrix Market file": (".mtx", (b"%%MatrixMarket",)),
    "an XML file": (".xml", (b"<?xml",)),
    "an HTML page": (".html .htm", (b"<!DOCTYPE", b"<!doctype", b"<html", b"<table")),
    "a PDF document": (".pdf", (b"%PDF",)),
    "a Parquet file under another name": ("", (b"PAR1\x15",)),
    "JSON under another name. End its name in .json": ("", (b'{"', b'[{"', b"[\n")),
}
SIGNATURE_BYTES = 16
# What the libraries raise for a damaged file. XML parsers raise a kind of SyntaxError.
DAMAGE = (ValueError, OSError, LookupError, EOFError, SyntaxError, csv.Error, zipfile.BadZipFile, zlib.error)


def _reader(path: Path) -> Reader:
    if path.is_dir():
        return read_parquet
    within_limit("bytes in one file", path.stat().st_size)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in READERS:
        may_be_gzipped = READERS[suffix] is read_json_rows
        require(may_be_gzipped or not is_gzipped(path), "it is compressed with gzip. Unpack it first")
        return READERS[suffix]
    with open_bytes(path) as stream:
        start = stream.read(SIGNATURE_BYTES)
    by_suffix = [name for name, (suffixes, _) in OTHER_FORMATS.items() if suffix in suffixes.split()]
    by_start = [name for name, (_, signatures) in OTHER_FORMATS.items() if start.startswith(signatures)]
    if names := by_suffix + by_start:
        raise InputError(
            f"it is {names[0]}. jtrust reads CSV, TSV and JSON (gzipped too), Parquet, xlsx, npy and sparse npz"
        )
    return read_text


def read_file(path: Path, reading: Reading) -> Contents:
    """The table in the file, or folder of Parquet files, at `path`, with `reading` to settle what is ambiguous."""
    require(path.is_file() or path.is_dir(), f"There is no file at {path}.")
    try:
        return _reader(path)(path, reading)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {reading.encoding.removesuffix('-sig')} text. Name its encoding, such as "
            "read.encoding=cp1252 (Excel on Windows) or read.encoding=utf-16, or save it as CSV UTF-8."
        ) from error
    except (*DAMAGE, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from error

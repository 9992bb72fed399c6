"""Files as people save them: the same matrix as the clean file, or a message that names the cause."""

import hashlib
import http.server
import threading
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jtrust
from jtrust import InputError, Reading, limits
from jtrust.data import public
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes, label_column
from jtrust.data.schema import infer_kinds, parse_features
from jtrust.data.table import as_table

CLEAN = pd.DataFrame(
    {
        "size": [1.5, 1200.25, np.nan, -3.0],
        "town": ["Oslo", "São Paulo, SP", "Oslo", None],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-05", "2024-03-04"]),
        "label": ["NA", "yes", "NA", "yes"],
    }
)
TEXT = CLEAN.to_csv(index=False)


def understood(source, **read):
    table = as_table(source, "train", Reading(**read))
    kinds, labels = infer_kinds(table, ["label"]), label_column(table, "label")
    features = parse_features(table, kinds)
    matrix = Encoding.fit(features, kinds).encode(features, scale=False)
    return list(kinds.values()), matrix.tolist(), Classes.of([labels], table.notes).codes(labels).tolist()


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


VARIANTS = {
    "clean": TEXT,
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "title": "Loans, 2024\n\n" + TEXT,
    "padded title": "Loans,,,\n,,,\n" + TEXT,
    "empty rows": TEXT.replace("yes\n", "yes\n\n,,,\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "case and spaces": TEXT.replace("label", " Label ").replace("05,NA", "05, na ").replace("1.5,Oslo", "1.5,OSLO "),
    "final dot": TEXT.replace("04,yes", "04,yes."),
    "words for missing": CLEAN.to_csv(index=False, na_rep="N/A"),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%Y"),
    "month names": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "thousands and currency": TEXT.replace("1200.25", '"$1,200.25"').replace("-3.0", "(3.0)"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_like_the_clean_frame(saved, name):
    assert understood(saved(VARIANTS[name])) == understood(CLEAN)


def test_the_clean_frame_is_read_rightly():
    kinds, matrix, labels = understood(CLEAN)
    assert (kinds, labels) == (["number", "category", "date"], [0, 1, 0, 1])
    assert matrix[2] == [1.5, 1, 1, 0, 0, 19696]


def test_parquet_xlsx_and_polars(tmp_path):
    CLEAN.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Notes"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, index=False, startrow=2, na_rep="#DIV/0!")
    for source in (tmp_path / "t.parquet", tmp_path / "t.xlsx", pl.from_pandas(CLEAN)):
        assert understood(source) == understood(CLEAN)


@pytest.mark.parametrize(
    ("text", "encoding", "option", "answer", "first"),
    [
        ("a,label\né,x\nb,y\n", "cp1252", "encoding", "cp1252", 1),
        ("a,label\n2,x\n3,y\n", "utf-16", "encoding", "utf-16", 2),
        ('a,label\n"1,234",x\n5,y\n', "utf-8", "decimal", "point", 1234),
        ("a;label\n1.234;x\n5;y\n", "utf-8", "decimal", "comma", 1234),
        ("a,label\n01/02/1970,x\n03/04/1970,y\n", "utf-8", "date_order", "dmy", 31),
        ("a,label\n" + "".join(f"{i}.5,x\n" for i in range(30)) + "refused,y\n", "utf-8", "missing", ["refused"], 0.5),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, text, encoding, option, answer, first):
    with pytest.raises(InputError, match=f"read.{option}"):
        understood(saved(text, encoding))
    assert understood(saved(text, encoding), **{option: answer})[1][0][0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,label\n", "no data rows"),
        ("a,label\n1,x\n2,\n", "blank, first in data row 1"),
        ("a,label\n1,x\n2,x\n", "only one class"),
        ("a,lable\n1,x\n2,y\n", "Did you mean 'lable'"),
        ("a,a,label\n1,2,x\n2,3,y\n", "two different columns"),
        ("a,label\n1,x\n2,y,3\n4,x\n", "under no column name"),
        ("a,label\n" + "1,x\n" * 50 + "2,y,3\n", "line 52"),
        ("a,label\ninf,x\n2,y\n", "infinite"),
        ('a,label\n"1,x\n2,y\n', "Cannot read"),
    ],
)
def test_bad_files_are_explained(saved, text, message):
    with pytest.raises(InputError, match=message):
        understood(saved(text))


def test_ids_are_left_out_and_merges_are_reported():
    rows = np.arange(40)
    frame = pd.DataFrame({"code": [f"c{row}" for row in rows], "user_id": rows * 7, "": rows, "score": rows})
    table = as_table(frame.assign(label=["Yes", "yes ", "no", "no"] * 10), "train")
    assert list(infer_kinds(table, ["LABEL"]).values()) == ["id (left out)"] * 3 + ["number"]
    assert Classes.of([label_column(table, "label")], table.notes).names == ["no", "Yes"]
    assert table.notes == ["train: column 'label' was taken for 'LABEL'.", "The labels 'Yes', 'yes ' were merged."]


@pytest.mark.parametrize(
    ("call", "what"),
    [
        (lambda: jtrust.debug_labels(np.broadcast_to(0.0, (10**8, 2)), "label"), "rows"),
        (lambda: jtrust.debug_labels(np.broadcast_to(0.0, (3, 10**6)), "label"), "columns"),
        (lambda: jtrust.debug_labels(np.zeros((300, 1)), np.arange(300)), "classes"),
        (lambda: jtrust.subsume(seeds=range(10**9)), "models in one sweep"),
        (lambda: jtrust.subsume(model=jtrust.Tabular(hidden=(10**5, 10**5))), "weights in one network"),
    ],
)
def test_limits_are_refused_before_allocating(call, what):
    assert any(name.startswith(what) for name in limits.LIMITS)
    with pytest.raises(InputError, match=f"Too many {what}"):
        call()


def test_a_download_is_checksummed_cached_and_explained_offline(tmp_path, monkeypatch):
    (tmp_path / "adult.data").write_bytes(b"rows")
    server = http.server.HTTPServer(("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, checksum = f"http://127.0.0.1:{server.server_port}/", hashlib.sha256(b"rows").hexdigest()
    monkeypatch.delenv("JTRUST_DATA", raising=False)
    monkeypatch.setattr(public.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(public, "SOURCES", {"adult.data": (address, "0" * 64), "adult.test": (address, checksum)})
    with pytest.raises(InputError, match="checksum is wrong"):
        public.fetch("adult.data")
    public.SOURCES["adult.data"] = (address, checksum)
    assert public.fetch("adult.data").read_bytes() == b"rows"
    server.shutdown()
    server.server_close()
    assert public.fetch("adult.data").read_bytes() == b"rows"
    with pytest.raises(InputError, match=r"Get it from .*adult.test and put it in .*cache"):
        public.fetch("adult.test")


def test_the_public_sets_have_the_papers_sizes(public_data):
    assert (public.adult().shape, public.compas().shape) == ((45_222, 15), (7_214, 10))
    assert set(public.adult()["label"]) == {"<=50K", ">50K"}

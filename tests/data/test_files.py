"""Every row of a file is read, under the right names, or the error says why not."""

import csv
import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse

from jtrust import InputError, Reading, limits
from jtrust.data.files import Dialect, Format
from jtrust.data.schema import infer_kinds
from jtrust.data.table import as_table

ROWS = "".join(f"{at}.5,{20 + at},{at % 2}\n" for at in range(12))
LONG_ID = 1234567890123456789


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return as_table(tmp_path / name, "train", Reading(**options))

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for address, value in cells.items():
            book.active[address] = value
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


@pytest.mark.parametrize("label_first", [True, False])
@pytest.mark.parametrize(
    "strays",
    [
        {50: '"she began', 70: 'and ended"'},
        {50: '"she began', 51: 'and ended"'},
        {0: '"never closed'},
        {60: '"Hello" she said', 61: '"Quoted"'},
    ],
)
def test_stray_quotes_in_a_tsv_are_characters(read, strays, label_first):
    messages = [strays.get(at, f"message, number {at}x") for at in range(90)]
    rows = [("label", "text"), *((str(at % 2), message) for at, message in enumerate(messages))]
    table = read("".join("\t".join(row if label_first else row[::-1]) + "\n" for row in rows), "t.tsv")
    assert table.frame["text"].tolist() == messages
    assert table.origin.dialect == Dialect("\t", quote=None)


@pytest.mark.parametrize("ends", [5, 20])
def test_stray_quotes_do_not_join_the_cells_of_a_tsv(read, ends):
    rows = [[str(at % 2), '"' * (at == 5) + "one x", "two x" + '"' * (at == ends)] for at in range(30)]
    assert read("label\ta\tb\n" + "\n".join(map("\t".join, rows)), "t.tsv").frame.to_numpy().tolist() == rows


def test_a_stray_quote_in_a_csv_is_pointed_at(read):
    lines = ["label,text", *(f"{at % 2},word {at}x" for at in range(60))]
    lines[45], lines[50] = '0,"opens', '1,closes"'
    with pytest.raises(InputError, match="quote mark in line 46"):
        read("\n".join(lines))


@pytest.mark.parametrize("seed", range(24))
def test_what_pandas_writes_is_read_back(read, seed):
    rng = np.random.default_rng(seed)
    pieces = ["word", "more words", '"', ",", ";", "\t", "\n", "\\", "é", "7"]
    texts = ["a" + "".join(rng.choice(pieces, rng.integers(5))) + "z" for _ in range(60)]
    frame = pd.DataFrame({"text": texts, "size": rng.integers(99, size=60), "label": rng.choice(["p", "q"], 60)})
    frame = frame[rng.permutation(frame.columns)].astype(str)
    escaping = {"escapechar": "\\", "doublequote": False, "quoting": csv.QUOTE_ALL} if seed % 2 else {}
    assert read(frame.to_csv(index=False, sep=",\t;"[seed % 3], **escaping)).frame.equals(frame)


@pytest.mark.parametrize(
    ("written", "cell"), [(r'"say \"hi\", then"', 'say "hi", then'), (r"a\,b", "a,b"), (r"C:\new\dir", r"C:\new\dir")]
)
def test_a_late_backslash_escapes_only_where_it_must(read, written, cell):
    table = read("text,label\n" + "".join(f"word {at},{at % 2}\n" for at in range(70)) + f"{written},1\n")
    assert table.frame.iloc[-1].tolist() == [cell, "1"]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "?,7,1\n" + ROWS,
        "1.25,21.5,rare\n" + ROWS,
        "0.5,,\n" + ROWS,
        "".join(f"some words {at}x,{'ab'[at % 2]}\n" for at in range(9)),
    ],
)
@pytest.mark.parametrize("header", [None, False, "none"])
def test_a_data_row_is_never_the_header(read, text, header):
    table = read(text, header=header)
    assert (len(table), list(table.frame)[:2]) == (text.count("\n"), ["x0", "x1"])
    with pytest.raises(InputError, match=r"no header row.*read\.header"):
        table.find("label")


@pytest.mark.parametrize("names", ["0,1,2", "0,1,label", "2019,2020,2021", "400.5,410.5,label", "a,b,1"])
def test_numbers_can_be_names(read, names):
    assert ",".join(read(f"{names}\n{ROWS}").frame) == names


@pytest.mark.parametrize(("lines", "header"), [("X1,X2,Y\nsize,age,late\n", 2), ("size,age,late\ncm,years,\n", 1)])
def test_a_second_header_row_is_pointed_at_and_then_skipped(read, lines, header):
    with pytest.raises(InputError, match=r"read\.header=1 or read\.header=2"):
        read(lines + ROWS)
    table = read(lines + ROWS, header=header)
    assert (list(table.frame), table.origin.records.tolist()) == (["size", "age", "late"], list(range(2, 14)))


def test_a_header_can_lie_below_a_long_preamble(read):
    assert read("a remark; or two\n" * 60 + "a,b,label\n" + ROWS, header=61).frame.shape == (12, 3)


@pytest.mark.parametrize("header", [0, -1, 1.5, "top", 99])
def test_a_bad_header_option_is_refused(read, header):
    with pytest.raises(InputError, match=r"read\.header"):
        read(ROWS, header=header)


def test_row_names_as_r_writes_them(read):
    table = read('"size","label"\n' + "".join(f'"{at + 1}",{at}.5,"{"ab"[at % 2]}"\n' for at in range(9)))
    assert table.frame.iloc[0].to_dict() == {"Unnamed: 0": "1", "size": "0.5", "label": "a"}


CUSTOMERS = "name,amount,label\n" + "".join(f"c{at},{10 + at},{at % 2}\n" for at in range(10))


@pytest.mark.parametrize(
    "end",
    ["Total,145,\n", "\nGrand total:,145,5\n\n", ",145,\n", "Sum,145,\nAverage,14.5,\n\nSource: us\n", ",145,Total\n"],
)
def test_totals_are_skipped(read, end):
    table = read(CUSTOMERS + end)
    assert len(table) == 10
    assert "totals" in table.notes[0]


def test_subtotals_are_skipped(read):
    table = read(CUSTOMERS + "Subtotal,145,\nd,1,0\ne,2,1\nSubtotal,3,\nTotal,148,\n")
    assert table.frame["name"].tolist()[9:] == ["c9", "d", "e"]


@pytest.mark.parametrize("end", ["Total,17,1\n", "Total SA,300,0\n", "Total,17,1\nd,3,0\n", ",17,1\n"])
def test_a_customer_named_total_stays(read, end):
    assert len(read(CUSTOMERS + end)) == 10 + end.count("\n")


def test_text_that_spills_into_unnamed_columns_is_left_out(read):
    lines = "".join(f"{at % 2},some words here {at},{'spilt' * (at == 5)},\n" for at in range(30))
    assert infer_kinds(read("label,text,,\n" + lines), ["label"]) == {"text": "text", "Unnamed: 2": "empty (left out)"}
    with pytest.raises(InputError, match=r"Line 32 .* 'label' under no column name"):
        read("text,label,\n" + "".join(f"word {at},{at % 2},\n" for at in range(30)) + "one, two,1\n")


def test_the_origin_gives_each_cells_place(read, workbook):
    origin = read('Title\n\na;;label\n"x\ny";;0\n\nz;;1\n').origin
    assert (origin.records.tolist(), origin.positions) == ([3, 5], {"a": 0, "label": 2})
    origin = as_table(
        workbook([[], [None, "a", None, "label"], [None, 1, None, "p"], [], [None, 2, None, "q"]]), ""
    ).origin
    assert (origin.records.tolist(), origin.positions, origin.sheet) == ([2, 4], {"a": 1, "label": 3}, "Sheet")


def test_other_ways_to_store_a_table(read, tmp_path):
    frame = read("a,b,label\n" + ROWS).frame
    assert read(gzip.compress(frame.to_csv(index=False).encode()), "t.csv.gz").frame.equals(frame)
    assert read(frame.to_csv(index=False, sep=" "), "t.data").frame.equals(frame)
    lines = read(gzip.compress(b"\n" + frame.to_json(orient="records", lines=True).encode()), "t.jsonl.gz")
    assert lines.frame.equals(frame)
    assert (lines.origin.format, lines.origin.gzipped, lines.origin.records[0]) == (Format.JSON, True, 1)
    frame.to_parquet(tmp_path / "parts", partition_cols=["label"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert as_table(tmp_path / "parts", "").frame.astype(str).sort_values("b", ignore_index=True).equals(frame)
    scipy.sparse.save_npz(tmp_path / "t.npz", scipy.sparse.csr_array(np.eye(3)))
    for sparse in (scipy.sparse.coo_matrix(np.eye(3)), tmp_path / "t.npz"):
        assert (as_table(sparse, "").frame.to_numpy() == np.eye(3)).all()


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("t.arff", b"% remark\n@relation r\n", "ARFF"),
        ("t.csv", b"\xd0\xcf\x11\xe0\xa1", "xls"),
        ("t.csv.zip", b"PK\x03\x04", "zip"),
        ("t.json", b"[[1, 2]]", "one object for each row"),
        ("t.json", b'{"a": {"0": 1}}', "JSON Lines"),
        ("t.csv.gz", gzip.compress(ROWS.encode())[:-12], "Compressed file ended"),
    ],
)
def test_other_formats_are_named(read, name, content, named):
    with pytest.raises(InputError, match=named):
        read(content, name)


def test_long_integers_beside_nulls_stay_exact(read, tmp_path):
    columns = {"parent": [LONG_ID, None, LONG_ID + 1], "label": ["a", "b", "a"]}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    lines = "\n".join(map(json.dumps, pl.DataFrame(columns).to_dicts()))
    for table in (as_table(tmp_path / "t.parquet", ""), as_table(pl.DataFrame(columns), ""), read(lines, "t.jsonl")):
        assert table.frame["parent"].tolist() == [LONG_ID, pd.NA, LONG_ID + 1]


@pytest.mark.parametrize("name", ["key", None])
def test_an_index_is_kept_but_is_no_feature(read, tmp_path, name):
    frame = pd.DataFrame({"a": [0.5, 1.5, 0.5, 2.5], "label": [0, 0, 1, 1]}, pd.Index([3, 3, 8, 9], name=name))
    frame.to_parquet(tmp_path / "t.parquet")
    for table in (as_table(frame, ""), as_table(tmp_path / "t.parquet", "")):
        assert table.row_keys.equals(frame.index)
        assert infer_kinds(table, ["label"]) == {"a": "number"} | ({"key": "id (left out)"} if name else {})
    assert infer_kinds(read(frame.rename_axis(None).to_csv()), ["label"])["Unnamed: 0"] == "id (left out)"


def test_a_formula_needs_a_stored_value(workbook, tmp_path):
    rows = [["name", "a", "label"], ["p", 1, "x"], ["q", 2, "y"], ["r", 4, "y"]]
    assert len(as_table(workbook([*rows, ["Total", "=SUM(B2:B4)"]]), "")) == 3
    path = workbook(rows, B3="=B2*2")
    with pytest.raises(InputError, match=r"cell B3 .* formula with no stored value"):
        as_table(path, "")
    with zipfile.ZipFile(path) as plain, zipfile.ZipFile(tmp_path / "stored.xlsx", "w") as stored:
        for member in plain.namelist():
            stored.writestr(member, plain.read(member).replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert as_table(tmp_path / "stored.xlsx", "").frame["a"].tolist() == [1, 2, 4]


def test_a_hidden_sheet_counts_only_by_name(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in ("lookup", "data"):
            pd.DataFrame({name: [1, 2], "label": ["p", "q"]}).to_excel(book, sheet_name=name, index=False)
        book.sheets["lookup"].sheet_state = "hidden"
        book.book.active = 1
    assert as_table(tmp_path / "t.xlsx", "").has("data")
    assert as_table(tmp_path / "t.xlsx", "", Reading(sheet="lookup")).has("lookup")


def test_a_stray_cell_costs_nothing(workbook):
    table = as_table(workbook([["a", "label"], *([at, at % 2] for at in range(9))], XFD65536="x"), "")
    assert (len(table), table.numbers("a").sum()) == (9, 36)


def test_small_input_may_not_expand_hugely(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Too many characters in one line"):
        read("a,label\n" + "x" * 20_000_000 + ",1\n")
    with pytest.raises(InputError, match=r"Too many cells .* sparse"):
        as_table(scipy.sparse.coo_array((10**6, 10**4)), "")
    monkeypatch.setattr(limits, "FREE_BYTES", 10**6)
    pyarrow.parquet.write_table(pa.table({"a": np.zeros(10**6)}), tmp_path / "zeros.parquet")
    pyarrow.parquet.write_table(pa.table({"a": ["x" * 10**4] * 1000}), tmp_path / "repeats.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 10**6))
    (tmp_path / "blank.csv").write_text("a," * 5000 + "\n" * 5000)
    for source in [*(path for path in tmp_path.iterdir() if path.name != "t.csv"), scipy.sparse.eye(2000)]:
        with pytest.raises(InputError, match="Too many bytes in memory"):
            as_table(source, "")


def test_json_lines_keep_their_types_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("jtrust.data.files.json_rows.LINES_IN_A_BATCH", 2)
    long_id = 2**60 + 1
    (tmp_path / "rows.jsonl").write_text(f'{{"id":{long_id},"x":1}}\n' * 2 + '\n{"x":0.5,"late":"a"}\n')
    table = as_table(tmp_path / "rows.jsonl", "train")
    assert table.frame["id"].dropna().tolist() == [long_id, long_id]
    assert table.frame["x"].tolist() == [1, 1, 0.5]
    assert table.frame["late"].isna().tolist() == [True, True, False]
    assert table.origin.records.tolist() == [0, 1, 3]

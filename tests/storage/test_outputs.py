"""Outputs keep the user's cells, run nothing in a spreadsheet, and can be read back."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import jtrust
from jtrust.data.table import as_table
from jtrust.storage.files import write_csv
from tests.conftest import loans

PLAIN = ["+ve", "-Nx12", "@ann", "-", "+44 20 7946", "a\rb", "a\nb", "a\x0bb", "a\x1ab", "a\ufffeb"]
ACTIVE = ["=1+1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", " +HYPERLINK(A1)", "\t=A1"]


def rank(train, **options):
    return jtrust.debug_labels(train, "default", method=lambda context: context.labels, repair=False, **options)


def test_only_text_that_could_call_a_function_is_changed(tmp_path):
    write_csv(pd.DataFrame({"text": [*PLAIN, *ACTIVE, "a\0b"], "n": 1}), tmp_path / "t.csv")
    expected = [*PLAIN, *(f"'{text}" for text in ACTIVE), "a b"]
    assert pd.read_csv(tmp_path / "t.csv")["text"].tolist() == expected
    assert len(as_table(tmp_path / "t.csv", "train")) == len(expected)


@pytest.mark.parametrize("text", ["+ve", "=1+1", "a\rb", "a\x0b\x00b", "a\ufffeb"])
def test_labels_and_ids_come_back_through_both_review_files(text, tmp_path):
    table = loans(40).assign(key=[f"{text}{row}" for row in range(40)]).replace({"default": {"yes": text}})
    first = rank(table, id_column="key").review
    rank(table, id_column="key", reviewed=first.assign(verdict=text).head(30)).save(tmp_path)
    for file in ("review.xlsx", "suspects.csv"):
        copy = jtrust.correct(table[::-1], tmp_path / file, "default", id_column="key").to_frame()
        assert (copy.loc[first["row"].head(30), "default"] == text).all()


def test_the_sheet_shows_cells_as_they_were_written(tmp_path):
    own = {"time": "21:06", "account": "412345678901234567", "fee": "$1,200.50", "share": "12%", "code": "007"}
    loans(40).assign(**own).to_csv(tmp_path / "t.csv", index=False)
    rank(tmp_path / "t.csv").save(tmp_path / "run")
    names, first, *_ = openpyxl.load_workbook(tmp_path / "run/review.xlsx")["review"].values
    line = dict(zip(names, first, strict=True))
    assert {name: line[name] for name in own} == own
    assert line["income"] == loans(40)["income"][line["row"]]


def test_a_review_survives_a_spreadsheet_that_drops_the_zeros_of_classes(tmp_path):
    table = loans(40).replace({"default": {"no": "01", "yes": "02"}})
    lines = rank(table).review
    lines = lines.assign(label=lines["label"].astype(int), default=lines["default"].astype(int), verdict=2)
    assert (jtrust.correct(table, lines, "default").to_frame()["default"] == "02").all()


def test_explain_reads_the_table_and_the_lost_rows_as_their_run_did(tmp_path):
    table = loans(600).drop(columns="old").replace({"default": {"yes": "=yes"}, "region": {"west": "-ouest (é)"}})
    table["age"] = table["age"].astype(str).mask(np.arange(600) % 20 == 0, "refused")
    table.to_csv(path := tmp_path / "t.csv", index=False, encoding="utf-16", sep=";", decimal=",")
    reading = jtrust.Reading(encoding="utf-16", missing=["refused"])
    result = jtrust.subsume(path, "default", model=LogisticRegression(), read=reading)
    result.save(tmp_path / "run")
    explained = jtrust.explain(tmp_path / "run/lost_rows.csv", path, learner="logistic", most_rows=1).explained
    assert int(explained["explained"].iloc[-1]) in result.tables["lost_rows"]["row"].tolist()

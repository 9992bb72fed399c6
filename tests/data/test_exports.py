"""Tables as labelling tools, Hugging Face and Spark export them: read, and written again by `correct`."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import jtrust
from jtrust.data.embedding.images import ImageFile
from jtrust.data.schema import infer_kinds
from jtrust.data.table import as_table
from jtrust.errors import InputError
from tests.conftest import blobs

X, RECORDED, TRUTH = blobs(60, flipped=0)
NAMES = ["emu", "cat", "dog"]
TABLE = pd.DataFrame({"a": X[:, 0].round(3), "b": X[:, 1].round(3), "label": np.array(NAMES)[RECORDED]})
VERDICTS = pd.DataFrame({"row": [0, 59], "verdict": ["cat", "emu"]})


def rank(train, **options):
    return jtrust.debug_labels(train, "label", method=lambda context: context.labels, repair=False, **options)


def corrected(path, reviewed=VERDICTS):
    jtrust.correct(path, reviewed, "label").save(path.parent / "out")
    return path.parent / "out" / f"corrected{path.suffix}"


def hugging_face(path, numbers):
    about = {"info": {"features": {"label": {"names": NAMES, "_type": "ClassLabel"}}}}
    table = pa.Table.from_pandas(TABLE.assign(label=numbers))
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(about)}), path)
    return path


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_read_and_only_its_labels_change(indent, tmp_path):
    TABLE.to_json(path := tmp_path / "t.json", orient="records", indent=indent)
    pd.testing.assert_frame_equal(as_table(path, "train").frame, TABLE)
    expected = TABLE.copy()
    expected.loc[[0, 59], "label"] = ["cat", "emu"]
    assert corrected(path).read_text() == expected.to_json(orient="records", indent=indent)


@pytest.mark.parametrize("text", ['[{"a": 1}, 2]', '[{"a": 1}', '[{"a": 1}]\n[{"a": 2}]', '[{"a": 1} {"a": 2}]', "[]"])
def test_a_broken_json_array_is_refused(text, tmp_path):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match="Cannot read"):
        as_table(tmp_path / "t.json", "train")


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", None])
def test_a_label_or_verdict_in_a_list_of_one_is_that_class_and_stays_in_its_list(suffix, tmp_path):
    lists, path = TABLE.assign(label=[[name] for name in TABLE["label"]]), tmp_path / f"t{suffix}"
    verdicts = VERDICTS.assign(verdict=[["cat"], ["emu"]])
    if suffix is None:
        path, copy = lists, jtrust.correct(lists, verdicts, "label").to_frame()
    elif suffix == ".parquet":
        lists.to_parquet(path)
        copy = pd.read_parquet(corrected(path, verdicts))
    else:
        lists.to_json(path, orient="records", lines=True)
        copy = pd.read_json(corrected(path, verdicts), lines=True)
    assert rank(path).summary["classes"] == sorted(NAMES)
    assert [list(cell) for cell in copy["label"].iloc[[0, 2, 59]]] == [["cat"], ["dog"], ["emu"]]


def test_several_labels_in_a_cell_are_refused():
    with pytest.raises(InputError, match="lists, objects or bytes"):
        rank(TABLE.assign(label=[["cat", "dog"]] * 60))


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ([{"source": "web", "page": row} for row in range(60)], "lists or objects (left out)"),
        ([["x", "y"][: row % 3] for row in range(60)], "lists or objects (left out)"),
        ([b"\xff\xd8" + bytes([row]) for row in range(60)], "bytes, such as images (left out)"),
        ([{"bytes": b"\x89PNG" + bytes([row]), "path": None} for row in range(60)], "bytes, such as images (left out)"),
        ([b"red", b"green"] * 30, "category"),
        ([list(range(2 + row % 3)) for row in range(60)], InputError),
        ([[0.5, row] for row in range(60)], None),
    ],
)
def test_nested_cells_give_a_result_or_a_refusal_and_can_be_ignored(cells, outcome, tmp_path):
    pd.concat([pd.DataFrame({"extra": cells}), TABLE], axis=1).to_parquet(path := tmp_path / "t.parquet")
    assert list(rank(path, ignore=["extra"]).summary["columns"]) == ["a", "b"]
    assert pq.read_table(corrected(path))["extra"] == pq.read_table(path)["extra"]
    if outcome is InputError:
        with pytest.raises(InputError, match=r"'extra'.*ignore="):
            rank(path)
    else:
        assert rank(path).summary["columns"].get("extra") == outcome


def test_image_bytes_and_folders_of_images_are_named(tmp_path):
    with pytest.raises(InputError, match=r"'image'.*encoder=NAME"):
        rank(TABLE[["label"]].assign(image=[b"\xff" + bytes([row]) for row in range(60)]))
    (tmp_path / "hat").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "hat/0.jpg")
    with pytest.raises(InputError, match="folder of images"):
        rank(tmp_path)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "suffix"),
    [
        (np.uint16, 0, 65535, "pgm"),
        (np.uint16, 0, 255, "tif"),
        (np.float32, 0, 1, "tif"),
        (np.float32, -1, 1, "tif"),
    ],
)
def test_deep_images_keep_their_contrast(dtype, low, high, suffix, tmp_path):
    Image.fromarray(np.linspace(low, high, 16)[None].astype(dtype)).save(path := tmp_path / f"scan.{suffix}")
    np.testing.assert_allclose(np.asarray(ImageFile("", path).opened())[0, :, 0], np.linspace(0, 255, 16), atol=1)


def test_a_dark_image_stays_dark_for_the_encoder_and_is_stretched_for_the_report(tmp_path):
    Image.fromarray(np.array([[256, 4096]], np.uint16)).save(path := tmp_path / "scan.png")
    greys = [np.asarray(ImageFile("", path).opened(side))[0, :, 0].tolist() for side in (None, 256)]
    assert greys == [[1, 16], [0, 255]]


def test_names_that_differ_in_case_stay_apart():
    table = as_table(TABLE.assign(ID=range(100, 160), id=range(60)), "train")
    assert (table.column("ID")[0], table.column("id")[0]) == (100, 0)
    with pytest.raises(InputError, match="could be any"):
        table.column("Id")
    result = rank(table.frame, id_column="ID")
    assert jtrust.correct(table.frame, result.review.assign(verdict="ok"), id_column="ID").summary["reviewed"] == 60


@pytest.mark.parametrize("form", ["{} CC", "{}kW", "{} km/h", "{} °C"])
def test_numbers_with_one_unit_are_numbers(form):
    table = as_table(pd.DataFrame({"size": [form.format(value) for value in ["null", *range(990, 1010)]]}), "train")
    assert infer_kinds(table, []) == {"size": "number"}
    np.testing.assert_array_equal(table.numbers("size"), [np.nan, *range(990, 1010)])


def test_a_model_refuses_another_unit_than_its_own():
    def measured(unit):
        return TABLE.assign(a=[f"{value} {unit}" for value in TABLE["a"]])

    model = jtrust.subsume(measured("kW"), "label", model=LogisticRegression()).model
    assert np.mean(model.predict(measured("kW")) == TABLE["label"]) > 0.9
    assert model.predict(measured("kW")[:1]) == model.predict(TABLE[:1])
    with pytest.raises(InputError, match="hp"):
        model.predict(measured("hp"))


def test_hugging_faces_class_names_are_used_in_their_own_order_and_its_numbers_still_count(tmp_path):
    path = hugging_face(tmp_path / "t.parquet", RECORDED)
    probabilities = 0.98 * np.eye(3)[TRUTH] + 0.02 * np.random.default_rng(0).dirichlet([1, 1, 1], 60)
    result = jtrust.debug_labels(
        path,
        "label",
        TABLE.assign(a=TABLE["a"] + 0.01, label=TRUTH)[:9],
        repair=False,
        probabilities=probabilities,
        trusted_probabilities=probabilities[:9],
    )
    assert (result.summary["classes"], result.summary["flagged"]) == (NAMES, 0)
    assert result.training["label"].tolist() == TABLE["label"].tolist()
    for verdicts in (VERDICTS, VERDICTS.assign(label=[0, 2], verdict=[1, 0])):
        assert pq.read_table(corrected(path, verdicts))["label"].take([0, 59]).to_pylist() == [1, 0]


def test_hugging_faces_minus_one_is_no_class(tmp_path):
    with pytest.raises(InputError, match=r"20 cell.* -1, which in this file means no label"):
        rank(hugging_face(tmp_path / "t.parquet", np.where(np.arange(60) < 40, RECORDED, -1)))


def test_columns_lined_up_with_spaces_are_corrected_in_place(tmp_path):
    (path := tmp_path / "t.txt").write_text(TABLE.to_string(index=False))
    expected = TABLE.copy()
    expected.loc[[0, 59], "label"] = ["cat", "emu"]
    assert corrected(path).read_text() == expected.to_string(index=False)


def test_sparks_timestamps_keep_their_type_year_and_nanoseconds(tmp_path):
    table = pa.Table.from_pandas(TABLE).append_column("until", pa.array([datetime.datetime(9999, 12, 31)] * 60))
    table = table.append_column("at", pa.array(np.arange(60), pa.timestamp("ns")))
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert as_table(path, "train").frame["until"][0].year == 9999
    copy = corrected(path)
    assert [column.physical_type for column in pq.read_metadata(copy).schema][-2:] == ["INT96", "INT96"]
    assert pq.read_table(copy, coerce_int96_timestamp_unit="us")["until"] == table["until"]
    assert pq.read_table(copy)["at"] == table["at"]

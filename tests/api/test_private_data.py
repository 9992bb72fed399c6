"""What is stored or shown holds nothing that the user kept from the model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import jtrust
from tests.conftest import loans

ROWS = 1500
PEOPLE = np.random.default_rng(0).integers(200, size=ROWS)
DAYS = pd.Timestamp("1950-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(18_000, size=200), "D")
TABLE = loans(ROWS).assign(
    ssn=[f"secret-{row % 50}" for row in range(ROWS)],
    meta=[{"token": f"secret{row}"} for row in range(ROWS)],
    agent=[f"Ann <secret{row % 3}@example.org>" for row in range(ROWS)],
    contact=[f"secret{person}@example.org" for person in PEOPLE],
    home_address=[f"{person} Secret Road" for person in PEOPLE],
    born=DAYS[DAYS.day != DAYS.month].strftime("%d/%m/%Y")[PEOPLE % 150],
)


def old(rows):
    return np.where((rows["income"] < 40) & (pd.to_datetime(rows["born"], dayfirst=True) < "1990"), "yes", "no")


def holds_secrets(content):
    return b"secret" in content.lower()


@pytest.mark.parametrize("unit", [None, "none"])
def test_a_run_holds_no_ignored_column_or_address_and_its_model_no_date(unit, tmp_path):
    result = jtrust.subsume(TABLE, "default", trusted=old, model=LogisticRegression(), ignore=["ssn"], unit=unit)
    result.save(tmp_path / "run")
    jtrust.audit(result.model, TABLE.assign(age=TABLE["age"] + 1), max_gain_b=0.05, unit="none").save(
        tmp_path / "audit"
    )
    assert len(result.tables["lost_rows"])
    assert not [path for path in tmp_path.rglob("*.*") if path.suffix != ".png" and holds_secrets(path.read_bytes())]
    stored = (tmp_path / "run/model/model.safetensors").read_bytes()
    assert not any(day.encode() in stored for day in set(TABLE["born"]))
    # The made-up dates still tell one function from another.
    with pytest.raises(jtrust.InputError, match="not the one"):
        jtrust.load(tmp_path / "run", trusted=lambda rows: old(rows.assign(born="01/01/1960")))


def test_pickled_classifiers_hold_no_ignored_column_or_address():
    x, y = TABLE.drop(columns="default").head(400), TABLE["default"].head(400)
    steps = make_pipeline(make_column_transformer(("passthrough", ["income", "age"])), LogisticRegression())
    cleaning = jtrust.LabelCleaningClassifier(steps, options={"ignore": ["ssn"]}).fit(x, y)
    subsuming = jtrust.SubsumingClassifier(trusted=old, model=LogisticRegression()).fit(x.drop(columns="ssn"), y)
    for fitted in (cleaning, subsuming):
        stored = pickle.dumps(fitted)
        assert not holds_secrets(stored)
        assert not any(day.encode() in stored for day in set(x["born"]))
    assert pickle.loads(pickle.dumps(cleaning)).result_.training.equals(cleaning.result_.training)
    assert len(cleaning.result_.review)


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ([f"{row}.jpg" for row in range(40)], True),
        ([f"../private/{row}.jpg" for row in range(40)], False),
        ([f"link/{row}.jpg" for row in range(40)], False),
        (["0.jpg", "fine", "slow", "great"] * 10, False),
    ],
    ids=["beside the table", "outside its folder", "through a link", "among words"],
)
def test_only_a_column_of_images_in_the_tables_folder_reaches_the_report(cells, shown, tmp_path):
    for folder in (tmp_path / "data", tmp_path / "private"):
        folder.mkdir()
        Image.new("RGB", (2048, 1024), "red").save(folder / "0.jpg")
        for row in range(1, 40):
            (folder / f"{row}.jpg").hardlink_to(folder / "0.jpg")
    (tmp_path / "data/link").symlink_to(tmp_path / "private")
    loans(40).assign(photo=cells).to_csv(tmp_path / "data/t.csv", index=False)
    result = jtrust.debug_labels(tmp_path / "data/t.csv", "default", method=lambda context: context.labels)
    sizes = {picture.size for card in result.cards() for picture in card.pictures}
    assert sizes == ({(256, 128)} if shown else set())

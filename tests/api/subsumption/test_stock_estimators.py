"""scikit-learn's own estimators as `model`, and chains of upgrades."""

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import skops.io
from sklearn import ensemble, feature_selection, model_selection, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, export_graphviz

import jtrust
from jtrust.api.estimators import fit_weighted, seeded_clone
from jtrust.errors import InputError
from jtrust.storage.estimators import estimator_from
from tests.conftest import loans

TABLE, NEW = (loans(rows, seed).drop(columns=["old", "region"]) for rows, seed in [(600, 0), (100, 1)])
SCALED = make_pipeline(preprocessing.StandardScaler(), LogisticRegression())
TREE = DecisionTreeClassifier(max_depth=2, max_features=1)
FOLDS = model_selection.KFold(2, shuffle=True)
ESTIMATORS = {
    "grid": model_selection.GridSearchCV(SCALED, {"logisticregression__C": [1, 2]}, cv=FOLDS, scoring="f1_macro"),
    "random": model_selection.RandomizedSearchCV(TREE, {"max_depth": scipy.stats.randint(1, 4)}, n_iter=2, cv=2),
    "voting": ensemble.VotingClassifier([("linear", SCALED), ("tree", TREE)], voting="soft"),
    "stacking": ensemble.StackingClassifier([("boosted", ensemble.AdaBoostClassifier(n_estimators=3))], cv=2),
    "eliminating": feature_selection.RFECV(LogisticRegression(), cv=2),
    "splines": make_pipeline(feature_selection.SelectKBest(k=1), preprocessing.SplineTransformer(), TREE),
}


def fit(table=TABLE, **options):
    return jtrust.subsume(table, "default", **({"model": LogisticRegression(), "max_gain_b": 0.1} | options))


def old(rows):
    return np.where(rows["income"] < 40, "yes", "no")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_it_is_trained_with_weights_and_a_seed_and_loads_again(name, tmp_path):
    first, second = (fit(model=ESTIMATORS[name], weight=TABLE["age"].to_numpy() + 0.5).model for _ in range(2))
    first.save(tmp_path)
    np.testing.assert_array_equal(jtrust.load(tmp_path).predict_proba(NEW), second.predict_proba(NEW))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_weights_reach_it(name):
    x, y = TABLE[["income", "age"]], TABLE["default"].to_numpy()
    even, uneven = (
        fit_weighted(seeded_clone(ESTIMATORS[name], 0), x, y, np.where(y == "yes", weight, 1.0)) for weight in (1, 30)
    )
    assert np.mean(uneven.predict(x) == "yes") > np.mean(even.predict(x) == "yes") + 0.05


def test_the_label_cleaner_weights_a_search_and_weights_are_never_dropped_in_silence():
    x, y = TABLE[["income", "age"]], TABLE["default"]
    cleaning = jtrust.LabelCleaningClassifier(ESTIMATORS["voting"]).fit(x, y, np.where(y == "yes", 30, 1))
    assert np.mean(cleaning.predict(x) == "yes") > np.mean(y == "yes") + 0.05
    with pytest.raises(InputError, match="takes no sample_weight"):
        fit(
            model=ensemble.VotingClassifier([("a", SCALED), ("b", KNeighborsClassifier())], voting="soft"), weight="age"
        )


@pytest.mark.parametrize("function", [export_graphviz, np.save, np.load])
def test_a_stored_estimator_that_could_touch_files_is_refused(function):
    stored = np.frombuffer(skops.io.dumps(preprocessing.FunctionTransformer(function)), np.uint8)
    with pytest.raises(InputError, match="does not store or load"):
        estimator_from(stored)


def test_the_command_saves_boosting_with_categories_and_refuses_what_it_would_lose(command, tmp_path):
    loans(600).astype({"region": "category"}).to_parquet("t.parquet")
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/stock.yaml").write_text("_target_: sklearn.ensemble.HistGradientBoostingClassifier\n")
    (tmp_path / "conf/model/own.yaml").write_text("_target_: own_classifier.Own\n")
    (tmp_path / "own_classifier.py").write_text(
        "from sklearn.linear_model import LogisticRegression\nclass Own(LogisticRegression): pass\n"
    )
    subsume = ["subsume", "train=t.parquet", "label=default", "max_gain_b=0.1", "--config-dir", "conf"]
    assert command(*subsume, "model=stock", "out=run")[0] == 0
    assert command("predict", "saved=run", "input=t.parquet", "out=new")[0] == 0
    status, printed = command(*subsume, "model=own", "out=lost")
    assert (status, "cannot be saved" in printed) == (2, True)


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-1, 1], [0.5, 1.5], ["0", "1"], list(pd.to_datetime(["2024-01-01", "2025-01-01"]))],
    ids=str,
)
def test_classes_keep_their_type(classes, tmp_path):
    labels = TABLE["default"].map({"no": classes[0], "yes": classes[1]})
    fit(TABLE.assign(default=labels), model=ESTIMATORS["voting"]).model.save(tmp_path)
    predicted = pd.Series(jtrust.load(tmp_path).predict(TABLE))
    assert predicted.dtype == labels.dtype
    assert (predicted == labels).mean() > 0.7


@pytest.mark.parametrize("classes", [["0", "1"], ["FALSE", "TRUE"], ["-1", "+1"], ["01", "02"]], ids=str)
def test_classes_of_a_text_file_are_typed_as_pandas_reads_them_and_written_as_they_were(classes, tmp_path):
    TABLE.replace({"default": {"no": classes[0], "yes": classes[1]}}).to_csv(path := tmp_path / "t.csv", index=False)
    fit(path).model.save(tmp_path / "model")
    expected = pd.read_csv(path, dtype={"default": str} if classes[0] == "01" else None)["default"]
    assert np.mean(jtrust.load(tmp_path / "model").predict(TABLE) == expected) > 0.7
    jtrust.predict(tmp_path / "model", path).save(tmp_path / "run")
    assert set(pd.read_csv(tmp_path / "run/predictions.csv", dtype=str)["prediction"]) == set(classes)


@pytest.mark.parametrize("as_file", [True, False])
def test_own_code_gets_the_types_of_training_whichever_rows_come(as_file, tmp_path):
    rng = np.random.default_rng(0)
    table = TABLE.assign(plan=rng.choice(["1", "2", "X"], 600), member=rng.choice(["True", "False", "maybe"], 600))
    table.to_csv(tmp_path / "all.csv", index=False)
    some = ((table["plan"] != "X") & (table["member"] != "maybe")).to_numpy()
    table[some].to_csv(tmp_path / "some.csv", index=False)

    def by_plan(rows):
        return np.where((rows["plan"] == "1") & (rows["member"] == "True"), "yes", "no")

    steps = make_column_transformer((preprocessing.OneHotEncoder(), ["plan", "member"]), remainder="passthrough")
    model = fit(
        tmp_path / "all.csv", trusted=by_plan, model=make_pipeline(steps, SCALED), keep_balanced_accuracy=False
    ).model
    new = tmp_path / "some.csv" if as_file else pd.read_csv(tmp_path / "some.csv")
    np.testing.assert_allclose(model.predict_proba(new), model.predict_proba(tmp_path / "all.csv")[some])


def test_own_code_that_looks_at_the_other_rows_is_refused():
    with pytest.raises(InputError, match=r"trusted=.*comes with other rows"):
        fit(trusted=lambda rows: np.where(rows["income"] < rows["income"].median(), "yes", "no"))
    with pytest.raises(InputError, match="comes with other rows"):
        fit(trusted=lambda rows: np.where(rows["income"] - rows["income"].min() < 35, "yes", "no"))
    centred = preprocessing.FunctionTransformer(lambda rows: rows - rows.mean())
    with pytest.raises(InputError, match=r"model=.*comes with other rows"):
        fit(model=make_pipeline(centred, LogisticRegression()))


def test_a_chain_loads_with_its_first_function_and_asks_it_once(tmp_path):
    calls = []

    def counted(rows):
        calls.append(len(rows))
        return old(rows)

    fit(trusted=counted).model.save(tmp_path / "0")
    for generation in (1, 2, 3):
        result = fit(trusted_model=tmp_path / str(generation - 1), trusted=counted)
        result.model.save(tmp_path / str(generation))
    assert any("pass trusted= again" in line for line in result.answer)
    model = jtrust.load(tmp_path / "3", trusted=counted)
    calls.clear()
    predictions = model.predict(NEW)
    assert calls == [len(NEW)]
    np.testing.assert_array_equal(predictions, result.model.predict(NEW))
    with pytest.raises(InputError, match="not the one"):
        jtrust.load(tmp_path / "3", trusted=lambda rows: np.where(rows["age"] < 40, "yes", "no"))


@pytest.mark.parametrize(("name", "compress"), [("old.joblib", 3), ("old.bin", 0)])
def test_a_joblib_file_is_called_what_it_is(name, compress, tmp_path):
    joblib.dump(LogisticRegression(), tmp_path / name, compress=compress)
    with pytest.raises(InputError, match="joblib or pickle"):
        jtrust.load(tmp_path / name)

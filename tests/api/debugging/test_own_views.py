"""The user's models and probabilities, columns that give the label away, and many classes."""

import flax.linen as nn
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import jtrust
from jtrust.api.debugging.beliefs import _in_users_terms
from jtrust.api.debugging.evidence import evidence_of
from jtrust.api.debugging.labels_alone import with_label_tables
from jtrust.api.debugging.loading import Needs, load_debug_data
from jtrust.api.debugging.options import LabelOptions
from jtrust.api.debugging.own_views import with_own_views
from jtrust.confidence.subgroups import Condition, Subgroup
from jtrust.errors import InputError

ROWS = 300
RNG = np.random.default_rng(0)
# As scikit-learn sorts them, which is not as jtrust does.
NAMES = np.array(["Owl", "cat", "dog"])
TRUTH = RNG.integers(3, size=ROWS + 20)
CLUES = 2.5 * np.eye(3)[TRUTH] + RNG.normal(size=(ROWS + 20, 3))
GOOD = softmax(2.5 * CLUES, axis=1)
WRONG = RNG.random(ROWS) < 0.12
RECORDED = (TRUTH[:ROWS] + WRONG) % 3
ALL = pd.DataFrame(CLUES, columns=list("abc")).assign(shade=RNG.choice(["red", "tan"], ROWS + 20), label=NAMES[TRUTH])
TRAIN, ITEMS = ALL[:ROWS].assign(label=NAMES[RECORDED]), ALL[ROWS:]


def loaded(*tables, regression=False, **more):
    options = with_label_tables(LabelOptions(*tables, **more))
    needs = Needs(regression, features=options.probabilities is None, no_giveaways=True)
    return with_own_views(load_debug_data(options, options, needs), options)


def predicted(data):
    (view,) = evidence_of(data, 0).own_views
    return data.decode(view.argmax(axis=1))


def precision(result):
    return average_precision_score(WRONG, result.suspects.sort_values("row")["confidence"])


BY_NAME = make_column_transformer((OneHotEncoder(), ["shade"]), ("passthrough", list("abc")))


@pytest.mark.parametrize("model", [make_pipeline(BY_NAME, LogisticRegression()), LogisticRegression(), LinearSVC()])
def test_an_estimator_judges_rows_and_items_and_stays_unfitted(model):
    data = loaded(TRAIN, "label", ITEMS, model=model)
    assert np.mean(predicted(data) == NAMES[TRUTH]) > 0.88
    assert not hasattr(model, "classes_")
    assert any("encoding" in note for note in data.table.notes) != hasattr(model, "steps")


def test_no_row_is_judged_by_itself_or_its_copy_even_if_it_is_a_class_of_its_own():
    labels = np.r_[["emu"], NAMES[RECORDED[1:]]]
    guesses = predicted(loaded(np.tile(CLUES[:ROWS], (2, 1)), np.tile(labels, 2), model=KNeighborsClassifier(1)))
    assert "emu" not in guesses[[0, ROWS]]
    assert np.mean((guesses[:ROWS] == labels)[WRONG]) < 0.3


def test_a_text_pipeline_gets_the_bare_column():
    texts = [f"note {row} about the {name}" for row, name in enumerate(NAMES[TRUTH[:ROWS]])]
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    assert np.mean(predicted(loaded(TRAIN[["label"]].assign(text=texts), model=model)) == NAMES[TRUTH[:ROWS]]) > 0.95


@pytest.mark.slow
def test_wrong_values_are_found_with_a_regressor_or_with_predictions_alone():
    right = CLUES[:ROWS] @ [1.0, 2.0, 3.0]
    recorded = right + RNG.normal(size=ROWS) / 2 + 6 * WRONG
    assert precision(jtrust.debug_labels(CLUES[:ROWS], recorded, model=LinearRegression())) > 0.9
    assert precision(jtrust.debug_labels(label=recorded, probabilities=right, learner="ridge")) > 0.9


def test_a_regressor_gives_predictions():
    values = CLUES @ [1.0, 2.0, 3.0] + 50
    (view,) = evidence_of(loaded(CLUES, values, regression=True, model=LinearRegression()), 0).own_views
    np.testing.assert_allclose(view, values)


class OnImages(nn.Module):
    classes: int

    @nn.compact
    def __call__(self, images):
        assert (images.shape[1:], images.dtype) == ((3, 1), np.int16)
        return nn.Dense(self.classes)(images[:, :, 0] / 10)


@pytest.mark.slow
def test_a_module_gets_the_array_as_it_came():
    images = (10 * CLUES[:, :, None]).astype(np.int16)
    tables = (images[:ROWS], RECORDED, images[ROWS:], TRUTH[ROWS:])
    assert np.mean(predicted(loaded(*tables, model=OnImages(3))) == TRUTH) > 0.8
    with pytest.raises(InputError, match="each of the 3 classes"):
        predicted(loaded(*tables, model=OnImages(4)))


@pytest.mark.parametrize(
    "tables",
    [
        (TRAIN, "label", ITEMS),
        (TRAIN[["label"]], "label", ITEMS[["label"]]),
        (None, NAMES[RECORDED], None, NAMES[TRUTH[ROWS:]]),
        (TRAIN["label"], "label", ITEMS["label"]),
    ],
)
def test_bare_probabilities_follow_scikit_learns_order(tables):
    data = loaded(*tables, probabilities=GOOD[:ROWS], trusted_probabilities=GOOD[ROWS:])
    np.testing.assert_array_equal(predicted(data), NAMES[GOOD.argmax(axis=1)])


def test_numbers_in_a_file_of_labels_are_sorted_as_numbers(tmp_path):
    names = np.array([1, 2, 10])
    pd.DataFrame({"grade": names[RECORDED]}).to_csv(tmp_path / "labels.csv", index=False)
    for train in (None, CLUES[:ROWS]):
        data = loaded(train, str(tmp_path / "labels.csv"), probabilities=GOOD[:ROWS])
        np.testing.assert_array_equal(predicted(data).astype(int), names[GOOD[:ROWS].argmax(axis=1)])


def test_only_outside_items_that_count_get_a_row_of_the_view():
    items = pd.concat([ITEMS[:2], ALL[7:8], ITEMS[2:3]])
    theirs = GOOD[items.index]
    data = loaded(
        TRAIN, "label", items, trust_weight=[0, 1, 1, 1], probabilities=GOOD[:ROWS], trusted_probabilities=theirs
    )
    np.testing.assert_allclose(
        np.exp(evidence_of(data, 0).own_views[0][ROWS:]), theirs[[1, 3]][:, [1, 2, 0]], rtol=1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trusted_items": ITEMS, "probabilities": GOOD[:ROWS]}, "give trusted_probabilities"),
        ({"trusted_probabilities": GOOD[ROWS:]}, "needs probabilities"),
        ({"probabilities": np.eye(3)[RECORDED]}, "out_of_sample=true"),
        ({"probabilities": GOOD[:ROWS], "method": "duti"}, "uses neither"),
        ({"model": LogisticRegression}, "not a class"),
        ({"model": "forest"}, "must be a scikit-learn"),
        ({"model": FrozenEstimator(LogisticRegression().fit(CLUES, TRUTH))}, "frozen"),
        ({"model": LogisticRegression(), "learner": "ridge"}, "both be for classes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        jtrust.debug_labels(TRAIN, **options)


@pytest.mark.slow
def test_labels_and_probabilities_alone_go_through_a_review(tmp_path):
    labels = NAMES[RECORDED]
    result = jtrust.debug_labels(label=labels, probabilities=GOOD[:ROWS])
    assert precision(result) > 0.8
    review = result.suspects.head(10).assign(verdict=lambda top: NAMES[TRUTH[top["row"]]])
    again = jtrust.debug_labels(label=labels, probabilities=GOOD[:ROWS], reviewed=review)
    assert (again.summary["reviewed"], again.summary["outcome"]) == (10, "not_tried")


@pytest.mark.slow
def test_a_good_view_helps_and_a_useless_one_does_no_harm():
    def with_view(probabilities):
        return precision(jtrust.debug_labels(TRAIN, ignore=["b", "c"], probabilities=probabilities))

    without = with_view(None)
    assert with_view(GOOD[:ROWS]) > without + 0.1
    assert with_view(RNG.dirichlet(np.ones(3), ROWS)) == pytest.approx(without, abs=0.02)


@pytest.mark.slow
def test_the_command_takes_a_model_and_files_of_labels_and_probabilities(command, tmp_path):
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    TRAIN["label"].to_csv(tmp_path / "labels.csv", index=False)
    np.save(tmp_path / "p.npy", GOOD[:ROWS])
    (tmp_path / "my_views.py").write_text("import sklearn.naive_bayes\nbayes = sklearn.naive_bayes.GaussianNB()\n")
    for arguments in [
        ("train=train.csv", "model=my_views.bayes", "repair=false", "out=named"),
        ("train=train.csv", "model={_target_:sklearn.linear_model.LogisticRegression,C:0.5}", "out=first"),
        ("train=labels.csv", "probabilities=p.npy", "out=second"),
        ("label=labels.csv", "probabilities=p.npy", "out=third"),
    ]:
        status, output = command("debug-labels", *arguments)
        assert status == 0, output
        folder = tmp_path / arguments[-1].removeprefix("out=")
        assert WRONG[pd.read_csv(folder / "suspects.csv")["row"][:10]].mean() > 0.7
        assert (folder / "report.html").exists()


def test_a_giveaway_is_left_out_unless_it_is_kept():
    train = TRAIN.assign(animal=np.array(["x", "y", "z"])[RECORDED])
    assert list(loaded(train, "label", ITEMS).features) == ["a", "b", "c", "shade"]
    assert "animal" in loaded(train, keep=["animal"]).features
    with pytest.raises(InputError, match=r"keep=\[animal\]"):
        loaded(train[["animal", "label"]])
    assert not loaded(np.arange(100)[:, None], np.arange(100) > 50).giveaways


@pytest.mark.slow
def test_errors_are_found_in_spite_of_giveaways_which_the_answer_names():
    places = np.argsort(np.argsort(RECORDED, kind="stable"))
    result = jtrust.debug_labels(TRAIN.assign(No=places, code=RECORDED))
    assert precision(result) > 0.8
    assert result.summary["giveaway_columns"] == ["No", "code"]
    assert all(f"keep=[{name}]" in " ".join(result.answer) for name in ["No", "code"])


@pytest.mark.slow
def test_many_classes_get_suggestions_and_a_repair_only_if_the_rows_are_few(monkeypatch):
    truth = np.arange(1500) % 250
    x = 2 * RNG.normal(size=(250, 16))[truth] + RNG.normal(size=(1500, 16)) / 2
    recorded = np.where(np.arange(1500) % 13, truth, RNG.integers(250, size=1500))
    result = jtrust.debug_labels(x[:-5], recorded[:-5], x[-5:], truth[-5:])
    top = result.suspects.head(np.sum(recorded != truth) // 2)
    assert np.mean(top["suggested"] == truth[top["row"]]) > 0.9
    assert result.summary["outcome"] != "not_tried"
    monkeypatch.setattr("jtrust.api.debugging.repair.MOST_OUTPUTS", 1000)
    result = jtrust.debug_labels(x[:-5], recorded[:-5], x[-5:], truth[-5:])
    assert result.summary["outcome"] == "not_tried"
    assert "repair=true" in result.answer[-1]


def test_too_many_rows_times_classes_are_refused():
    with pytest.raises(InputError, match="Too many scores"):
        jtrust.debug_labels(np.zeros((130_000, 1)), np.arange(130_000) % 2000)


def test_a_threshold_is_a_value_of_the_table():
    data = loaded(pd.DataFrame({"age": [0, 20, 30, 31, 50, 60], "label": [0, 1] * 3}))
    x = evidence_of(data, 0).x
    conditions = (Condition(0, x[2:4, 0].mean(), False), Condition(0, x[:2, 0].mean(), True))
    assert _in_users_terms(data, Subgroup(conditions, 0, 0.0), x) == "age <= 30 and age > 0"

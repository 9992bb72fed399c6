"""What the default ranking adds to a review: the choice of rows, the count, training.csv and the report."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import jtrust
from tests.conftest import blobs, loans

X, RECORDED, TRUTH = blobs(126, flipped=0.15)
TEST_X, _, TEST_LABELS = blobs(600, seed=1)


def rank(*arguments, **options):
    return jtrust.debug_labels(*arguments, repair=False, **options)


def test_training_applies_verdicts_relabels_plain_errors_and_spares_the_rest(tmp_path):
    odd = np.flatnonzero(RECORDED == TRUTH)[0]
    result = rank(X, RECORDED, reviewed=pd.DataFrame({"row": [odd], "verdict": [(TRUTH[odd] + 1) % 3]}))
    result.save(tmp_path)
    training = pd.read_csv(tmp_path / "training.csv")
    assert list(training) == ["row", "label", "weight"]
    assert training.iloc[odd].tolist() == [odd, (TRUTH[odd] + 1) % 3, 1]
    assert np.sum(training["label"] != TRUTH) < np.sum(RECORDED != TRUTH) / 2
    assert training["weight"][RECORDED == TRUTH].mean() > 0.8
    assert "Never treat test rows this way" in repr(result)


def test_the_forecast_is_close_to_what_the_sheet_holds():
    result = rank(X, RECORDED)
    assert result.summary["expected_in_next_100"] == pytest.approx(
        np.sum((RECORDED != TRUTH)[result.review["row"]]), rel=0.3
    )


def test_random_rows_overrule_a_model_that_is_wrong():
    """The labels are consistent, but half of them are wrong."""
    truth = np.where(np.arange(126) % 2, TRUTH, (TRUTH + 1) % 3)
    sheet = rank(X, TRUTH, review_rows=60, max_wrong=0.3).review
    result = rank(X, TRUTH, reviewed=sheet.assign(verdict=truth[sheet["row"]]))
    low, high = result.summary["estimated_wrong_interval"]
    assert low <= np.delete(truth != TRUTH, sheet["row"]).sum() <= high <= result.summary["at_most_wrong"]


@pytest.mark.slow
def test_a_suspected_pattern_gets_rows_that_settle_it_and_is_then_named():
    table = loans(900).drop(columns="old")
    truth = table["default"].to_numpy()
    train = table.assign(default=table["default"].mask(table["age"] <= 30, "no"))
    sheet = rank(train, "default", review_rows=40).review
    result = rank(train, "default", reviewed=sheet.assign(verdict=truth[sheet["row"]]))
    assert result.shown["Patterns"]["where"].tolist() == ["age <= 30"]
    assert result.shown["Classes that are confused"].iloc[0, :2].tolist() == ["no", "yes"]


@pytest.mark.slow
def test_the_benefit_is_checked_on_half_of_the_items():
    table = loans(1400).drop(columns="old")
    train = table[:1000].assign(default=table["default"].mask(table["age"] <= 30, "no"))
    result = rank(train, "default", table[1000:])
    benefit = result.summary["training_benefit"]
    assert benefit["items"] == 200
    assert 0 < benefit["low"] < benefit["change"] < benefit["high"] < 0.25
    assert "On 200 trusted items that had no part in it" in repr(result)


def test_copies_with_conflicting_labels_are_listed():
    x, labels = np.vstack([X[:123], X[:3] + np.array([[0], [1e-4], [0]])]), np.append(TRUTH[:123], [1, 2, 2])
    conflicts = rank(x, labels).tables["conflicts"]
    assert sorted(conflicts.groupby("group")["row"].apply(list)) == [[123, 0], [124, 1]]


def test_the_report_shows_whole_texts_pictures_and_the_rows_that_speak_against_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos = [f"photo{row}.png" for row in range(126)]
    for photo in photos:
        Image.new("RGB", (30, 20), "red").save(photo)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "photo": photos, "label": RECORDED})
    table["name"], table["secret"] = [f"{'long' * 200}{row}" for row in range(126)], "private"
    result = rank(table[:120], "label", table.assign(label=TRUTH)[120:], id_column="name", ignore=["secret"])
    result.save(tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text()
    card, top = page.split("<article>")[1], result.suspects.iloc[0]
    assert f"<dd>{top['name']}</dd>" in card
    assert f"{top['against'].split(';')[0]} is {TRUTH[top['row']]}" in card
    assert card.count("data:image/png") > 1
    assert "private" not in page


def test_an_array_of_images_is_shown_as_pictures():
    images = np.random.default_rng(0).random((30, 3, 5, 6))
    result = jtrust.debug_labels(images, np.arange(30) % 2, method=lambda context: context.labels)
    assert [picture.size for picture in result.cards()[0].pictures] == [(6, 5)]


@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(random_state=0), make_pipeline(StandardScaler(), KNeighborsClassifier(1))],
    ids=["with weights", "without"],
)
def test_the_classifier_beats_its_estimator_on_the_recorded_labels(estimator):
    names = np.array(["a", "b", "c"])
    cleaning = clone(jtrust.LabelCleaningClassifier(estimator))
    cleaning.fit(X[:120], names[RECORDED[:120]], trusted_items=X[120:], trusted_label=names[TRUTH[120:]])
    assert not hasattr(estimator, "classes_")
    assert (
        cleaning.score(TEST_X, names[TEST_LABELS]) > 0.95 > clone(estimator).fit(X, RECORDED).score(TEST_X, TEST_LABELS)
    )
    assert (
        cleaning.classes_[cleaning.predict_proba(TEST_X).argmax(axis=1)].tolist() == cleaning.predict(TEST_X).tolist()
    )
    assert not hasattr(cleaning, "decision_function")


@pytest.mark.slow
def test_the_classifier_takes_a_list_of_texts_and_weighs_a_pipelines_last_step():
    rng, words = np.random.default_rng(0), [["cat", "dog", "fur"], ["bus", "car", "road"], ["pie", "jam", "oven"]]
    texts = [" ".join([*rng.choice(words[label], 3), f"the thing{rng.integers(30)}"]) for label in TRUTH]
    cleaning = jtrust.LabelCleaningClassifier(make_pipeline(CountVectorizer(), MultinomialNB()))
    cleaning.fit(texts, RECORDED, sample_weight=np.full(126, 2.0))
    assert cleaning.predict(["dog fur", "jam pie"]).tolist() == [0, 2]
    assert cleaning.estimator_[-1].class_count_.sum() == pytest.approx(2 * cleaning.result_.training["weight"].sum())

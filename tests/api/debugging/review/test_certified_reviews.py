"""The bound on wrong labels, from the first sheet to the corrected copy and beyond."""

import numpy as np
import pandas as pd
import pytest

import jtrust

ROWS = 2000
X = np.random.default_rng(0).normal(size=ROWS)
TRUTH = (X > 0).astype(int)


def table(wrong):
    return pd.DataFrame({"id": np.arange(ROWS) + 10_000, "x": X, "label": TRUTH ^ wrong})


def run(train, **options):
    """With a useless ranking, which the bound must survive."""
    options = {"id_column": "id", "review_rows": 300, "repair": False, "learner": "logistic"} | options
    return jtrust.debug_labels(train, "label", method=lambda context: -np.arange(ROWS) / ROWS, **options)


def judged(lines):
    return lines.assign(verdict=TRUTH[lines["row"]].astype(str))


def test_a_drawn_row_that_was_mended_in_the_table_counts_as_wrong():
    train = table(np.arange(ROWS) % 5 == 0)
    first = run(train, max_wrong=0.02).review
    was_right = (train["label"] == TRUTH)[first["row"]].to_numpy()
    train.loc[first["row"], "label"] = TRUTH[first["row"]]
    second = run(train, reviewed=first.assign(verdict=np.where(was_right, "ok", ""))).sheet
    # Only the latest workbook is handed back, with the drawn rows that were still blank.
    again = second.lines[second.lines["row"].isin(first["row"])].assign(verdict="ok")
    summary = run(train, reviewed=[again, second.earlier]).summary
    assert len(again) and summary["at_most_wrong"] >= np.sum(train["label"] != TRUTH)


def test_mended_rows_count_as_wrong_even_if_the_sheets_labels_are_gone():
    train = table(np.arange(ROWS) % 5 == 0)
    lines = judged(run(train, max_wrong=0.02).review)
    train.loc[lines["row"], "label"] = TRUTH[lines["row"]]
    for edited in (lines.drop(columns="label"), lines.assign(label=lines["verdict"], verdict="ok")):
        assert run(train, reviewed=edited).summary["at_most_wrong"] >= np.sum(train["label"] != TRUTH)


@pytest.mark.parametrize("latest", ["review.xlsx", "suspects.csv"])
def test_the_corrected_copy_has_what_trusted_items_put_right(latest, tmp_path):
    train = table(np.arange(ROWS) < 200)
    options = {"trusted_items": train.assign(label=TRUTH).head(400), "max_wrong": 0.08}
    first = run(train, **options)
    for _ in range(2):
        first.save(tmp_path / "first")
    result = run(train, reviewed=[judged(first.review), first.sheet.earlier], **options)
    result.save(tmp_path / "second")
    copy = jtrust.correct(train, tmp_path / "second" / latest, "label", id_column="id").to_frame()
    assert result.summary["certified"]
    assert (copy["label"] == TRUTH).all()


def test_a_new_review_of_a_corrected_table_draws_afresh():
    train = table(np.arange(ROWS) % 5 == 0)
    first = run(train).review
    second = run(jtrust.correct(train, judged(first), "label").to_frame()).review
    before, after = (set(lines.dropna(subset="random_draw")["row"]) for lines in (first, second))
    assert len(before & after) < len(before) / 4
    assert run(train).review.equals(first)


def test_the_forecast_grows_with_unsure_verdicts_and_ends_where_they_exceed_the_limit():
    train = table(np.zeros(ROWS, bool))
    first = run(train, max_wrong=0.05, review_rows=50).review
    forecasts = []
    for unsure in (0, 1, 10):
        doubted = first["row"].isin(first.dropna(subset="random_draw")["row"].head(unsure))
        result = run(train, max_wrong=0.05, reviewed=first.assign(verdict=np.where(doubted, "unsure", "ok")))
        forecasts.append(result.summary["reviews_to_certify"])
    assert 0 < forecasts[0] < forecasts[1] and forecasts[2] is None
    assert any("no number of reviews" in line for line in result.answer)


def test_the_last_workbook_of_a_finished_review_opens(tmp_path):
    train = table(np.arange(ROWS) == 7)
    run(train, reviewed=judged(run(train, review_rows=ROWS).review)).save(tmp_path)
    assert jtrust.correct(train, tmp_path / "review.xlsx", "label").summary["changed"] == 1

"""What a certificate and an audit may count as evidence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import jtrust
from jtrust.errors import InputError


def rows(count, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 3))
    label = x[:, 0] + x[:, 1] + 0.5 * rng.normal(size=count) > 0
    return pd.DataFrame(x, columns=list("abc")).assign(old=x[:, 0] > 0, label=label)


def visits(ids, jitter=0.02):
    """Five rows for each of `ids`, in random order."""
    people = rows(len(ids), 0).assign(x17=ids)
    table = people.loc[people.index.repeat(5)].sample(frac=1, random_state=0, ignore_index=True)
    table[list("abc")] += jitter * np.random.default_rng(1).normal(size=(len(table), 3))
    return table


def fit(table, **options):
    options = {"trusted_column": "old", "model": LogisticRegression(), "max_gain_b": 0.1} | options
    return jtrust.subsume(table, "label", **options)


RANDOM = np.random.default_rng(2)


@pytest.mark.parametrize(
    "ids",
    [np.arange(400), RANDOM.choice(10**9, 400), np.arange(400.0), [f"Ann {at}" for at in range(400)]],
    ids=["counted", "scattered", "floats", "names"],
)
@pytest.mark.parametrize("ignore", [[], ["x17"]])
def test_units_are_found_under_any_name(ids, ignore):
    result = fit(visits(ids), ignore=ignore)
    assert result.summary["units"] == {"count": 400, "columns": ["x17"], "copies": False}
    assert [column.name for column in result.model.encoding.columns] == list("abc")
    assert any("400 independent units" in line for line in result.answer)


def test_a_measurement_that_each_person_keeps_ties_their_rows_and_stays_a_feature():
    result = fit(visits(RANDOM.normal(170, 10, 400)))
    assert result.summary["units"]["count"] == 400
    assert result.summary["columns"]["x17"] == "number"


def test_measurements_and_categories_that_repeat_are_no_units_and_the_answer_says_so():
    table = rows(3000, 0)
    table["age"], table["town"] = (
        (50 + 30 * table["a"]).round(),
        [f"town {at}" for at in RANDOM.integers(60, size=3000)],
    )
    table["born"], table["county"] = 2000 - table["age"], table["town"].str[:6]
    result = fit(table)
    assert result.summary["units"]["count"] == 3000
    for answer in (
        result.answer,
        jtrust.audit(result.model, table.assign(a=table["a"] + 1, b=-table["b"], c=-table["c"])).answer,
    ):
        assert any("Each of the 3,000 rows counts as independent" in line for line in answer)


def test_a_code_that_only_decides_the_label_is_asked_about():
    table = visits(np.arange(400), jitter=20)
    with pytest.raises(InputError, match=r"unit=x17.*read.categorical=\[x17\]"):
        fit(table)
    assert fit(table, read=jtrust.Reading(categorical=["x17"])).summary["units"]["count"] == 2000
    assert fit(table, max_gain_b=None).summary["columns"]["x17"] == "number"


@pytest.mark.parametrize(("name", "count"), [("car", 40), ("patient_id", 12)])
def test_a_few_dozen_values_with_their_own_features_are_asked_about(name, count):
    kinds = RANDOM.integers(count, size=2000)
    table = rows(2000, 0).assign(
        **{name: kinds}, b=RANDOM.normal(size=count)[kinds], c=RANDOM.normal(size=count)[kinds]
    )
    with pytest.raises(InputError, match=f"unit={name}"):
        fit(table)
    for settled in ({"read": jtrust.Reading(categorical=[name])}, {"max_gain_b": None}):
        summary = fit(table, **settled).summary
        assert (summary["units"]["count"], "left out" in summary["columns"][name]) == (2000, False)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fit(rows(1500, 0)).model.save(folder)
    return folder


@pytest.mark.parametrize("old", [slice(None), slice(None, None, -1), slice(300, 700)])
def test_an_audit_leaves_out_the_rows_that_the_model_rests_on(saved, old, tmp_path):
    known, new = rows(1500, 0)[old], rows(400, 1)
    pd.concat([new[:100], known, new[100:]]).to_csv(tmp_path / "all.csv", index=False, float_format="%.7f")
    mixed, alone = jtrust.audit(saved, tmp_path / "all.csv").summary, jtrust.audit(saved, new).summary
    assert (mixed["rows"], mixed["rows_left_out"], alone["rows_left_out"]) == (400, len(known), 0)
    assert mixed["upper_bound"] == alone["upper_bound"]


def test_overlapping_exports_count_no_old_row(saved):
    old = rows(1500, 0)
    assert jtrust.audit(saved, pd.concat([old, old[500:], rows(400, 1)])).summary["rows"] == 400


def test_an_old_row_is_known_after_one_of_its_cells_was_updated(saved):
    old = rows(1500, 0)
    assert jtrust.audit(saved, old.assign(b=old["b"] + 1)).summary["rows"] == 0


def test_old_rows_alone_decide_nothing(saved):
    result = jtrust.audit(saved, rows(1500, 0), max_gain_b=0.5)
    assert (result.status, result.summary["rows"], result.summary["upper_bound"]) == ("undecided", 0, 1)


def test_test_rows_that_had_no_part_are_evidence_and_only_those_are_called_test_rows():
    table = rows(1500, 0)
    apart, shared = fit(table, certify_on_test=False), fit(table)
    assert jtrust.audit(apart.model, table).summary["rows"] == 300
    assert "of the test rows" in apart.answer[0]
    assert "of the certifying rows" in shared.answer[0]
    assert not any("test rows" in title for title in [*shared.shown, shared.rows[0]])


@pytest.mark.parametrize("levels", [2, 12])
def test_new_rows_that_equal_old_ones_by_chance_are_kept(levels):
    def coarse(count, seed):
        table = rows(count, seed)
        return table.assign(**(table[list("abc")] * levels / 4).round())

    model, new = fit(coarse(2000, 0)).model, coarse(3000, 1)
    assert jtrust.audit(model, new).summary["rows"] == 3000
    assert jtrust.audit(model, pd.concat([coarse(2000, 0), new])).summary["rows"] == 3000


def test_an_audit_allows_for_the_largest_unit_of_training(tmp_path):
    fit(rows(4000, 0).assign(who=np.maximum(np.arange(4000), 39)), unit="who").model.save(tmp_path)
    new = rows(500, 1).assign(who=np.arange(500))
    cautious, plain = (jtrust.audit(tmp_path, new, unit=unit).summary["upper_bound"] for unit in (None, "none"))
    assert cautious > 0.19 > plain


@pytest.mark.parametrize("scope", [{"per_group": True, "group": "site"}, {"per_class": True}])
def test_a_class_or_group_without_rows_is_never_confirmed(scope):
    def at_sites(count, seed):
        return rows(count, seed).assign(site=np.resize(["north", "south"], count))

    model, new = fit(at_sites(2000, 0), **scope).model, at_sites(2000, 1)
    assert jtrust.audit(model, new, max_gain_b=0.3).status == "confirmed"
    result = jtrust.audit(model, new[(new["site"] == "north") & new["label"]], max_gain_b=0.3)
    assert result.status == "undecided"
    assert ("site 'south'" if "group" in scope else "class False") in result.answer[0]


def test_collect_names_the_job_that_validates_best_on_the_first_split(tmp_path):
    table = rows(1500, 0)
    jobs = [(0, LogisticRegression(tol=1e9)), (0, LogisticRegression())]
    for number, (seed, model) in enumerate([*jobs, *((seed, LogisticRegression()) for seed in (1, 2, 3))]):
        fit(table, model=model, seeds=[seed]).save(tmp_path / str(number))
    result = jtrust.collect(tmp_path)
    assert result.summary["ship"] == [1]
    assert any("ship job 1" in line for line in result.answer)
    assert not any("test rows" in title for title in result.shown)

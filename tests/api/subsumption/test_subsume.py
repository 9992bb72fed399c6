"""From a user's table to a certified, saved and audited model."""

import subprocess
import sys

import flax.linen as nn
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

import jtrust
from benchmarks import subsumption
from jtrust.data.splits import split_rows
from jtrust.data.units import RowUnits
from tests.conftest import FIXTURES, blobs, loans

TABLE, NEW = loans(), loans(3000, seed=1)
FEATURES = ["income", "age", "region"]


def fit(table=TABLE, **options):
    return jtrust.subsume(table, "default", **{"max_gain_b": 0.03, "epochs": 12, "ignore": ["old"]} | options)


@pytest.fixture(scope="module")
def certified():
    return fit(trusted_column="old", group="region")


def test_a_certified_model_beats_the_old_one_within_budget_on_new_rows(certified):
    right, old_right = certified.model.predict(NEW) == NEW["default"], NEW["old"] == NEW["default"]
    assert certified.model.certificate.upper_bound <= 0.03
    assert np.mean(old_right & ~right) <= 0.03
    assert right.mean() > old_right.mean() + 0.04
    assert "old" not in certified.summary["columns"]


def test_the_lost_rows_are_the_ones_that_the_frontier_counts(certified):
    lost, losses = certified.tables["lost_rows"], certified.tables["losses"]
    assert len(lost) / 300 == pytest.approx(certified.frontier.query("selected and split == 'test'")["gain_b"].item())
    assert ((TABLE["old"][lost["row"]].to_numpy() == lost["default"]) & (lost["prediction"] != lost["default"])).all()
    assert losses.groupby("by")["lost"].sum().tolist() == [len(lost)] * 3
    assert losses["gain_b"].between(losses["low"], losses["high"]).all()


def test_the_certificates_rows_leave_no_trace_in_the_probabilities():
    spoiled, rows = (
        TABLE.copy(),
        split_rows(RowUnits(np.arange(1500), [], False), None, 0, 0.2, calibrates=True)["test"],
    )
    spoiled.loc[rows, ["income", "default"]] = [1e6, "yes"]
    np.testing.assert_array_equal(fit(spoiled).model.predict_proba(NEW), fit().model.predict_proba(NEW))


def old_rule(rows):
    return np.where(rows["income"] < 40, "yes", "no")


@pytest.mark.parametrize(
    ("options", "described"),
    [
        ({}, "if income > "),
        ({"trusted": "tree", "trusted_depth": 2}, "if age > "),
        ({"trusted": "linear"}, "logistic regression"),
        ({"trusted_rule": "'yes' if `income` < 40 and region not in ['WEST'] else 'no'"}, "WEST"),
        ({"trusted": old_rule}, "old_rule"),
        ({"trusted": LogisticRegression().fit(TABLE[["age", "income"]], TABLE["default"])}, "LogisticRegression"),
    ],
)
def test_every_kind_of_trusted_model_is_described_and_survives_saving(tmp_path, options, described):
    result = fit(**options)
    assert described in result.summary["trusted_model"]
    assert result.summary["selected"][0]["trusted_accuracy"] > 0.65
    result.model.save(tmp_path)
    loaded = jtrust.load(tmp_path, trusted=options.get("trusted"))
    np.testing.assert_array_equal(loaded.predict_proba(NEW), result.model.predict_proba(NEW))
    assert jtrust.audit(loaded, NEW).status != "violated"


class OwnNetwork(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(2)(nn.silu(nn.Dense(16)(x)))


@pytest.mark.parametrize("model", ["kernel", OwnNetwork(), HistGradientBoostingClassifier(max_iter=20)])
def test_every_kind_of_complex_model_learns_and_survives_saving(tmp_path, model):
    result = fit(model=model, epochs=40)
    assert result.frontier.query("split == 'test' and strength == 0")["accuracy"].item() > 0.83
    result.model.save(tmp_path)
    if isinstance(model, OwnNetwork):
        with pytest.raises(jtrust.InputError, match="model="):
            jtrust.load(tmp_path).predict(NEW)
    own = getattr(result.model.complex, "estimator", model)
    np.testing.assert_array_equal(jtrust.load(tmp_path, model=own).predict_proba(NEW), result.model.predict_proba(NEW))


def test_outside_probabilities_are_certified_from_columns_or_arrays():
    outside = LogisticRegression().fit(TABLE[["age", "income"]], TABLE["default"])
    p = outside.predict_proba(NEW[["age", "income"]])
    shift = jtrust.certify_shift(p, NEW["old"], NEW["default"], 0.02, classes=outside.classes_, out_of_sample=True)
    lost = (NEW["old"] == NEW["default"]) & (shift.predict(p, NEW["old"]) != NEW["default"])
    assert 0 < lost.sum() == shift.certificate.lost
    result = fit(
        NEW.assign(p_no=p[:, 0], p_yes=p[:, 1]),
        model="probabilities",
        trusted_column="old",
        max_gain_b=0.02,
        out_of_sample=True,
    )
    assert result.model.shift == pytest.approx(shift.shift, abs=0.5)


def test_three_classes_on_one_frontier_and_a_standalone_choice():
    x, labels, _ = blobs(1200)
    result = jtrust.subsume(x, labels, epochs=15, max_gain_b=0.05, standalone=True, method="all")
    assert (set(result.frontier["method"]), result.model.needs_trusted) == ({"eq3", "focal", "distil"}, False)
    assert np.mean(result.model.predict(x) == labels) > 0.75  # A stump names two of the classes, so it is below 2/3.


def test_too_few_rows_says_how_many_it_would_take():
    with pytest.raises(jtrust.NotCertifiedError, match=r"needs 2,995, so a table of about 9,984 rows"):
        fit(max_gain_b=0.001)


def test_an_uncertified_model_is_never_saved(command, tmp_path):
    TABLE.to_csv("loans.csv", index=False)
    options = (
        "train=loans.csv label=default trusted_column=old max_gain_b=0.012 method=eq3 alphas=[0] epochs=12 out=run"
    )
    status, output = command("subsume", *options.split())
    assert (status, "No number of rows" in output) == (4, True)
    assert (tmp_path / "run/frontier.csv").exists()
    assert not (tmp_path / "run/model").exists()


def test_another_process_predicts_the_same_on_messy_rows(certified, tmp_path):
    messy = NEW.head(50).astype({"age": float})
    messy.loc[0, "region"], messy.loc[1, "age"], messy.loc[2, "region"] = "moon", np.nan, None
    certified.model.save(tmp_path / "model")
    messy.drop(columns="default").iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "new.csv", index=False)
    arguments = ["predict", "saved=model", "input=new.csv", "out=p"]
    subprocess.run([sys.executable, "-m", "jtrust", *arguments], cwd=tmp_path, check=True)
    predicted = pd.read_csv(tmp_path / "p/predictions.csv")
    np.testing.assert_allclose(predicted[["p_no", "p_yes"]], certified.model.predict_proba(messy), atol=1e-5)
    assert predicted["prediction"].tolist() == certified.model.predict(messy).tolist()


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:5], lambda data: data[:-1] + b"!"])
def test_a_damaged_model_gives_a_clear_error(tmp_path, damage):
    (tmp_path / "model.safetensors").write_bytes(damage((FIXTURES / "model_v1/model.safetensors").read_bytes()))
    with pytest.raises(jtrust.InputError, match="cut short, damaged"):
        jtrust.load(tmp_path)


@pytest.mark.parametrize("name", ["model_v1", "model_v2", "model_v3", "model_v4"])
def test_each_model_format_still_predicts_the_same(name):
    model, rows = jtrust.load(FIXTURES / name), pd.read_csv(FIXTURES / name / "expected.csv")
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["p_yes"], atol=1e-5)
    assert model.certificate.max_gain_b == 0.03
    likeliest = np.where(rows["p_yes"] > 0.5, "yes", "no")
    np.testing.assert_array_equal(model.predict(rows), rows.get("prediction", likeliest))


def test_audit_confirms_doubts_and_catches_drift(certified, command, tmp_path):
    assert [jtrust.audit(certified.model, rows).status for rows in (loans(30_000, 2), NEW.head(30))] == [
        "confirmed",
        "undecided",
    ]
    certified.model.save("model")
    NEW.assign(default=NEW["old"]).to_csv("drifted.csv", index=False)
    status, output = command("audit", "saved=model", "input=drifted.csv", "out=audit")
    assert (status, "violated" in output) == (5, True)


def test_the_estimator_takes_mixed_frames():
    estimator = jtrust.SubsumingClassifier(max_gain_b=0.03, epochs=12).fit(TABLE[FEATURES], TABLE["default"])
    assert estimator.score(NEW[FEATURES], NEW["default"]) > 0.78


@pytest.mark.slow
def test_the_estimator_passes_scikit_learns_checks():
    expected = {"check_sample_weight_equivalence_on_dense_data": "the rows are split at random"}
    results = check_estimator(jtrust.SubsumingClassifier(), expected_failed_checks=expected, on_fail=None)
    assert len(results) > 40
    assert not [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "stump", "accuracy", "gain_b"), [("compas", 64.5, 66.7, 1.4), ("adult", 79.6, 84.4, 1.2)]
)
def test_the_papers_tables(public_data, data, stump, accuracy, gain_b):
    result = jtrust.subsume(data=data, method="eq3", model="paper", alphas=subsumption.ALPHAS, seeds=range(10))
    table = subsumption.means(result, "test")
    assert table["trusted_accuracy"].iloc[0] == pytest.approx(stump, abs=1)
    assert table["accuracy"].iloc[0] >= accuracy
    assert table["gain_b"].is_monotonic_decreasing
    assert table["gain_b"].iloc[-1] <= gain_b


@pytest.mark.slow
def test_adult_is_certified_far_above_the_paper(public_data):
    summary = jtrust.subsume(data="adult", max_gain_b=0.012).summary
    assert summary["certified"]
    assert summary["selected"][0]["accuracy"] > 0.84

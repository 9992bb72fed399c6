import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from jtrust.confidence.classes import class_beliefs
from jtrust.confidence.views import panel
from tests.confidence.test_parts import evidence


@pytest.mark.parametrize("rows_for_two_folds", [10**6, 1000])
def test_trees_and_a_line_find_the_errors_and_spare_a_rare_class(rows_for_two_folds, monkeypatch):
    monkeypatch.setattr(panel, "ROWS_FOR_TWO_FOLDS", rows_for_two_folds)
    monkeypatch.setattr(panel, "kernel_views", None)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 4)).astype(np.float32)
    truth = (np.abs(x[:, 0]) + x[:, 1] > 1).astype(int)
    rare = np.argsort(np.sum((x[:, 2:] - 0.3) ** 2, axis=1))[:60]
    truth[rare] = 2
    wrong = (rng.random(len(x)) < 0.1) & (truth < 2)
    beliefs = class_beliefs(evidence(x, truth ^ wrong, 3)._replace(is_long=True))
    assert average_precision_score(wrong, beliefs.scores) > 0.97
    assert beliefs.wrong.low <= wrong.sum() <= beliefs.wrong.high
    assert beliefs.confidence[rare].mean() < 0.2

import numpy as np
import pytest

from jtrust.data.trusted_items import rows_by_features


@pytest.mark.parametrize("seed", range(3))
def test_items_that_equal_a_row_by_chance_are_not_that_row(seed):
    answers = np.random.default_rng(seed).integers(10, size=(12_500, 6)).astype(float)
    table, strangers = answers[:12_000], answers[12_000:]
    assert {*map(tuple, table)} & {*map(tuple, strangers)}
    assert (rows_by_features(table, strangers) == -1).all()
    mixed = rows_by_features(table, np.vstack([table[:40], strangers]))
    assert np.mean(mixed[:40] == np.arange(40)) > 0.85

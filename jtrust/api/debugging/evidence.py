"""The user's data in the form that the default ranking takes."""

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.confidence.evidence import ROWS_OF_A_LONG_TABLE, Evidence, assign_folds
from jtrust.data.ngrams import ngram_matrix


def evidence_of(data: DebugData, seed: int) -> Evidence:
    """With standardised columns, whatever the user's learner does. `seed` sets the folds."""
    items, rows = data.items, len(data.x)
    outside = items.rows < 0
    x = np.vstack([data.x, items.x[outside]], dtype=np.float32 if data.scale else np.float64)
    offset, unit = data.encoding.standardisation()
    if not data.scale:
        x = ((x - offset) / unit).astype(np.float32)
    texts = data.text_columns
    grams = None
    if texts:
        grams = ngram_matrix(pd.concat([data.features[texts], pd.DataFrame(items.texts[outside], columns=texts)]))
    labels = np.concatenate([data.recorded, items.labels[outside]])
    units = np.concatenate([data.units, rows + np.arange(outside.sum())])
    evidence = Evidence(
        x=x,
        deviations=np.where(data.encoding.is_number(), unit, 0),
        is_text=np.array([owner.name in texts for owner in data.encoding.owners()], bool),
        grams=grams,
        is_long=rows >= ROWS_OF_A_LONG_TABLE,
        labels=labels,
        rows=rows,
        classes=len(data.classes or []),
        item_at=np.where(outside, rows + np.cumsum(outside) - 1, items.rows),
        item_labels=items.labels,
        folds=assign_folds(units, labels, seed),
    )
    return evidence._replace(own_views=tuple(view(evidence) for view in data.own_views))

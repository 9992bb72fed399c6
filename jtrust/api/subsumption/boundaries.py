"""The subsumption paper's two figures, for tables of two numeric columns and models of those alone."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jtrust.api.result import Figures
from jtrust.api.subsumption.fitted.network import FittedNetwork
from jtrust.api.subsumption.model import SubsumingModel
from jtrust.api.subsumption.scores import Family, Scores
from jtrust.api.subsumption.splits import Split
from jtrust.api.subsumption.trusted import TrustedLinear, TrustedTree
from jtrust.data.schema import NUMBER
from jtrust.reporting.canvas import Scorer, grid_over
from jtrust.reporting.painter import AfterScoring
from jtrust.reporting.subsumption_plots import Scored, boundaries_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 8


def _is_planar(split: Split, model: SubsumingModel) -> bool:
    kinds = [split.inputs.encoding.kinds[name] for name in split.inputs.features]
    # Other models read the table's own cells, and so cannot be asked about the points of a grid.
    trusted_reads_features = isinstance(model.trusted, TrustedTree | TrustedLinear)
    complex_reads_features = isinstance(model.complex, FittedNetwork) and model.complex.layout is None
    is_plain = not split.inputs.regression and model.decider.floors is None
    return kinds == [NUMBER, NUMBER] and trusted_reads_features and complex_reads_features and is_plain


def boundary_figures(split: Split, scores: Scores, model: SubsumingModel) -> Figures:
    """`boundaries` shows the trusted model, the weakest network and the chosen `model`; `alphas` each strength."""
    if not _is_planar(split, model):
        return {}
    inputs, rows = split.inputs, split.rows["train"]

    def trusted_scores(points: pd.DataFrame) -> np.ndarray:
        return np.eye(len(inputs.classes))[model.trusted.predict(inputs._replace(features=points))]

    def scorer(one: SubsumingModel) -> Scorer:
        def scores_at(points: pd.DataFrame) -> np.ndarray:
            rows = inputs._replace(features=points)
            if one.decider.leans:
                return np.eye(len(inputs.classes))[one.answers(rows).predictions]
            return one.complex.logits(rows)

        return scores_at

    def unshifted(family: Family) -> SubsumingModel:
        return replace(model, complex=family.model, decider=family.decider, shift=0.0)

    with_alpha = scores.usable[(scores.usable["method"] != "focal") & (scores.usable["shift"] == 0)]
    by_alpha = [
        (f"alpha = {alpha:g}", scorer(unshifted(scores.families[family])))
        for alpha, family in with_alpha.drop_duplicates("strength")[["strength", "family"]].itertuples(index=False)
    ]
    panels: dict[str, Scorer] = {"trusted model": trusted_scores} | dict(by_alpha[:1])
    if model.strength or len(by_alpha) != 1:
        panels[f"chosen: {model.method} {model.strength:.3g}"] = scorer(model)
    names = inputs.required_classes("a figure of boundaries").names
    points = inputs.features.iloc[rows]

    def drawing(scorers: dict[str, Scorer]) -> "partial[Figure]":
        grid = grid_over(points)
        scored = {title: Scored(one(points).argmax(axis=1), one(grid)) for title, one in scorers.items()}
        return partial(boundaries_plot, points, split.labels[rows], names, split.trusted[rows], scored)

    figures: Figures = {"boundaries": AfterScoring(partial(drawing, panels))}
    if len(by_alpha) > 1:
        figures["alphas"] = AfterScoring(partial(drawing, dict(by_alpha[:: math.ceil(len(by_alpha) / MOST_PANELS)])))
    return figures

"""The settings of a multirun side by side, each with its mean and spread over seeds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from jtrust.reporting.canvas import colour, legend_label, literal, panels
from jtrust.reporting.subsumption_plots import draw_frontier, label_frontier_axes
from jtrust.reporting.tables import SPREAD

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LEGEND_ENTRIES = 12


def frontiers_plot(means: pd.DataFrame, names: pd.Series, split: str) -> Figure:
    """A line for each setting and method.

    Args:
        means: from `mean_and_spread`, by setting (the index), method and strength.
        names: by setting.
        split: the rows that the means are of.
    """
    figure, (axes,) = panels(1)
    for at, ((setting, method), points) in enumerate(means.groupby([means.index, "method"])):
        name = f"{names[setting]}: {method}" if names[setting] else method
        label = legend_label(name) if at < MOST_LEGEND_ENTRIES else None
        # A strength that only some seeds certified would put a kink in the mean of all.
        draw_frontier(axes, points[points["count"] == points["count"].max()], label, colour(at))
    label_frontier_axes(axes, split)
    return figure


def jobs_plot(figures: pd.DataFrame, names: pd.Series, spreads: pd.DataFrame | None = None) -> Figure:
    """A panel for each column of `figures`, with a bar for each of the `names`, and its `spreads` to either side."""
    figure, all_axes = panels(figures.shape[1], named_ticks=True)
    labels = [literal(name) for name in names]
    for axes, (column, values) in zip(all_axes, figures.items(), strict=True):
        spread = None if spreads is None else spreads[f"{column}{SPREAD}"]
        axes.barh(range(len(labels)), values, xerr=spread, color=colour(0), tick_label=labels)
        axes.set(xlabel=column, ylim=(len(labels) - 0.5, -0.5))
    return figure

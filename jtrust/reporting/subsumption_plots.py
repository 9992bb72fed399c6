"""The frontier, and the subsumption paper's two figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from jtrust.reporting.canvas import (
    COLOURS,
    colour,
    draw_boundary,
    draw_classes,
    grid_over,
    in_logarithms,
    in_percent,
    legend_below,
    legend_inside,
    legend_label,
    literal,
    panels,
    scatter,
)
from jtrust.reporting.tables import SPREAD

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CURVES = 2 * len(COLOURS)
# Ticks take most of the time that a small panel needs.
TICK_INTERVALS = 4


def label_frontier_axes(axes: Axes, split: str) -> None:
    """For accuracy against gain_b on the rows of `split`."""
    axes.set(xlabel="gain_b: rows that only the trusted model gets right", ylabel="accuracy", title=f"On {split} rows")
    for axis in (axes.xaxis, axes.yaxis):
        in_percent(axis)
    legend_inside(axes)


def draw_frontier(axes: Axes, points: pd.DataFrame, label: str | None, colour: str) -> None:
    """One method's `points` from `mean_and_spread`, with bars of one standard deviation each way."""
    points = points.sort_values("strength")
    axes.plot(points["gain_b"], points["accuracy"], "o-", markersize=4, color=colour, label=label)
    spreads = {"xerr": points["gain_b" + SPREAD], "yerr": points["accuracy" + SPREAD]}
    if spreads["xerr"].notna().any():
        axes.errorbar(points["gain_b"], points["accuracy"], **spreads, fmt="none", color=colour, alpha=0.35)


def frontier_plot(means: pd.DataFrame, split: str, selected: pd.DataFrame | None, budget: float | None) -> Figure:
    """`means` is from `mean_and_spread`, with one row per method and strength."""
    figure, (axes,) = panels(1)
    for at, (method, points) in enumerate(means.groupby("method", sort=False)):
        draw_frontier(axes, points, legend_label(method), colour(at))
    axes.axhline(means["trusted_accuracy"].mean(), color="grey", linestyle=":", label="trusted model")
    if selected is not None and len(selected):
        axes.plot(selected["gain_b"].mean(), selected["accuracy"].mean(), "k*", markersize=13, label="chosen")
    if budget is not None:
        axes.axvline(budget, color="black", linestyle="--", label="budget")
    label_frontier_axes(axes, split)
    return figure


def curves_plot(curves: pd.DataFrame) -> Figure:
    """Each network's loss by epoch, averaged over seeds. Only the first few are drawn."""
    figure, all_axes = panels(2)
    networks = list(curves.groupby(["method", "strength"], sort=False))[:MOST_CURVES]
    for axes, rows in zip(all_axes, ("train", "validation"), strict=True):
        for at, ((method, strength), own) in enumerate(networks):
            losses = own.groupby("epoch")[f"{rows}_loss"].mean()
            style = "-" if at < len(COLOURS) else "--"
            axes.plot(losses, style, color=colour(at), label=legend_label(f"{method} {strength:g}"))
        axes.set(xlabel="epoch", ylabel=f"loss on {rows} rows")
        # The loss grows with the strength, over orders of magnitude.
        if curves["train_loss"].min() > 0:
            in_logarithms(axes.yaxis)
    legend_below(figure, all_axes[0])
    return figure


class Scored(NamedTuple):
    """A model's classes for some points, and its scores on the `grid_over` them."""

    predictions: np.ndarray
    on_grid: np.ndarray


def boundaries_plot(
    points: pd.DataFrame, labels: np.ndarray, names: list, trusted: np.ndarray, models: dict[str, Scored]
) -> Figure:
    """One panel per model, with the rows it loses ringed."""
    figure, all_axes = panels(len(models), per_row=2 if len(models) in (2, 4) else 4)
    grid = grid_over(points)
    for axes, (title, scored) in zip(all_axes, models.items(), strict=True):
        right = scored.predictions == labels
        lost = (trusted == labels) & ~right
        draw_classes(axes, points, labels, names, size=5)
        axes.locator_params(nbins=TICK_INTERVALS)
        scatter(axes, points[lost].to_numpy(), s=22, facecolors="none", edgecolors="#d55e00", label="lost")
        draw_boundary(axes, grid, scored.on_grid, "boundary", color="black")
        axes.set_title(f"{title}\naccuracy {right.mean():.1%}, gain_b {lost.mean():.2%} (training rows)", fontsize=10)
    legend_below(figure, all_axes[0])
    return figure


def interval_plot(losses: pd.DataFrame, budget: float | None) -> Figure:
    """gain_b with its interval, for each row of `losses`."""
    figure, (axes,) = panels(1, named_ticks=True)
    errors = [losses["gain_b"] - losses["low"], losses["high"] - losses["gain_b"]]
    axes.errorbar(losses["gain_b"], range(len(losses)), xerr=np.clip(errors, 0, 1), fmt="o", color=colour(0))
    names = [
        literal(f"{by}: {value}" if value != "" else by)
        for by, value in zip(losses["by"], losses["value"], strict=True)
    ]
    axes.set_yticks(range(len(losses)), names)
    axes.set(xlabel="gain_b, with its interval", ylim=(len(losses) - 0.5, -0.5))
    in_percent(axes.xaxis)
    if budget is not None:
        axes.axvline(budget, color="black", linestyle="--", label="budget (for all rows together)")
        legend_inside(axes)
    return figure

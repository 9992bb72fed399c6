"""The model before and after a repair, and how a search went."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from jtrust.reporting.canvas import (
    MOST_POINTS,
    colour,
    draw_boundary,
    draw_classes,
    grid_over,
    in_logarithms,
    legend_below,
    legend_inside,
    legend_label,
    literal,
    panels,
    scatter,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STYLES: list[dict] = [{"color": "black", "linestyle": "--"}, {"color": "#009e73", "linestyle": "-"}]
# More than a figure has pixels across.
POINTS_ON_A_CURVE = 1000


class Scene(NamedTuple):
    """Rows with one or two numeric columns. `names` is `None` for regression, where labels are values."""

    points: pd.DataFrame
    labels: np.ndarray
    names: list | None
    trusted_points: pd.DataFrame
    trusted_labels: np.ndarray


def _draw_line(axes: Axes, scene: Scene, models: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    grid, last = grid_over(scene.points), len(scene.names or []) - 1
    for (name, scores), style in zip(models.items(), STYLES, strict=False):
        heights = softmax(scores, axis=1) if scene.names else scores
        axes.plot(grid, heights[:, -1], label=legend_label(name), **style)

    def places(points: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
        return np.column_stack([points, labels == last if scene.names else labels])

    rows, trusted = places(scene.points, scene.labels), places(scene.trusted_points, scene.trusted_labels)
    scatter(axes, rows[:: len(rows) // MOST_POINTS + 1], s=14, color=colour(0), label="recorded")
    height = f"probability of {literal(scene.names[-1])}" if scene.names else "label"
    axes.set(xlabel=literal(scene.points.columns[0]), ylabel=height)
    return rows, trusted


def _draw_plane(axes: Axes, scene: Scene, models: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    draw_classes(axes, scene.points, scene.labels, scene.names or [])
    grid = grid_over(scene.points)
    for (name, scores), style in zip(models.items(), STYLES, strict=False):
        draw_boundary(axes, grid, scores, name, **style)
    return scene.points.to_numpy(), scene.trusted_points.to_numpy()


def before_and_after(scene: Scene, models: dict[str, np.ndarray], flagged: list[int], in_repair: list[int]) -> Figure:
    """The `scene`, the scores of the `models` on the `grid_over` it, and the rows `flagged` and `in_repair`."""
    figure, (axes,) = panels(1)
    draw = _draw_line if scene.points.shape[1] == 1 else _draw_plane
    rows, trusted = draw(axes, scene, models)
    if len(trusted):
        fills = [colour(code) for code in scene.trusted_labels] if scene.names else colour(1)
        scatter(axes, trusted, s=260, marker="*", c=fills, edgecolors="black", label="trusted item", zorder=3)
    for marked, name, marker, size in [(flagged, "flagged", "o", 110), (in_repair, "in the repair", "s", 190)]:
        if len(marked):
            scatter(axes, rows[marked], s=size, marker=marker, facecolors="none", edgecolors="#d55e00", label=name)
    legend_below(figure, axes)
    return figure


def ranking_plot(scores: np.ndarray, meaning: str) -> Figure:
    """The falling `scores` against the rank. `meaning` labels their axis."""
    figure, (axes,) = panels(1)
    ranks = np.unique(np.linspace(0, len(scores) - 1, POINTS_ON_A_CURVE).astype(int))
    axes.plot(ranks + 1, scores[ranks], color=colour(0))
    axes.set(xlabel="rows, most suspect first", ylabel=meaning)
    return figure


def lambda_plot(trials: pd.DataFrame, before: float, after: float | None) -> Figure:
    """The excess of all `trials`, with lambda `before` and `after` the repair."""
    figure, (axes,) = panels(1)
    in_logarithms(axes.xaxis)
    axes.plot(trials["lam"], trials["excess"], "o-", markersize=4, color=colour(0))
    axes.axhline(0, color="grey", linestyle=":")
    for name, value, style in [("before", before, STYLES[0]), ("after", after, STYLES[1])]:
        if value is not None:
            axes.axvline(value, label=f"{name}: {value:.4g}", **style)
    axes.set(xlabel="lambda", ylabel="worst excess (holds at or below 0)")
    legend_inside(axes)
    return figure

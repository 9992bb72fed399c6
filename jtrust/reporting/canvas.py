"""Figures without pyplot's global state, and the drawing that several plots share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#000000"]
MARKERS = "o+^sxv"
GRID_POINTS = 120
MOST_POINTS = 4000
# Matplotlib leaves out of a legend any label that starts with an underscore, so one goes in behind this.
LEGEND_GUARD = " "
LEGEND_COLUMNS = 4
LONGEST_LABEL = 60
# In inches.
ONLY_PANEL_SIZE, PANEL_WIDTH, PANEL_HEIGHT = (6.8, 4.4), 4.2, 3.9
# Around each panel, for numbers, an axis label and two lines of title. Measuring them takes as long as drawing does.
LEFT, RIGHT, BELOW, ABOVE, LEGEND_LINE = 0.95, 0.2, 0.55, 0.5, 0.22
# A share of a column's range, and the least margin, for a constant column.
GRID_MARGIN, LEAST_MARGIN = 0.05, 1e-9
PERCENT_DECIMALS = 8

# From rows in the user's columns to one score for each class.
Scorer = Callable[[pd.DataFrame], np.ndarray]


class PointStyle(TypedDict, total=False):
    """As for matplotlib's `scatter`."""

    s: float
    c: str | Sequence[str]
    color: str
    facecolors: str
    edgecolors: str
    marker: str
    label: str
    zorder: int


def colour(index: int) -> str:
    """The colour of the series with this `index`."""
    return COLOURS[index % len(COLOURS)]


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text)[:LONGEST_LABEL].replace("$", r"\$")


def legend_label(text: object) -> str:
    """A user's `text` as the label of something drawn, for `legend_inside` or `legend_below`."""
    return LEGEND_GUARD + literal(text)


def in_percent(axis: Axis) -> None:
    """Label the fractions on `axis` as percentages, each with as many decimals as it has."""

    def label(fraction: float, _: float) -> str:
        # Rounding drops the noise of floating point, and adding zero drops the sign of a zero.
        return f"{round(100 * fraction, PERCENT_DECIMALS) + 0.0:.10g}%"

    axis.set_major_formatter(label)


def in_logarithms(axis: Axis) -> None:
    """Give `axis` a logarithmic scale."""
    from jtrust.reporting.figure import PlainLogLabels

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_formatter(PlainLogLabels())
    axis.set_minor_formatter(PlainLogLabels())


def _leave_margins(figure: Figure, rows: int, columns: int, for_a_legend: float = 0) -> None:
    width, height = figure.get_size_inches()
    figure.set_figheight(height + for_a_legend)
    between, above_and_below = LEFT + RIGHT, ABOVE + BELOW
    figure.subplots_adjust(
        left=LEFT / width,
        right=1 - RIGHT / width,
        bottom=(BELOW + for_a_legend) / figure.get_figheight(),
        top=1 - ABOVE / figure.get_figheight(),
        wspace=between / (width / columns - between),
        hspace=above_and_below / (height / rows - above_and_below),
    )


def panels(count: int, per_row: int = 3, named_ticks: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, at most `per_row` side by side. With `named_ticks`, margins fit their text."""
    from jtrust.reporting.figure import DisplayableFigure

    columns, rows = min(count, per_row), math.ceil(count / per_row)
    size = ONLY_PANEL_SIZE if count == 1 else (PANEL_WIDTH * columns, PANEL_HEIGHT * rows)
    figure = DisplayableFigure(figsize=size, layout="constrained" if named_ticks else None)
    if not named_ticks:
        _leave_margins(figure, rows, columns)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def grid_over(points: pd.DataFrame) -> pd.DataFrame:
    """An even grid over one or two numeric columns, a little wider than the data."""
    margins = GRID_MARGIN * (points.max() - points.min()) + LEAST_MARGIN
    ticks = np.linspace(points.min() - margins, points.max() + margins, GRID_POINTS).T
    coordinates = [along_one.ravel() for along_one in np.meshgrid(*ticks)]
    return pd.DataFrame(np.column_stack(coordinates), columns=points.columns)


def _square(values: np.ndarray) -> np.ndarray:
    return np.reshape(np.asarray(values), (GRID_POINTS, GRID_POINTS))


def draw_boundary(
    axes: Axes, grid: pd.DataFrame, scores: np.ndarray, label: str | None = None, *, color: str, linestyle: str = "-"
) -> None:
    """Where the class with the highest of the `scores` changes, which has a row for each point of the `grid`."""
    ranked = np.sort(scores, axis=1)
    best, second_best = ranked[:, -1], ranked[:, -2]
    # Two classes share one boundary.
    by_class = scores.T[:1] if scores.shape[1] == 2 else scores.T
    for own in by_class:
        lead = own - np.where(own == best, second_best, best)
        if lead.min() < 0 < lead.max():
            coordinates = map(_square, grid.to_numpy().T)
            axes.contour(*coordinates, _square(lead), [0], colors=color, linestyles=linestyle)
    if label:
        axes.plot([], [], label=legend_label(label), color=color, linestyle=linestyle)


def scatter(axes: Axes, points: np.ndarray, **style: Unpack[PointStyle]) -> None:
    """Draw `points`, which has two columns."""
    axes.scatter(points[:, 0], points[:, 1], **style)


def draw_classes(
    axes: Axes, points: pd.DataFrame, codes: np.ndarray, names: Sequence[object], size: float = 22
) -> None:
    """Draw `points` by their class `codes`, which count into `names`. Of very many, an even sample is drawn."""
    step = len(points) // MOST_POINTS + 1
    for code, name in enumerate(names):
        own = points.to_numpy()[::step][codes[::step] == code]
        marker = MARKERS[code % len(MARKERS)]
        scatter(axes, own, s=size, color=colour(code), marker=marker, label=legend_label(name))
    axes.set(xlabel=literal(points.columns[0]), ylabel=literal(points.columns[1]))


def _drop_guards(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set_text(text.get_text().removeprefix(LEGEND_GUARD))


def legend_inside(axes: Axes) -> None:
    """Name what is drawn on `axes`, in its emptiest corner."""
    _drop_guards(axes.legend(frameon=False))


def legend_below(figure: Figure, axes: Axes) -> None:
    """Name what is drawn on `axes`, under the whole `figure`."""
    handles, labels = axes.get_legend_handles_labels()
    _drop_guards(figure.legend(handles, labels, loc="lower center", ncols=LEGEND_COLUMNS, frameon=False))
    grid = axes.get_gridspec()
    assert grid is not None, "the axes are from panels"
    _leave_margins(figure, grid.nrows, grid.ncols, LEGEND_LINE * (math.ceil(len(labels) / LEGEND_COLUMNS) + 1 / 2))

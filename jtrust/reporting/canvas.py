"""Figures without pyplot's global state, and the drawing that several plots share."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#000000"]
MARKERS = "o+^sxv"
GRID_POINTS = 120
MOST_POINTS = 4000


class DisplayableFigure(Figure):
    """Shows in Jupyter even though pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text)[:60].replace("$", r"\$")


def panels(count: int, per_row: int = 3) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, per_row), -(-count // per_row)
    size = (6.8, 4.4) if count == 1 else (4.2 * columns, 3.9 * rows)
    figure = DisplayableFigure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def grid_over(points: pd.DataFrame) -> pd.DataFrame:
    """An even grid over one or two numeric columns, a little wider than the data."""
    margins = 0.05 * (points.max() - points.min()) + 1e-9
    ticks = np.linspace(points.min() - margins, points.max() + margins, GRID_POINTS).T
    return pd.DataFrame(dict(zip(points.columns, map(np.ravel, np.meshgrid(*ticks)), strict=True)))


def _square(values: Any) -> np.ndarray:
    return np.reshape(np.asarray(values), (GRID_POINTS, GRID_POINTS))


def draw_boundary(axes: Axes, grid: pd.DataFrame, scores: np.ndarray, label: str | None = None, **style: Any) -> None:
    """Where the class with the highest score changes."""
    ranked = np.sort(scores, axis=1)
    for own in scores.T[: 1 if scores.shape[1] == 2 else None]:
        lead = own - np.where(own == ranked[:, -1], ranked[:, -2], ranked[:, -1])
        if lead.min() < 0 < lead.max():
            coordinates = map(_square, grid.to_numpy().T)
            axes.contour(
                *coordinates, _square(lead), [0], colors=style["color"], linestyles=style.get("linestyle", "-")
            )
    if label:
        axes.plot([], [], label=label, **style)


def scatter(axes: Axes, points: np.ndarray, **style: Any) -> None:
    axes.scatter(points[:, 0], points[:, 1], **style)


def draw_classes(axes: Axes, points: pd.DataFrame, codes: np.ndarray, names: list, size: float = 22) -> None:
    step = len(points) // MOST_POINTS + 1
    for code, name in enumerate(names):
        own = points.to_numpy()[::step][codes[::step] == code]
        scatter(axes, own, s=size, color=colour(code), marker=MARKERS[code % len(MARKERS)], label=literal(name))
    axes.set(xlabel=literal(points.columns[0]), ylabel=literal(points.columns[1]))


def legend_below(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)


Scorer = Callable[[pd.DataFrame], np.ndarray]

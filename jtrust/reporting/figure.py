"""The one module that loads matplotlib, which is slow. Only `canvas` imports it, when something is drawn."""

import io

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter


class DisplayableFigure(Figure):
    """Shows in Jupyter even though pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


class PlainLogLabels(LogFormatter):
    """Labels the same ticks as matplotlib does, but not as mathematics, which is slow to typeset."""

    def __call__(self, value: float, position: int | None = None) -> str:
        return f"{value:g}" if super().__call__(value, position) else ""

"""The top suspects as the report shows them: whole, and beside the trusted rows that speak against them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.confidence.advice import witnesses
from jtrust.confidence.beliefs import Beliefs
from jtrust.data.cells import IMAGE_PATH, as_text
from jtrust.data.embedding.images import ImageFile, image_folder
from jtrust.data.encoders import EmbeddedImage
from jtrust.data.encoders.kinds import without_model
from jtrust.data.schema import IMAGE_PATHS
from jtrust.data.table import Table
from jtrust.errors import InputError
from jtrust.reporting.cards import THUMBNAIL_PIXELS, Card, picture_of

if TYPE_CHECKING:
    from PIL.Image import Image

SUSPECTS_SHOWN, MOST_FIELDS = 30, 40


def _picture(table: Table, cell: str, kind: str) -> list["Image"]:
    """The image that `cell` names, in a column of this `kind`. Without an encoder, only in the table's folder."""
    folder = image_folder(table)
    # A path that leads nowhere is still shown as text.
    with suppress(InputError, OSError, ValueError, RuntimeError):
        path = (folder / Path(cell).expanduser()).resolve()
        is_embedded = without_model(kind) == EmbeddedImage.kind
        if is_embedded or (kind == IMAGE_PATHS and path.is_relative_to(folder.resolve())):
            return [ImageFile("", path).opened(THUMBNAIL_PIXELS)]
    return []


def _card(title: str, table: Table, row: int, names: list[str], kinds: dict[str, str]) -> Card:
    if table.layout is not None and table.holds_images:
        pixels = table.frame.iloc[row, : table.layout.width].to_numpy(float)
        return Card(title, {}, picture_of(pixels.reshape(table.layout.shape)))
    names = [name for name in names if table.has(name)][:MOST_FIELDS]
    cells = as_text(pd.Series({name: table.column(name).iloc[row] for name in names}, dtype=object)).to_dict()
    paths = {name: cell for name, cell in cells.items() if name in kinds and re.fullmatch(IMAGE_PATH, cell)}
    return Card(
        title, cells, [picture for name, cell in paths.items() for picture in _picture(table, cell, kinds[name])]
    )


def _witness(data: DebugData, item: int, names: list[str]) -> Card:
    items, kinds = data.items, data.encoding.kinds
    title = f"{items.names[item]} is {data.decode(items.labels[[item]])[0]}"
    if items.rows[item] >= 0 or data.trusted is None:
        # Without its recorded label, which may be the wrong one.
        return _card(title, data.table, items.rows[item], [name for name in names if name in data.features], kinds)
    return _card(title, data.trusted, items.positions[item], names, kinds)


def suspect_cards(data: DebugData, beliefs: Beliefs | None, top: pd.DataFrame) -> list[Card]:
    """For the first rows of `top`, the ranked table, that nobody has checked."""
    top = top[~data.checked[top["row"]]].head(SUSPECTS_SHOWN)
    rows = top["row"].to_numpy()
    names = [name for name in data.shown_columns(rows) if name not in data.label_names]
    has_witnesses = beliefs and data.has_features and len(data.items.x)
    against = witnesses(beliefs, rows) if beliefs and has_witnesses else [np.zeros(0, int)] * len(rows)
    cards = []
    for suspect, items in zip(top.itertuples(), against, strict=True):
        title = f"Row {suspect.row} is labelled {suspect.label}"
        title += f", but may be {suspect.suggested}" if suspect.suggested != suspect.label else ""
        title += f" ({suspect.confidence:.0%} likely wrong)" if beliefs else ""
        card = _card(title, data.table, suspect.row, names, data.encoding.kinds)
        cards.append(card._replace(against=tuple(_witness(data, item, names) for item in items)))
    return cards

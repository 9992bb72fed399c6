"""Writing `review.xlsx`. Every text is stored as text, so that a spreadsheet neither runs nor converts it."""

import math
import re
from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import Cell
from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from jtrust.data.review_files import EARLIER_ROUNDS, THIS_ROUND, Sheet

CHOICES = "choices"
# Excel's own limit for a cell.
MOST_CHARACTERS = 32_767
NARROWEST_COLUMN, WIDEST_COLUMN, WIDEST_VERDICT = 8, 70, 30
# Room for the arrow of a filter or a drop-down.
ARROW_WIDTH = 4
TEXT_FORMAT = "@"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _styles(verdicts_are_text: bool) -> list[NamedStyle]:
    wrapped = Alignment(wrap_text=True, vertical="top")
    verdict_format = TEXT_FORMAT if verdicts_are_text else "General"
    return [
        NamedStyle("heading", font=Font(name="Calibri", bold=True), fill=PatternFill("solid", "EEF1F5")),
        NamedStyle("text", font=Font(name="Calibri"), alignment=wrapped, number_format=TEXT_FORMAT),
        NamedStyle("number", font=Font(name="Calibri"), alignment=wrapped),
        NamedStyle(
            "verdict",
            font=Font(name="Calibri"),
            alignment=wrapped,
            number_format=verdict_format,
            fill=PatternFill("solid", "FFF8DC"),
        ),
    ]


def _put(cell: Cell, value: object, style: str | None = None) -> None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        cell.value, cell.style = value if math.isfinite(value) else None, style or "number"
        return
    cell.style = style or "text"
    if value is not None and value != "":
        # XML has no way to write control characters, nor halves of a surrogate pair.
        text = NOT_IN_XML.sub(" ", str(value)).encode(errors="replace").decode()
        cell.value, cell.data_type = text[:MOST_CHARACTERS], "s"


def _fill(tab: Worksheet, lines: pd.DataFrame, choices: list[str]) -> None:
    for column, (name, cells) in enumerate(lines.items(), 1):
        values = cells.astype(object).where(cells.notna(), None).tolist()
        _put(tab.cell(1, column), str(name), "heading")
        for line, value in enumerate(values, 2):
            _put(tab.cell(line, column), value, "verdict" if name == "verdict" else None)
        texts = [str(name), *(choices if name == "verdict" else (value for value in values if isinstance(value, str)))]
        widest = WIDEST_VERDICT if name == "verdict" else WIDEST_COLUMN
        width = min(max(NARROWEST_COLUMN, *map(len, texts)), widest)
        tab.column_dimensions[get_column_letter(column)].width = width + ARROW_WIDTH
    tab.freeze_panes, tab.auto_filter.ref = "A2", tab.dimensions
    # Other entries are let through: a new class, or a value in regression.
    drop_down = DataValidation("list", formula1=f"{CHOICES}!$A$1:$A${len(choices)}", allow_blank=True)
    letter = get_column_letter(list(lines).index("verdict") + 1)
    drop_down.add(f"{letter}2:{letter}{max(len(lines), 1) + 1}")
    tab.add_data_validation(drop_down)


def write_sheet(sheet: Sheet, path: Path) -> None:
    """Write `sheet` as a workbook at `path`."""
    book = Workbook()
    book.remove(book.active)
    for style in _styles(not pd.api.types.is_float_dtype(sheet.lines["label"])):
        book.add_named_style(style)
    _fill(book.create_sheet(THIS_ROUND), sheet.lines, sheet.choices)
    if len(sheet.earlier):
        _fill(book.create_sheet(EARLIER_ROUNDS), sheet.earlier, sheet.choices)
    choices = book.create_sheet(CHOICES)
    choices.sheet_state = "hidden"
    for line, choice in enumerate(sheet.choices, 1):
        _put(choices.cell(line, 1), choice)
    book.save(path)

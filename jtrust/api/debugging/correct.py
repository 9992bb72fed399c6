"""The last step of a review: writing a corrected copy of the table."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from jtrust.api.debugging.options import CorrectOptions
from jtrust.api.result import Result, input_files
from jtrust.data.corrections import as_cells, with_cells
from jtrust.data.files import as_names
from jtrust.data.labels import label_column
from jtrust.data.review_files import each_review, read_reviews
from jtrust.data.table import Table, TableSource, as_table
from jtrust.data.verdicts import read_verdicts
from jtrust.errors import require
from jtrust.options import takes
from jtrust.storage.copies import write_copy
from jtrust.storage.files import write_cells, write_csv


@dataclass(repr=False, kw_only=True)
class Correction(Result):
    """`to_frame()` is the corrected table. `save` writes it in the format of the file that it came from."""

    original: Table
    label: str
    cells: dict[int, object]

    def _write_own_files(self, folder: Path) -> None:
        if self.original.origin is not None:
            write_copy(self.original, self.label, self.cells, folder / "corrected")
        else:
            # The copy is data for the user's pipeline, so its cells get no guard against formulas.
            frame = self.to_frame()
            counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
            write_cells(frame, folder / "corrected.csv", index=not counts_rows)
        write_csv(self.tables["changes"], folder / "changes.csv")


def _own_frame(train: TableSource, table: Table) -> pd.DataFrame:
    if isinstance(train, pd.DataFrame):
        return train
    frame = table.frame.copy(deep=False)
    for name in table.given.keys() - table.vectors.keys():
        frame[name] = table.given[name]
    return frame if table.row_keys is None else frame.set_axis(table.row_keys)


@takes(CorrectOptions)
def correct(options: CorrectOptions) -> Correction:
    """Write a copy of a table with the reviewed verdicts applied, and no unconfirmed suggestion.

    Raises:
        InputError: if a verdict's row or meaning is not certain.
    """
    table = as_table(options.train, "train", options.read)
    if table.origin is not None:
        # The file is read again on saving, perhaps from another working directory.
        table = replace(table, origin=replace(table.origin, path=table.origin.path.absolute()))
    reviews = read_reviews(options.reviewed, options.read)
    name = table.find(options.label)
    more_labels = None if options.regression else list(as_names(options.new_labels))
    verdicts, _ = read_verdicts(table, label_column(table, name), [name], reviews, options.id_column, more_labels)
    require(len(verdicts), f"The verdict column of {reviews[0].source} is empty, or only unsure.")
    cells = as_cells(table, name, verdicts.loc[verdicts["changes"], "label"].sort_index())
    rows = list(cells)
    changes = pd.DataFrame({"row": rows, "label": table.frame[name].iloc[rows].array, "verdict": list(cells.values())})
    summary = {"command": "correct", "status": "ok", "reviewed": len(verdicts), "changed": len(cells)}
    return Correction(
        summary=summary | {"separator": table.separator, "notes": table.notes},
        answer=[f"Changed {len(cells):,} of {len(table):,} labels, from {len(verdicts):,} verdicts."],
        tables={"corrected": with_cells(_own_frame(options.train, table), name, cells), "changes": changes},
        rows=("Changed rows", changes),
        inputs=input_files(options.train, *each_review(options.reviewed)),
        original=table,
        label=name,
        cells=cells,
    )

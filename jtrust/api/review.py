"""The last step of a review: writing a corrected copy of the table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jtrust.api.result import Result, input_files
from jtrust.data.cells import name_keys
from jtrust.data.files import Reading, as_names
from jtrust.data.table import as_table
from jtrust.data.verdicts import read_verdicts
from jtrust.errors import require
from jtrust.storage.files import write_csv


class Correction(Result):
    """`to_frame()` is the corrected table."""

    def _write_own_files(self, folder: Path) -> None:
        # The copy is data for the user's pipeline, so its cells stay exactly as they were.
        self.tables["corrected"].to_csv(folder / "corrected.csv", index=False, sep=self.summary["separator"])
        write_csv(self.tables["changes"], folder / "changes.csv")


def correct(
    train: Any,
    reviewed: Any,
    label: str = "label",
    *,
    id_column: str | None = None,
    new_labels: Sequence[str] = (),
    regression: bool = False,
    read: Reading | None = None,
) -> Correction:
    """A copy of `train` with the verdicts of `reviewed` applied. Suggestions that nobody confirmed are not."""
    table, review = as_table(train, "train", read), as_table(reviewed, "reviewed", read)
    recorded = table.column(label)
    verdicts = read_verdicts(table, recorded, review, id_column, None if regression else list(as_names(new_labels)))
    require(len(verdicts), f"The verdict column of {review.source} is empty.")
    before = recorded[verdicts.index]
    changed = verdicts[name_keys(verdicts).astype(str) != name_keys(before).astype(str)].sort_index()
    labels = recorded.astype(object)
    labels[changed.index] = pd.to_numeric(changed) if pd.api.types.is_numeric_dtype(recorded) else changed
    changes = pd.DataFrame(
        {"row": changed.index, "label": recorded[changed.index].to_numpy(), "verdict": changed.to_numpy()}
    )
    summary = {"command": "correct", "status": "ok", "reviewed": len(verdicts), "changed": len(changed)}
    return Correction(
        summary=summary | {"separator": table.separator, "notes": table.notes},
        answer=[f"Changed {len(changed):,} of {len(table):,} labels, from {len(verdicts):,} verdicts."],
        tables={"corrected": table.frame.assign(**{recorded.name: labels.infer_objects()}), "changes": changes},
        rows=("Changed rows", changes),
        inputs=input_files(train, reviewed),
    )

"""How a text file is cut into cells: its separator, and what its quote marks and backslashes mean."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from jtrust.data.files.origin import Dialect
from jtrust.data.files.streams import Survey, open_text
from jtrust.errors import InputError

SEPARATORS = ",;\t|"
# The detector's time grows faster than its sample.
SAMPLE_CHARACTERS = 20_000
FEWEST_SAMPLE_LINES = 3
# Enough rows to show what each column holds, and enough lines to show whether a record is made of rows.
EXAMPLES = 1000
LONGEST_FIELD = 2**31 - 1


@contextmanager
def records_of(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> Iterator[Iterator[list[str]]]:
    """A `csv.reader` of `lines` in `dialect` that takes long cells. If `strict`, misplaced quote marks raise."""
    earlier_limit = csv.field_size_limit(LONGEST_FIELD)
    try:
        yield csv.reader(
            lines,
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar=dialect.escape,
            skipinitialspace=dialect.skipinitialspace,
            strict=strict,
        )
    finally:
        csv.field_size_limit(earlier_limit)


def _is_spaced(lines: list[str], path: Path) -> bool:
    with records_of((line.strip() for line in lines), Dialect(" ")) as records:
        widths = {len(record) for record in records}
    # A CSV file of one column may well hold two words on every line.
    fewest = 3 if ".csv" in path.suffixes else 2
    return len(lines) > 1 and len(widths) == 1 and min(widths) >= fewest


def find_separator(lines: list[str], path: Path) -> str:
    """The separator of the file at `path`, whose first lines that are not blank are `lines`."""
    if ".tsv" in path.suffixes and any("\t" in line for line in lines):
        return "\t"
    sample = "".join(lines)[:SAMPLE_CHARACTERS]
    if len(sample) == SAMPLE_CHARACTERS:
        if sample.count("\n") < FEWEST_SAMPLE_LINES:
            return max(SEPARATORS, key=sample.partition("\n")[0].count)
        sample = sample[: sample.rfind("\n") + 1]
    in_first_line = max(SEPARATORS, key=lines[0].count)
    if any(other in sample for other in SEPARATORS if other != in_first_line or other not in lines[0]):
        # Imported here because it is slow to load, and most files leave it no choice.
        import clevercsv

        found = clevercsv.Detector().detect(sample, delimiters=list(SEPARATORS))
        if found and found.delimiter:
            return found.delimiter
    if in_first_line in lines[0]:
        return in_first_line
    return " " if _is_spaced(lines, path) else ","


@dataclass
class _Trial:
    """What came of reading a whole file in one dialect. Lines count from 1."""

    widths: Counter[int] = field(default_factory=Counter)
    rows: list[list[str]] = field(default_factory=list)
    malformed: list[int] = field(default_factory=list)
    # The lines of records that span several, by their first line.
    spans: dict[int, list[str]] = field(default_factory=dict)

    @property
    def faults(self) -> int:
        usual = max(self.widths.values(), default=0)
        return len(self.malformed) + self.widths.total() - usual


def _try(path: Path, encoding: str, dialect: Dialect) -> _Trial:
    trial = _Trial()
    taken: list[str] = []

    def noting(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    first_line = 1
    with open_text(path, encoding) as stream, records_of(noting(stream), dialect, strict=True) as records:
        while True:
            try:
                record = next(records)
            except StopIteration:
                return trial
            except csv.Error:
                trial.malformed.append(first_line)
                record = []
            if record:
                trial.widths[len(record)] += 1
            if len(taken) > 1 and (not record or len(trial.spans) < EXAMPLES):
                trial.spans[first_line] = taken[:EXAMPLES]
            elif record and len(trial.rows) < EXAMPLES:
                trial.rows.append(record)
            first_line += len(taken)
            taken.clear()


def _swallowing(trial: _Trial, separator: str) -> list[int]:
    """The records whose lines are each a row of the table, and so are held together only by a stray quote mark."""
    if not trial.widths:
        return list(trial.spans)
    width = trial.widths.most_common(1)[0][0]
    rows = [row for row in trial.rows if len(row) == width][1:]
    columns = [{cell.strip() for cell in column} for column in zip(*rows, strict=True)]
    levels = {at: values for at, values in enumerate(columns) if 2 * len(values) <= len(rows)}
    numeric = [at for at, values in enumerate(columns) if all(value[-1:].isdigit() for value in values)]

    def is_row(line: str) -> bool:
        cells = [cell.strip() for cell in line.split(separator)]
        if len(cells) != width:
            return False
        fits = [cells[at][-1:].isdigit() for at in numeric]
        fits += [cells[at] in values for at, values in levels.items() if at not in numeric]
        # Tabs are rare inside cells, so their number is evidence enough. Commas are not.
        return 2 * sum(fits) >= len(fits) if fits else separator == "\t"

    def is_made_of_rows(lines: list[str]) -> bool:
        verdicts = [is_row(line) for line in lines if line.strip()]
        return sum(verdicts) > max(1, len(verdicts) / 2)

    return [start for start, lines in trial.spans.items() if is_made_of_rows(lines)]


def find_quoting(path: Path, encoding: str, separator: str, seen: Survey) -> Dialect:
    """The dialect that keeps every row of the file at `path` apart, given its `encoding`, `separator` and survey.

    The whole file decides, since the first quote mark or backslash can come anywhere.
    """
    dialect = Dialect(separator)
    if not (seen.has_quotes or seen.has_backslashes):
        return dialect
    trial = _try(path, encoding, dialect)
    if seen.has_backslashes and (trial.faults or trial.spans):
        escaped = replace(dialect, escape="\\")
        other = _try(path, encoding, escaped)
        is_better = (other.faults, len(other.spans)) < (trial.faults, len(trial.spans))
        if is_better and not other.malformed:
            dialect, trial = escaped, other

    swallowing = set(_swallowing(trial, separator))
    malformed = set(trial.malformed)
    real_spans = trial.spans.keys() - swallowing - malformed
    has_strays = bool(malformed) or len(swallowing) > len(real_spans)
    # Many programs write tab-separated text with no quoting at all. There a quote mark is a character like any other.
    if separator == "\t" and not real_spans and (has_strays or trial.faults):
        unquoted = Dialect(separator, quote=None)
        other = _try(path, encoding, unquoted)
        if not other.faults or (has_strays and other.widths.keys() <= trial.widths.keys()):
            return unquoted
    if not has_strays:
        return dialect
    if runaways := swallowing | (malformed & trial.spans.keys()):
        raise InputError(
            f"a quote mark in line {min(runaways)} opens a cell that runs on into the next rows. Close or remove it"
        )
    return dialect

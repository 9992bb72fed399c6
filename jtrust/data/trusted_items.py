"""How trusted items relate to the training table: which rows they are, and whether they name the same classes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from jtrust.data.blocks import row_hashes
from jtrust.data.cells import PLAIN_NUMBER, name_key, name_keys
from jtrust.data.ids import Ids, unique_positions
from jtrust.data.labels import class_names, invalid_labels, named_labels
from jtrust.data.schema import parse_features
from jtrust.data.table import Table
from jtrust.errors import listed, require

# Equal features mark the same row only in tables whose rows hardly ever coincide by chance.
DISTINCT_SHARE = 0.98
# Even there, a few items may. They count only if chance gives so many less often than this.
UNLIKELY = 0.01
# Two files share their ids if at least this share of the items has the features of the rows with those ids.
AGREEING_SHARE = 0.8
# In standard deviations: how far rounding for display may move a number.
ROUNDING = 0.02
FLOAT32_PRECISION = 1e-7
# Codings of two classes that can only mean one another, each as (negative, positive).
SAME_CODINGS = (
    (("false", "true"), ("0", "1")),
    (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")),
)


def rows_by_features(x: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The one row of `x` that equals each row of `other`, or -1. All are -1 if chance would make as many equal."""
    own, wanted, nowhere = row_hashes(x), row_hashes(other), np.full(len(other), -1)
    equals = np.unique(own, return_counts=True)[1]
    if np.sum(equals == 1) < DISTINCT_SHARE * len(x):
        return nowhere
    found = unique_positions(own, wanted)
    found = np.where((x[found] == other).all(axis=1), found, -1)
    # A stranger equals just one row about as often as a row equals just one other.
    matches, by_chance = np.sum(found >= 0), 2 * np.sum(equals == 2) / len(x)
    is_chance = 0 < matches < len(other) / 2 and bdtrc(matches - 1, len(other), by_chance) > UNLIKELY
    return nowhere if is_chance else found


def _have_features_of(rows: np.ndarray, trusted: Table, features: pd.DataFrame, kinds: dict[str, str]) -> np.ndarray:
    """Whether each item has the features of its row, as far as it gives any."""
    given = parse_features(trusted, {name: kinds[name] for name in features if trusted.has(name)})
    agree = np.ones(len(rows), bool)
    numbers = given.select_dtypes("float")
    if numbers.size:
        theirs, ours = numbers.to_numpy(), features[numbers.columns]
        slack = ROUNDING * np.nan_to_num(ours.std().to_numpy())
        is_close = np.isclose(theirs, ours.to_numpy()[rows], rtol=FLOAT32_PRECISION, atol=slack)
        agree &= (np.isnan(theirs) | is_close).all(axis=1)
    for name, cells in given.drop(columns=numbers.columns).items():
        their_keys = np.asarray(name_keys(cells), dtype=object)
        our_keys = np.asarray(name_keys(features[name].iloc[rows]), dtype=object)
        agree &= (their_keys == "") | (their_keys == our_keys)
    return agree


def rows_by_id(
    train: Table, trusted: Table, id_column: str, features: pd.DataFrame, kinds: dict[str, str]
) -> tuple[np.ndarray, bool]:
    """The training row that each item is, or -1, and whether the two tables' ids mean the same.

    Items numbered 1, 2, 3, ... in a file of their own are not the training rows with those ids, as their features show.

    Args:
        train: the training table.
        trusted: the items. They need no features if their ids name training rows.
        id_column: the column of ids in both.
        features: the training rows' parsed features.
        kinds: how those were read.
    """
    named = Ids.of(train.column(id_column)).rows_named_by(Ids.of(trusted.column(id_column)))
    agree = (named >= 0) & _have_features_of(named, trusted, features, kinds)
    ids_are_shared = bool(agree.sum() >= AGREEING_SHARE * np.sum(named >= 0))
    rows = np.where(agree & ids_are_shared, named, -1)
    lacking = [name for name in features if not trusted.has(name)]
    if lacking and (rows < 0).any():
        raise trusted.column_error(
            id_column,
            f"{listed(trusted.column(id_column)[rows < 0].tolist(), 3)} do not each name one row of {train.source} "
            f"with the same features. Mend the ids, which a spreadsheet may have changed, or add {listed(lacking, 4)}",
        )
    if not ids_are_shared:
        train.notes.append(
            f"The ids of {trusted.source} are its own: their rows in {train.source} have other features."
        )
    return rows, ids_are_shared


def _translation(given: set[str], recorded: set[str]) -> dict[str, str]:
    """From the `given` coding of two classes to the `recorded` one, or empty if it is not certain."""
    for codings in SAME_CODINGS:
        for ours in (coding for coding in codings if set(coding) == recorded):
            table = {word: own for coding in codings for word, own in zip(coding, ours, strict=True)}
            if given <= set(table):
                return table
    return {}


def _is_other_spelling(new: str, old: str) -> bool:
    """One abbreviates the other, or they differ only in punctuation or leading zeros."""
    short, long = sorted((re.sub(r"[\W_]|\b0+(?=\d)", "", name) for name in (new, old)), key=len)
    return bool(short) and long.startswith(short) and not any(map(str.isdigit, long.removeprefix(short)))


def _may_be_recoded(given: set[str], recorded: set[str]) -> bool:
    """Whether the classes that only the items have could stand for the classes that they lack."""
    new, lacking = given - recorded, recorded - given
    if not given & recorded:
        return True
    if all(PLAIN_NUMBER.fullmatch(key) for key in given | recorded):
        theirs, ours = ({float(key) for key in keys} for keys in (given, recorded))
        counted_from_elsewhere = any({number + step for number in theirs} <= ours for step in (-1, 1))
        return counted_from_elsewhere or len(new) == len(lacking)
    return any(_is_other_spelling(one, other) for one in new for other in lacking)


def in_recorded_coding(given: Table, recorded: Table, new_labels: tuple[str, ...], notes: list[str]) -> Table:
    """The trusted items' labels, with `1` for `True` or `Y` for `yes` put in the training table's terms.

    Args:
        given: the trusted items' labels.
        recorded: the training labels.
        new_labels: classes that the user declares to be new.
        notes: gets a sentence if labels are translated.

    Raises:
        InputError: if the items' other classes could be new ones, or the training classes under other names.
    """
    column, recorded_column = named_labels(given), named_labels(recorded)
    if names := class_names(recorded):
        by_number = {str(number): name for number, name in enumerate(names)}
        column = pd.Series([by_number.get(name_key(label), label) for label in column], name=column.name)
        given = replace(given, frame=column.to_frame(), class_names={})
    if invalid_labels(column).any():
        # `Classes.of` names the cell.
        return given
    spellings = {name_key(label): label for label in recorded_column.drop_duplicates().tolist()}
    keys = set(name_keys(column).categories) - ({name_key(label) for label in new_labels} - set(spellings))
    new = keys - set(spellings)
    if not new:
        return given
    ours = listed(spellings.values())
    if translation := _translation(keys, set(spellings)):
        notes.append(f"The labels {listed(sorted(new))} of {given.source} were taken for the classes {ours}.")
        translated = [spellings.get(translation.get(name_key(label), ""), label) for label in column]
        return replace(given, frame=pd.DataFrame({column.name: translated}))
    require(
        not _may_be_recoded(keys, set(spellings)),
        f"{given.source} has the labels {listed(sorted(keys))}, but {recorded.source} has {ours}. If these are the "
        f"same classes, write them the same way. If they are new, set new_labels=[{','.join(sorted(new)[:8])}].",
    )
    return given

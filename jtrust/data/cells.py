"""What a cell means: a name, a number or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from jtrust.data.dates import is_date as is_date

NO_VALUE = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>", "nat", "?", "-", "--", "."})
SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
)
FIRST_CELLS = 100
TRUTH_VALUES = {"true": True, "false": False}
PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)([.,]\d+)?")
POINT_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
COMMA_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
NUMBER_WITH_UNIT = r"^(?P<number>[^a-zA-Z]*\d)\s?(?P<unit>(?:[^\W\d_]|°)[^\s,;]{0,11})$"
IMAGE_PATH = r"(?i).+\.(?:png|jpe?g|bmp|gif|tiff?|webp|avif|p[bgp]m)"
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|index|row|unnamed: \d+)|.*[a-z](Id|ID)")
# A spreadsheet takes a cell that starts like this for a formula.
FORMULA = r"\s*[=@+-][\s\S]+"
# After a sign, it takes a bracket to call a function, and | or ! to reach another program or sheet. So +ve is harmless.
ACTIVE_FORMULA = r"\s*(?:=[\s\S]+|[@+-][\s\S]*[(|!][\s\S]*)"
# A workbook holds these as spaces, or as other line ends.
CONTROL_CHARACTERS = "[\x00-\x20\ufffe\uffff]+"


def name_key(value: object) -> str:
    """`value` as text that is the same in any case, with surrounding space or a final dot, and for `1` and `1.0`."""
    if value is None or value is pd.NA or value != value:
        return ""
    text = unicodedata.normalize("NFKC", str(value)).replace("\u200b", "").replace("\ufeff", "").strip().casefold()
    if PLAIN_NUMBER.fullmatch(text):
        # Only an all-zero fraction goes: versions 1.1 and 1.10 are different names.
        return re.sub(r"[.,]0+$", "", text).removeprefix("+").replace(",", ".")
    return text.removesuffix(".") or text


def name_keys(values: pd.Series) -> pd.Categorical:
    """`name_key` of every cell, with categories in order of first appearance."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    merged, keys = pd.factorize(np.array([name_key(value) for value in distinct], dtype=object))
    return pd.Categorical.from_codes(merged[codes], keys)


def looks_like_id(name: str) -> bool:
    """Whether a column's `name` is like `id`, `customer_id` or `userId`."""
    return bool(ID_NAME.fullmatch(name))


def as_text(values: pd.Series) -> pd.Series:
    """`values` as strings without surrounding space. A null is empty."""
    return values.astype(str).fillna("").str.strip()


def is_blank(values: pd.Series) -> pd.Series:
    """Which of `values` are null, empty or only space."""
    return values.isna() if pd.api.types.is_numeric_dtype(values) else as_text(values) == ""


def no_value_words(missing: Iterable[str]) -> frozenset[str]:
    """The usual words for no value and the user's `missing` ones, in lower case."""
    return NO_VALUE | SPREADSHEET_ERRORS | {word.strip().lower() for word in missing}


def present(values: pd.Series, missing: Iterable[str]) -> pd.Series:
    """Those of `values` that hold a value, as text. `missing` are more words for no value."""
    text = as_text(values)
    return text[~text.str.lower().isin(no_value_words(missing))]


def truth_values(text: pd.Series) -> pd.Series | None:
    """`text` as `True` and `False`, if all its cells that are not null say one of them."""
    words = pd.Series(text.dropna().unique()).astype(str).str.lower()
    return text.str.lower().map(TRUTH_VALUES) if words.isin(TRUTH_VALUES).all() else None


def bare_numbers(text: pd.Series) -> pd.Series:
    """Without currency and percent signs or spaced thousands, and with accountants' brackets as a minus."""
    text = text.str.replace("[$€£¥%]", "", regex=True).str.replace("\u2212", "-").str.strip()
    text = text.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
    text = text.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def is_number(text: pd.Series) -> pd.Series:
    """Which cells of `text` are numbers under either decimal mark."""
    return bare_numbers(text).str.fullmatch(f"(?:{POINT_NUMBER}|{COMMA_NUMBER})")


def decimal_marks(text: pd.Series) -> set[str]:
    """The decimal marks that these cells prove. `1,234` proves neither."""
    bare = bare_numbers(text)
    point, comma = bare.str.fullmatch(POINT_NUMBER), bare.str.fullmatch(COMMA_NUMBER)
    return {mark for mark, proof in [("point", point & ~comma), ("comma", comma & ~point)] if proof.any()}


def shows_decimal_point(text: Iterable[object]) -> bool:
    """Whether `text`, which holds only plain numbers, has a point that cannot mark thousands."""
    return any("." in cell and not re.fullmatch(EITHER_WAY, cell) for cell in map(str, text))


def is_typed_number(values: pd.Series) -> pd.Series:
    """Which of `values` are numbers by their type, and so have no decimal mark to be read."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if values.dtype == object:
        is_numeric = values.map(lambda cell: isinstance(cell, int | float | Decimal | np.integer | np.floating))
        return is_numeric.astype(bool) & values.map(type).ne(bool)
    is_real = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_complex_dtype(values)
    return pd.Series(is_real or values.dtype.kind == "m", values.index)


def plain_numbers(values: pd.Series) -> np.ndarray | None:
    """The quick way, for typed `values` and for text such as `-1.5e3`. Durations are in seconds."""
    if values.dtype.kind == "m":
        return values.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_complex_dtype(values):
        return values.to_numpy(np.float64, na_value=np.nan)
    try:
        text = pa.array(values.astype(str))
        # Arrow reads on after a cell that is no number, and most columns of words show one at once.
        text[:FIRST_CELLS].cast(pa.float64())
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """NaN where a cell is not a number under this decimal mark."""
    bare = bare_numbers(text)
    pattern, thousands = (POINT_NUMBER, ",") if decimal == "point" else (COMMA_NUMBER, ".")
    digits = bare.where(bare.str.fullmatch(pattern)).str.replace(thousands, "").str.replace(",", ".")
    return digits.astype(np.float64) / np.where(text.str.endswith("%"), 100, 1)


def shared_unit(text: pd.Series) -> str | None:
    """The unit that follows every number in `text`, as in `998 CC`, if there is one."""
    parts = text.str.extract(NUMBER_WITH_UNIT)
    units = parts.loc[is_number(parts["number"]), "unit"].unique()
    return units[0] if len(units) == 1 and not is_number(text).any() else None


def without_unit(text: pd.Series, unit: str | None) -> pd.Series:
    """`text` without the `unit` at the end of its cells."""
    return text.str.removesuffix(unit).str.strip() if unit else text


def with_formula_guard(column: pd.Series) -> pd.Series:
    """A leading apostrophe keeps a spreadsheet from running text that could call a function."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype(str)
    is_formula = text.str.fullmatch(ACTIVE_FORMULA)
    return text.mask(is_formula, "'" + text) if is_formula.any() else text


def without_formula_guard(column: pd.Series) -> pd.Series:
    """`column` as text, without the apostrophes that guard formulas in any release's files."""
    text = column.astype(str)
    return text.mask(text.str.fullmatch("'" + FORMULA), text.str[1:])


def as_read_back(column: pd.Series) -> pd.Series:
    """`column` as text that is the same before and after it has been through one of jtrust's files."""
    return as_text(without_formula_guard(column).str.replace(CONTROL_CHARACTERS, " ", regex=True))

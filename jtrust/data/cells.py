"""What a cell means: a name, a number, a date or nothing."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from jtrust.errors import InputError

NO_VALUE = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>", "nat", "?", "-", "--", "."})
PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)([.,]\d+)?")
POINT_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
COMMA_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:[ T].*)?"
YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})(?: .*)?"
MONTH_NAME = (
    r"(?i)(?:\w+,? )?(?:\d{1,2}[-. ]+MONTH|MONTH \d{1,2}(?:st|nd|rd|th)?)[-, ]+(?:\d{4}|\d{2})(?: .*)?"
).replace("MONTH", r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?")
# Spreadsheets run cells that start like this. A signed number, or a lone sign, is harmless.
FORMULA = r"\s*[=@+-][\s\S]+"
SIGNED_NUMBER = r"\s*[+-][\d.,]+(?:[eE][+-]?\d+)?%?\s*"


def name_key(value: object) -> str:
    """Equal for names that differ only in case, surrounding space or a final dot, and for `1`, `1.0` and `"1"`."""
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


def as_text(values: pd.Series) -> pd.Series:
    return values.astype(str).fillna("").str.strip()


def present(values: pd.Series, missing: Iterable[str]) -> pd.Series:
    """The cells that hold a value, as text."""
    text = as_text(values)
    return text[~text.str.lower().isin(NO_VALUE | {word.strip().lower() for word in missing})]


def bare_numbers(text: pd.Series) -> pd.Series:
    """Without currency and percent signs or spaced thousands, and with accountants' brackets as a minus."""
    text = text.str.replace("[$€£¥%]", "", regex=True).str.replace("\u2212", "-").str.strip()
    text = text.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
    text = text.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def is_number(text: pd.Series) -> pd.Series:
    return bare_numbers(text).str.fullmatch(f"(?:{POINT_NUMBER}|{COMMA_NUMBER})")


def decimal_marks(text: pd.Series) -> set[str]:
    """The decimal marks that these cells prove. `1,234` proves neither."""
    bare = bare_numbers(text)
    point, comma = bare.str.fullmatch(POINT_NUMBER), bare.str.fullmatch(COMMA_NUMBER)
    return {mark for mark, proof in [("point", point & ~comma), ("comma", comma & ~point)] if proof.any()}


def plain_numbers(values: pd.Series) -> np.ndarray | None:
    """The quick way, for typed columns and for text such as `-1.5e3`."""
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_complex_dtype(values):
        return values.to_numpy(np.float64, na_value=np.nan)
    try:
        return pa.array(values.astype(str)).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """NaN where a cell is not a number under this decimal mark."""
    bare = bare_numbers(text)
    pattern, thousands = (POINT_NUMBER, ",") if decimal == "point" else (COMMA_NUMBER, ".")
    digits = bare.where(bare.str.fullmatch(pattern)).str.replace(thousands, "").str.replace(",", ".")
    return digits.astype(np.float64) / np.where(text.str.endswith("%"), 100, 1)


def is_date(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(YEAR_FIRST) | text.str.fullmatch(YEAR_LAST) | text.str.fullmatch(MONTH_NAME)


def parse_dates(text: pd.Series, order: str | None) -> pd.Series:
    """NaT where a cell is not a date."""
    year_last = text.str.fullmatch(YEAR_LAST)
    parts = text[year_last].str.extract(r"(\d+)\D(\d+)").astype(int)
    proven = {name for name, part in [("dmy", 0), ("mdy", 1)] if (parts[part] > 12).any()}
    if len(proven) == 2:
        raise InputError("it mixes day-first and month-first dates. Write them one way")
    if not order and not proven and (parts[0] != parts[1]).any():
        example = text[year_last][parts[0] != parts[1]].iloc[0]
        raise InputError(f"{example!r} could be day first or month first. Set read.date_order=dmy or mdy")
    day_first = (proven.pop() if proven else order) == "dmy"
    groups = [(text[year_last], day_first), (text[~year_last & is_date(text)], False)]
    dates = [pd.to_datetime(part, format="mixed", dayfirst=first, errors="coerce", utc=True) for part, first in groups]
    return pd.concat(dates).reindex(text.index)


def days_since_1970(dates: pd.Series) -> np.ndarray:
    elapsed = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")
    return (elapsed / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


def with_formula_guard(column: pd.Series) -> pd.Series:
    """A leading apostrophe keeps text from being run as a formula."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype(str)
    return text.mask(text.str.fullmatch(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER), "'" + text)


def without_formula_guard(column: pd.Series) -> pd.Series:
    text = column.astype(str)
    return text.mask(text.str.fullmatch("'" + FORMULA), text.str[1:])

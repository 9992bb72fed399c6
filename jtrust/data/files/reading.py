"""The `read` options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from jtrust.errors import require, require_choice
from jtrust.options import Checked, Form, option


def _decimal_mark(name: str, value: object) -> None:
    require_choice(name, value, ["point", "comma"])


def _date_order(name: str, value: object) -> None:
    require_choice(name, value, ["dmy", "mdy"])


def _by_column(name: str, value: object) -> None:
    require(isinstance(value, Mapping), f"{name} must give an encoder class for each column's name, not {value!r}.")


@dataclass(frozen=True)
class Reading(Checked):
    """Answers for files that are ambiguous, and how particular columns are to be read."""

    prefix_in_messages: ClassVar[str] = "read."

    encoding: str = option("utf-8-sig", "of text files, such as cp1252 or utf-16", form=Form.TEXT)
    decimal: str | None = option(None, "point or comma, for numbers such as 1,234", _decimal_mark, form=Form.TEXT)
    date_order: str | None = option(None, "dmy or mdy, for dates such as 01/02/2024", _date_order, form=Form.TEXT)
    sheet: str | None = option(None, "the sheet of a workbook that has several", form=Form.TEXT)
    missing: tuple[str, ...] = option((), 'more words that mean "no value"', form=Form.TEXT_LIST)
    categorical: tuple[str, ...] = option(
        (), "columns to read as categories, whatever they look like", form=Form.TEXT_LIST
    )
    text: tuple[str, ...] = option((), "columns to read as free text", form=Form.TEXT_LIST)
    header: int | str | None = option(
        None, "the line that holds the column names, counting from 1, or false if no line does; by default it is found"
    )
    encoders: Mapping[str, type] | None = option(
        None, "your own subclass of jtrust.Encoder for each of these columns", _by_column, form=Form.FUNCTION
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "missing", as_names(self.missing))
        object.__setattr__(self, "categorical", as_names(self.categorical))
        object.__setattr__(self, "text", as_names(self.text))
        object.__setattr__(self, "header", _as_header(self.header))

    @property
    def named_columns(self) -> list[str]:
        """Those whose kind the user has chosen."""
        return [*self.categorical, *self.text, *map(str, self.encoders or {})]

    def stated(self) -> dict[str, Any]:
        """The options that differ from their defaults. `encoders` holds code, and is left out."""
        defaults = vars(Reading())
        return {name: value for name, value in vars(self).items() if value != defaults[name] and name != "encoders"}

    @property
    def header_record(self) -> int | None:
        """The 0-based record of the column names, if `header` gives one."""
        return int(self.header) - 1 if self.header else None


def _as_header(value: object) -> int | None:
    """`None` to find the header, `False` for none, or its line."""
    word = str(value).lower()
    if value is None or word == "auto":
        return None
    if word in ("false", "none"):
        return False
    if word == "true":
        return 1
    require(
        word.isdecimal() and int(word) > 0,
        f"read.header={value} is not known. Give the line that holds the column names, counting from 1, "
        "or false if there is none.",
    )
    return int(word)


def as_names(value: object) -> tuple[str, ...]:
    """`value`, which is one name, a list of names or `None`, as a tuple."""
    if value is None:
        return ()
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(str(name) for name in values)

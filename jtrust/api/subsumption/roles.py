"""What a model remembers of its training table, besides how to encode it."""

from dataclasses import dataclass, field

from jtrust.api.subsumption.seen_rows import SeenRows
from jtrust.parts import saved_part


@saved_part
@dataclass(frozen=True)
class Roles:
    """Kept with the model, so that an audit treats new rows alike.

    Attributes:
        units: the columns that tied rows together.
        independent: whether the user said that all rows are.
        id_column: the option of that name.
        shown: the columns other than features that a report may show.
        not_units: the columns that tie no rows together, since they have another job or the user chose their kind.
        largest_unit: the most rows that one unit had.
        labels_were_text: whether they came from a text file, whose cells have no type.
        groups: for a certificate per group, each group's name by its `name_key`.
        seen: the rows that the model rests on. Formats 1 and 3 do not record them.
    """

    units: list[str] = field(default_factory=list)
    independent: bool = False
    id_column: str | None = None
    shown: list[str] = field(default_factory=list)
    not_units: list[str] = field(default_factory=list)
    largest_unit: int = 1
    labels_were_text: bool = False
    groups: dict[str, str] = field(default_factory=dict)
    seen: list[SeenRows] = field(default_factory=list)

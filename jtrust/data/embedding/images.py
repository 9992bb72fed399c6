"""Columns of image paths, and the files that they name."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jtrust.data.cells import IMAGE_PATH
from jtrust.data.table import Table
from jtrust.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image


def stretched(pixels: np.ndarray) -> np.ndarray:
    """`pixels` in eight bits, from their darkest to their lightest."""
    finite = pixels[np.isfinite(pixels)].astype(np.float64)
    low, span = (finite.min(), np.ptp(finite) or 1) if finite.size else (0, 1)
    return np.rint(255 * np.nan_to_num((pixels - low) / span).clip(0, 1)).astype(np.uint8)


def in_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """`pixels` on the smallest usual scale that holds them, so that a dark image stays darker than a bright one."""
    for white in (1, 255) if pixels.dtype.kind == "f" else (255, 2**16 - 1):
        if pixels.min() >= 0 and pixels.max() <= white:
            return np.minimum(pixels * (256 / white), 255).astype(np.uint8)
    return stretched(pixels)


def file_digest(path: Path) -> str:
    """A hash of the bytes of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class ImageFile:
    """Two are equal, also as text, if their bytes are. So a copy is known as one under any name."""

    digest: str
    path: Path = field(compare=False, repr=False)

    def opened(self, longest_side: int | None = None) -> "Image":
        """The picture, upright and in RGB, with white behind what is transparent.

        With a `longest_side` it is a thumbnail for people, for whom faint greys are stretched to full contrast.
        """
        from PIL import Image, ImageOps

        try:
            with Image.open(self.path) as stored:
                if longest_side:
                    # A JPEG file is then decoded at a fraction of its size.
                    stored.draft(None, (longest_side, longest_side))
                picture = ImageOps.exif_transpose(stored)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{self.path} cannot be read as an image ({error}). Replace it or its row.") from error
        if picture.mode.startswith(("I", "F")):
            # Converting would clip these greys to 0 to 255, and leave a square of one colour.
            picture = Image.fromarray((stretched if longest_side else in_eight_bits)(np.asarray(picture)))
        if longest_side:
            picture.thumbnail((longest_side, longest_side))
        white = Image.new("RGBA", picture.size, "white")
        return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def are_image_paths(text: pd.Series) -> bool:
    """Whether most cells of `text` end as the name of an image file does."""
    return bool(text.str.fullmatch(IMAGE_PATH).mean() > 0.5)


def image_folder(table: Table) -> Path:
    """Relative paths start at the file of `table`, or at the working directory if it has none."""
    return table.origin.path.parent if table.origin else Path.cwd()


def image_files(table: Table, name: str) -> pd.Series:
    """An `ImageFile` for each cell of column `name` of `table`, or a null where it is blank."""
    folder = image_folder(table)
    cells = table.present(name)
    files = {}
    for row, cell in cells.drop_duplicates().items():
        path = folder / Path(cell).expanduser()
        try:
            files[cell] = ImageFile(file_digest(path), path)
        except (OSError, ValueError) as error:
            problem = f"data row {row} names an image that cannot be opened ({error})"
            raise table.column_error(name, f"{problem}. Relative paths start at {folder.absolute()}") from error
    return pd.Series([files[cell] for cell in cells], cells.index, object).reindex(table.frame.index)

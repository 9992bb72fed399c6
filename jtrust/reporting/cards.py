"""One row of a table, laid out for reading."""

import base64
import io
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jtrust.data.embedding.images import stretched

if TYPE_CHECKING:
    from PIL.Image import Image

THUMBNAIL_PIXELS = 256
# Grey, RGB and RGBA.
CHANNELS = (1, 3, 4)


class Card(NamedTuple):
    """Its `cells` are by column name. `against` holds the trusted rows that speak against its label."""

    title: str
    cells: dict[str, str]
    pictures: list["Image"]
    against: tuple["Card", ...] = ()


def picture_of(pixels: np.ndarray) -> list["Image"]:
    """One picture, at full contrast, or none if `pixels` is not shaped as one. Channels may come first or last."""
    from PIL import Image

    if pixels.ndim == 3 and pixels.shape[2] not in CHANNELS:
        pixels = np.moveaxis(pixels, 0, 2)
    pixels = np.atleast_3d(pixels)
    if pixels.ndim > 3 or pixels.shape[2] not in CHANNELS:
        return []
    levels = stretched(pixels)
    return [Image.fromarray(levels[:, :, :3] if levels.shape[2] > 1 else levels[:, :, 0])]


def thumbnail(picture: "Image") -> str:
    """`picture` as a small PNG file, in base 64."""
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    small.save(file, "png")
    return base64.b64encode(file.getvalue()).decode()

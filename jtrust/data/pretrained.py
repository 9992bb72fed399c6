"""`encoder=NAME`: which columns a pretrained model embeds."""

from jtrust.data.embedding.images import are_image_paths
from jtrust.data.embedding.model import EXAMPLES, find_model
from jtrust.data.embedding.vectors import embed
from jtrust.data.encoders.embedded import EmbeddedImage, EmbeddedText
from jtrust.data.encoders.kinds import embedded_kind
from jtrust.data.schema import ABOUT_BINARY, BINARY, CATEGORY, IMAGE_PATHS, NEEDED_IMAGE_PATHS, TEXT
from jtrust.data.table import Table
from jtrust.errors import listed, require


def _image_columns(table: Table, kinds: dict[str, str]) -> list[str]:
    """Paths that repeat were taken for categories, which they stay only if the user said so."""
    chosen = {table.find(name) for name in table.reading.named_columns}
    candidates = [name for name, kind in kinds.items() if kind in (IMAGE_PATHS, NEEDED_IMAGE_PATHS, CATEGORY)]
    return [name for name in candidates if name not in chosen and are_image_paths(table.present(name))]


def with_pretrained(
    table: Table, kinds: dict[str, str], encoder: str | None, progress: bool | None = None
) -> dict[str, str]:
    """The `kinds` of the columns of `table`, with its text or images given to `encoder`.

    Args:
        table: the training table.
        kinds: from `infer_kinds`.
        encoder: a model's name on the hub, or its folder. With `None` nothing changes.
        progress: whether to show a bar; by default only on a terminal or in a notebook.
    """
    if encoder is None:
        return kinds
    texts = [name for name, kind in kinds.items() if kind == TEXT]
    images = _image_columns(table, kinds)
    if not (texts or images) and (binary := [name for name, kind in kinds.items() if kind == BINARY]):
        raise table.column_error(binary[0], f"it holds bytes, which no encoder reads. {ABOUT_BINARY}")
    require(
        texts or images,
        f"encoder={encoder} has nothing to embed: no feature of {table.source} is text or paths of images. "
        "List short texts in read.text=[...]. A column in ignore or id_column is no feature.",
    )
    model = find_model(str(encoder))
    names, others = (images, texts) if model.takes_images else (texts, images)
    takes, given = ("images", "text") if model.takes_images else ("text", "images")
    require(
        names,
        f"encoder={encoder} embeds {takes}, but {table.source} has only {given}, in {listed(others)}. "
        f"Give a model such as {EXAMPLES}.",
    )
    embedded = EmbeddedImage if model.takes_images else EmbeddedText
    for name in names:
        # This fills the cache under one progress bar. Later steps ask for the rows in parts.
        column = embedded.parse(table, name)
        contents = column[embedded.filled(column)].tolist()
        require(contents, f"Column {name!r} of {table.source} is blank. List it in ignore=[...].")
        embed(model, contents, progress)
    return kinds | dict.fromkeys(names, embedded_kind(embedded, model))

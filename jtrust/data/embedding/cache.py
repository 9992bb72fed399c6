"""Embeddings on disk: one SQLite file for each version of a model. A cache that cannot be used is passed over."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np
import platformdirs

from jtrust.data.embedding.model import Pretrained

# How long to wait while another run writes.
PATIENCE_SECONDS = 30
# Changes whenever an image file would give other pixels, so that no embedding of the old ones is used.
IMAGE_DECODING = " 2"


@contextmanager
def _database(model: Pretrained) -> Iterator[sqlite3.Connection]:
    folder = platformdirs.user_cache_path("jtrust") / "embeddings"
    folder.mkdir(parents=True, exist_ok=True)
    decoding = IMAGE_DECODING if model.takes_images else ""
    name = hashlib.sha256(f"{model.name} {model.version}{decoding}".encode()).hexdigest()
    with closing(sqlite3.connect(folder / f"{name}.sqlite", timeout=PATIENCE_SECONDS)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS embeddings (digest TEXT PRIMARY KEY, vector BLOB)")
        yield database


def recall(model: Pretrained, digests: Iterable[str]) -> dict[str, np.ndarray]:
    """The embeddings by `model` that are kept under any of these `digests`."""
    found = {}
    with suppress(OSError, sqlite3.Error), _database(model) as database:
        for digest in digests:
            for (vector,) in database.execute("SELECT vector FROM embeddings WHERE digest = ?", [digest]):
                found[digest] = np.frombuffer(vector, np.float32)
    return found


def keep(model: Pretrained, vectors: dict[str, np.ndarray]) -> None:
    """Store these `vectors` of `model`, which are in float32, each under the digest of what it embeds."""
    rows = [(digest, vector.tobytes()) for digest, vector in vectors.items()]
    with suppress(OSError, sqlite3.Error), _database(model) as database:
        database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

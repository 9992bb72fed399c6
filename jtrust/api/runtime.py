"""Devices and precision for the length of one call, and spreading arrays over several devices."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from jtrust.errors import InputError, require, require_choice

HOST_MEMORY_FOR_A_CHUNK = 2 * 2**30


class Runtime(NamedTuple):
    devices: list
    dtype: Any

    def describe(self) -> dict[str, Any]:
        first = self.devices[0]
        precision = np.dtype(self.dtype).name
        return {
            "platform": first.platform,
            "kind": first.device_kind,
            "count": len(self.devices),
            "precision": precision,
        }

    def memory(self) -> int:
        """Bytes that one chunk of work may take, over all devices."""
        if self.devices[0].platform == "cpu":
            return HOST_MEMORY_FOR_A_CHUNK
        return len(self.devices) * jax.local_devices()[0].memory_stats()["bytes_limit"] // 4

    def grid_shape(self, rows: int) -> tuple[int, int]:
        along_rows = math.gcd(len(self.devices), rows)
        return along_rows, len(self.devices) // along_rows

    def spread(self, tree: Any, shape: tuple[int, int], *axes: str | None) -> Any:
        """Split the leading axes of every leaf over a grid of devices with axes `row` and `column`."""
        if len(self.devices) == 1:
            return jax.device_put(tree)
        sharding = NamedSharding(Mesh(np.reshape(self.devices, shape), ("row", "column")), PartitionSpec(*axes))
        return jax.tree.map(
            lambda leaf: jax.make_array_from_callback(np.shape(leaf), sharding, np.asarray(leaf).__getitem__), tree
        )

    def spread_rows(self, matrix: Any) -> jax.Array:
        """Rows over all devices, padded with zero rows to split evenly."""
        count = len(self.devices)
        padded = np.pad(matrix, ((0, -len(matrix) % count), (0, 0))) if len(matrix) % count else matrix
        return self.spread(padded, (count, 1), "row")


def to_host(tree: Any) -> Any:
    """As NumPy arrays, gathering what other processes hold."""

    def fetch(leaf: Any) -> np.ndarray:
        remote = isinstance(leaf, jax.Array) and not (leaf.is_fully_addressable or leaf.is_fully_replicated)
        return np.asarray(multihost_utils.process_allgather(leaf, tiled=True) if remote else leaf)

    return jax.tree.map(fetch, tree)


@contextmanager
def running_on(device: str, precision: str, wants_float64: bool) -> Iterator[Runtime]:
    """JAX's own settings are back as they were on leaving."""
    require_choice("device", device, ["auto", "cpu", "gpu", "tpu"])
    require_choice("precision", precision, ["auto", "float32", "float64"])
    backend = None if device == "auto" else device
    try:
        devices = jax.devices(backend)
    except RuntimeError as error:
        raise InputError(
            f"device={device}: JAX finds no such device. Install its plugin, or use device=cpu."
        ) from error
    on_tpu = devices[0].platform == "tpu"
    require(not (on_tpu and precision == "float64"), "TPUs have no float64. Use precision=auto.")
    double = precision == "float64" or (precision == "auto" and wants_float64 and not on_tpu)
    with (
        jax.enable_x64(double),
        jax.default_device(jax.local_devices(backend=backend)[0]),
        jax.default_matmul_precision("highest"),
        # Our BLAS calls are small. Their idle threads would spin on the cores that XLA needs.
        threadpool_limits(1, "blas"),
    ):
        yield Runtime(devices, np.float64 if double else np.float32)


def progress_bar(description: str, total: int | None, unit: str, shown: bool | None) -> tqdm:
    """`shown=None` shows it only on a terminal or in a notebook."""
    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=None if shown is None else not shown)

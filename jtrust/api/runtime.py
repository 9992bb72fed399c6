"""Devices and precision for the length of one call, and spreading arrays over several devices."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from jtrust.arrays import Array
from jtrust.errors import InputError, require, require_choice

Tree = TypeVar("Tree")
HOST_MEMORY_FOR_A_CHUNK = 2 * 2**30
# The rest is for the data, XLA's own buffers, and other jobs on the same device.
SHARE_OF_A_DEVICE_FOR_A_CHUNK = 0.25
# A job compiles up to about twenty, so a notebook that repeats a few jobs compiles nothing again.
MOST_PROGRAMS = 100
MAPPINGS, MAPPINGS_LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")


class Runtime(NamedTuple):
    """The devices of a call, and the type of its floats.

    `products_in_training` is JAX's precision for training a network that nothing is differentiated through. Its
    `default` is TF32 on a GPU and bfloat16 on a TPU. All other products, those of predictions too, are `highest`.
    """

    devices: list[jax.Device]
    dtype: type[np.floating]
    products_in_training: str = "highest"

    def describe(self) -> dict[str, str | int]:
        """For a run's summary."""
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
        # Some allocators keep no statistics.
        of_one_device = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
        if of_one_device is None:
            return HOST_MEMORY_FOR_A_CHUNK
        return int(len(self.devices) * of_one_device * SHARE_OF_A_DEVICE_FOR_A_CHUNK)

    def grid_shape(self, rows: int) -> tuple[int, int]:
        """A grid of all the devices, over whose first axis this many `rows` split evenly."""
        along_rows = math.gcd(len(self.devices), rows)
        return along_rows, len(self.devices) // along_rows

    def spread(self, tree: Tree, shape: tuple[int, int], *axes: str | None) -> Tree:
        """Split the leading axes of every leaf over a grid of devices with axes `row` and `column`."""
        if len(self.devices) == 1:
            return jax.device_put(tree)
        mesh = Mesh(np.reshape(self.devices, shape), ("row", "column"))
        sharding = NamedSharding(mesh, PartitionSpec(*axes))

        def split(leaf: Array) -> jax.Array:
            whole = np.asarray(leaf)
            return jax.make_array_from_callback(whole.shape, sharding, lambda part: whole[part])

        return jax.tree.map(split, tree)

    def spread_rows(self, matrix: Array) -> Array:
        """Rows over all devices, padded with zero rows to split evenly."""
        count = len(self.devices)
        lacking = -len(matrix) % count
        padded = np.pad(matrix, ((0, lacking), (0, 0))) if lacking else matrix
        return self.spread(padded, (count, 1), "row")


def to_host(tree: Tree) -> Tree:
    """As NumPy arrays, gathering what other processes hold."""

    def fetch(leaf: Array) -> np.ndarray:
        remote = isinstance(leaf, jax.Array) and not (leaf.is_fully_addressable or leaf.is_fully_replicated)
        return np.asarray(multihost_utils.process_allgather(leaf, tiled=True) if remote else leaf)

    return jax.tree.map(fetch, tree)


def from_first_process(tree: Tree) -> Tree:
    """The first process's `tree`, which has the same shapes in all of them."""
    return multihost_utils.broadcast_one_to_all(tree) if jax.process_count() > 1 else tree


def _is_short_of_mappings() -> bool:
    """Whether this process has used half of the memory mappings that Linux allows. XLA aborts when none is left."""
    if not (MAPPINGS.exists() and MAPPINGS_LIMIT.exists()):
        return False
    return MAPPINGS.read_bytes().count(b"\n") > int(MAPPINGS_LIMIT.read_text()) / 2


def _bound_compiled_programs(device: jax.Device) -> None:
    """Empty JAX's caches if they have grown large. Each new table size adds programs, which JAX would keep."""
    if len(device.client.live_executables()) > MOST_PROGRAMS or _is_short_of_mappings():
        jax.clear_caches()
        gc.collect()


@contextmanager
def running_on(device: str, precision: str, wants_float64: bool) -> Iterator[Runtime]:
    """Compute as the options `device` and `precision` say. JAX's own settings are back as they were on leaving.

    `wants_float64` decides `precision=auto`, on devices that have it.
    """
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
    _bound_compiled_programs(devices[0])
    with (
        jax.enable_x64(double),
        jax.default_device(jax.local_devices(backend=backend)[0]),
        jax.default_matmul_precision("highest"),
        # Our BLAS calls are small. Their idle threads would spin on the cores that XLA needs.
        threadpool_limits(1, "blas"),
    ):
        yield Runtime(devices, np.float64 if double else np.float32, "default" if precision == "auto" else "highest")


def progress_bar(description: str, total: int | None, unit: str, shown: bool | None) -> tqdm:
    """`shown=None` shows it only on a terminal or in a notebook."""
    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=None if shown is None else not shown)

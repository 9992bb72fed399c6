"""Sizes beyond which input is refused, before anything of that size is allocated."""

from jtrust.errors import require

LIMITS = {
    "bytes in one file": 8_000_000_000,
    "rows": 10_000_000,
    "columns": 10_000,
    "encoded cells (rows times encoded columns)": 1_000_000_000,
    "classes": 200,
    "groups": 200,
    "trusted items": 100_000,
    "landmarks": 10_000,
    "models in one sweep (strengths times seeds)": 10_000,
    "weights in one network": 100_000_000,
}


def within_limit(what: str, count: int, advice: str = "") -> None:
    require(count <= LIMITS[what], f"Too many {what}: {count:,}, and the limit is {LIMITS[what]:,}. {advice}".strip())

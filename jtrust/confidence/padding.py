"""Rounding sizes up, so that other tables and later rounds of a review reuse the compiled programs."""

# Beyond this, a fit takes longer than its compiling, and padding would cost more than it saves.
LARGEST_PADDED = 8192


def rounded_up(size: int, smallest: int) -> int:
    """To a power of two, and at least `smallest`."""
    return size if size > LARGEST_PADDED else max(2 ** (int(size) - 1).bit_length(), smallest)

"""How long series are cut into a bounded number of blocks, for locks and compact reports."""

MAX_BLOCKS = 64


def block_size(length: int, smallest: int, most: int = MAX_BLOCKS) -> int:
    """Sizes double, so a series that grows a little keeps the digests of its earlier blocks."""
    size = smallest
    while size * most < length:
        size *= 2
    return size

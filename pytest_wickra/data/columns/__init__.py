"""Which column holds what, and the numbers in it."""

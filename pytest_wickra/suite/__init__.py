"""Suites, cases and pins, as people write them."""

"""Builds the drivers in docs/examples/languages, and compares each with Python."""

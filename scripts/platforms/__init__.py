"""Runs this checkout on other platforms, from x86-64 Linux. See docs/benchmarks.md.

windows   the tests and the corpus, under Wine
arm       the corpus and the simulator's digests, under qemu
foreign   what both need: another platform's Python and wheels, fetched once
"""

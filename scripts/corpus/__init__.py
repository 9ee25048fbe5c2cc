"""Writes the corpus: its datasets, and its suites up to their expectations. See docs/suites.md.

series, figures, markets      datasets, from arithmetic, from drawings and from the simulator
strategies, mechanics, ...    one module per topic, each with `drafts()`
write                         drafts and frozen expectations to a suite's text
"""

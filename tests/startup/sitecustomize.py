"""Python runs this as it starts any process of the tests: conftest.py puts it on the path."""

import atexit
import gc

# These processes are short, and most of what they allocate is modules, which are never garbage.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

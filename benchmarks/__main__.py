"""`python -m benchmarks [NAME...]` prints every benchmark, or the named ones."""

import os
import platform
import sys
from importlib import import_module

NAMES = ("runner", "pytest_overhead", "scale", "growth", "candles", "tables", "market", "feeds")
NAMES += ("checks", "peeks", "why", "frames", "adapters", "fills")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(NAMES)}")
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores,", sys.version.split()[0])
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    import_module(f"benchmarks.{name}").main()

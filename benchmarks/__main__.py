"""`python -m benchmarks [SUITE...]` prints the rows of the tables in `docs/benchmarks.md`."""

import sys
from importlib import import_module

for suite in sys.argv[1:] or [
    "million",
    "commands",
    "study",
    "collector",
    "scale",
    "pages",
    "engine",
    "models",
    "language",
]:
    module = import_module(f"benchmarks.{suite}")
    print(f"\n{module.__doc__}", flush=True)
    module.main()

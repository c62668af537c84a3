"""Today's time over the last release's: usual, from Python, large, and from Python."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import row
from tests.frozen import releases

ROUNDS = {1: 2, 10: 1}
"""For each scale of the suite `commands`. The two take turns, and each one's best time counts."""
COMMANDS = "import json, benchmarks.commands as c; print(json.dumps(c.measure({})))"
# The suite prints its rows, so they are caught on their way out. The seconds come first in each.
MILLION = (
    "import json, benchmarks.million as m; times = {};"
    " m.row = lambda name, seconds, *_: times.setdefault(name, []).append(seconds);"
    " m.main(); print(json.dumps(times))"
)


def main() -> None:
    for package in ("store", "workers", "cli"):  # As pip does for the release.
        compileall.compile_dir(releases.ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        environment = releases.install([*releases.COMMITS.values()][-1], Path(folder))
        sides = [(releases.ROOT, dict(os.environ)), (Path(folder, "source"), environment)]
        usual, large = (_ratios(sides, COMMANDS.format(n), ROUNDS[n]) for n in ROUNDS)
        for name in usual:
            row(f"`{name}`", *usual[name], *large[name])
        row("Geometric mean", *np.exp(np.nanmean(np.log([usual[n] + large[n] for n in usual]), 0)))
        print("\nAnd the suite `million`, in the same way.")
        for name, ratios in _ratios(sides, MILLION, 1).items():
            row(name, *ratios)


def _ratios(sides: list[tuple[Path, dict[str, str]]], code: str, rounds: int) -> dict[str, list]:
    """Each side runs its own copy of the suite, on its own code."""
    runs: tuple[list[dict], list[dict]] = ([], [])
    for _ in range(rounds):
        for (source, environment), times in zip(sides, runs, strict=True):
            printed = subprocess.check_output(
                [sys.executable, "-c", code], cwd=source, env=environment
            )
            times.append(json.loads(printed.splitlines()[-1]))
    ours, theirs = (
        {name: np.min([run[name] for run in times], axis=0) for name in times[0]} for times in runs
    )
    return {name: (ours[name] / theirs[name]).tolist() for name in ours if name in theirs}

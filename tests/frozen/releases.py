"""The releases, installed from this repository's history so that they can run beside today's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMITS = {"0001": "5de9ced"}
"""For each released format, a commit that has it."""


def in_history(commit):
    """False in a shallow clone, or outside git."""
    command = ["git", "-C", ROOT, "cat-file", "-e", f"{commit}^{{commit}}"]
    return subprocess.run(command, capture_output=True).returncode == 0


def install(commit, folder):
    """Unpack a commit to `folder/source`. Returns the environment in which Python runs it."""
    source, site, archive = folder / "source", folder / "site", folder / "source.zip"
    subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, commit], check=True)
    shutil.unpack_archive(archive, source)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    return os.environ | {"PYTHONPATH": str(site)}

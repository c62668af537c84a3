"""Commands in processes of their own, forked from one that has the large libraries loaded.

Importing those is most of a short command's time. InductDB itself is imported afresh in each.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARIES = """pandas pyarrow.csv sqlalchemy.dialects.postgresql psycopg pydantic_settings typer
scipy.stats matplotlib.figure jinja2 inflect celery torch transformers.modeling_utils"""
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(LIBRARIES.split())


def run_command(words, folder, input):
    """As `subprocess.run` of `inductdb`, with its output captured."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_text(input)
        process = FORKS.Process(target=_main, args=(words, folder, dict(os.environ), streams))
        process.start()
        process.join()
        out, err = (stream.read_text() for stream in streams[1:])
    return subprocess.CompletedProcess(words, process.exitcode, out, err)


def _main(words, folder, environment, streams):
    for number, (stream, mode) in enumerate(zip(streams, "rww", strict=True)):
        with stream.open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin, sys.argv = streams[0].open(), ["inductdb", *words]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    sys.dont_write_bytecode = "PYTHONDONTWRITEBYTECODE" in environment

    from inductdb.cli.main import main

    main()

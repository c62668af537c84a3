"""Commands in processes of their own, forked from one that has the large libraries loaded.

Importing those is most of a short command's time. InductDB itself is imported afresh in each.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partialmethod
from pathlib import Path

LIBRARIES = """pandas pyarrow.csv sqlalchemy.dialects.postgresql psycopg pydantic_settings typer
scipy.stats matplotlib.figure jinja2 inflect celery celery.worker kombu.transport.pgmq uvicorn
alembic.command torch transformers.modeling_utils transformers.models.auto.modeling_auto
transformers.models.auto.tokenization_auto"""
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(LIBRARIES.split())


class Command:
    """As `subprocess.Popen` of `inductdb`. `streams` are the paths of stdin, stdout and stderr."""

    def __init__(self, words, folder, streams, environment):
        self.process = FORKS.Process(target=_main, args=(words, folder, environment, streams))
        self.process.start()
        self.pid = self.process.pid

    def poll(self):
        return self.process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self.process.join(timeout)
        assert self.returncode is not None, f"It still runs after {timeout} s."
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    kill = partialmethod(send_signal, signal.SIGKILL)
    terminate = partialmethod(send_signal, signal.SIGTERM)


def run_command(words, folder, input):
    """As `subprocess.run` of `inductdb`, with its output captured."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_text(input)
        status = Command(words, folder, streams, dict(os.environ)).wait()
        out, err = (stream.read_text() for stream in streams[1:])
    return subprocess.CompletedProcess(words, status, out, err)


def _main(words, folder, environment, streams):
    gc.freeze()  # A search for cycles would copy all of the libraries' memory.
    for number, (stream, mode) in enumerate(zip(streams, "raa", strict=True)):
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

"""The `inductdb` command, and the one place where errors become messages."""

import atexit
import gc
import logging
import signal
import sys
from typing import Annotated

from typer import Exit, Option

from inductdb.cli import (
    analyse,
    browse,
    db,
    exports,
    fit,
    imports,
    jobs,
    leaderboard,
    plan,
    remove,
    score,
    serve,
    stimuli,
    study,
    train,
)
from inductdb.cli.options import group
from inductdb.cli.overview import ByJob
from inductdb.cli.printing import Notes, note, say

app = group(
    "A lab's store of stimuli, human data and model predictions for category-based induction.\n\n"
    "Start with: inductdb demo",
    cls=ByJob,
    pretty_exceptions_enable=False,
    add_completion=False,
)
for module in (
    serve,
    imports,
    stimuli,
    plan,
    study,
    train,
    fit,
    score,
    jobs,
    analyse,
    leaderboard,
    exports,
    browse,
    remove,
    db,
):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"inductdb {version('inductdb')}")
        raise Exit


@app.callback()
def _start(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    logging.basicConfig(format="%(message)s", handlers=[Notes()])
    logging.getLogger("inductdb").setLevel(logging.INFO)
    logging.getLogger("psycopg").setLevel(logging.ERROR)


def main() -> None:
    # Imports and fetched rows make many objects and few cycles. Looking for those, on the way in
    # and again on the way out, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # Not Windows' own.
    # A scheduler's SIGTERM should hand a batch back, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app(prog_name="inductdb")
    except Exception as error:
        from inductdb.store.db.failures import message_for  # psycopg is slow to import.

        if (message := message_for(error)) is None:
            raise
        note(f"Error: {message}")
        sys.exit(1)

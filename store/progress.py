"""Notes and progress bars. Both go to stderr, so that stdout holds results alone."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("inductdb")
Watcher = Callable[[str, float | None], None]
WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
"""In place of a bar, it is told each step's label and the share that is done, if that is known."""


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it."""
    if watcher := WATCHER.get():
        yield _watched(watcher, label, total)
        return
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda amount: None
        return

    from rich import get_console, reconfigure
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    if not get_console().stderr:
        reconfigure(stderr=True)  # One shared console lets bars nest.
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda amount: bar.advance(task, amount)


def _watched(watcher: Watcher, label: str, total: float | None) -> Callable[[float], None]:
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        watcher(label, done / total if total else None)

    advance(0)
    return advance

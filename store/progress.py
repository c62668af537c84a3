"""Notes and progress bars. Both go to stderr, so that stdout holds results alone."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("inductdb")


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it."""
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

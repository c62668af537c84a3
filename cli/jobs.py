"""`inductdb worker` and `inductdb jobs ...`"""

import gc
import sys
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from inductdb import store, workers
from inductdb.cli.options import Device, Format, Shown, group
from inductdb.cli.printing import note, say, show

app = group()
commands = Typer(rich_markup_mode=None)
app.add_typer(commands, name="jobs")
Job = Annotated[int, Argument(min=1, help="A job's number.")]


@app.command()
def worker(device: Device = None) -> None:
    """Work on queued jobs until stopped. Run one for each GPU."""
    gc.set_threshold(100_000)  # It runs for weeks, so it must collect its garbage.
    raise Exit(workers.Worker(store.connect(wait=True), device).serve())


@commands.callback(invoke_without_command=True)
def jobs(
    context: Context,
    watch: Annotated[bool, Option("--watch", help="Follow them until none is left.")] = False,
    format: Shown = Format.table,
) -> None:
    """Show the progress of jobs, or retry or cancel one."""
    if context.invoked_subcommand:
        return
    db = store.connect()
    if watch:
        for table in store.watch_jobs(db):
            if format == Format.table and sys.stdout.isatty():
                print("\x1b[H\x1b[2J", end="")  # Clear the screen.
                show(table, format)
    show(store.list_jobs(db), format)
    alive = store.list_workers(db)
    note(f"Workers alive: {len(alive)}")
    for one in alive.itertuples():
        rate = f": {one.per_second:,g} {one.work} a second" if one.per_second > 0 else ""
        note(f"  {one.worker} on {one.device}{rate}")


@commands.command()
def retry(job: Job, device: Device = None) -> None:
    """Try again what failed or was cancelled."""
    batches = workers.retry(store.connect(), job, device=device)
    say(
        f"Job {job}: tried {batches:,} of its batches again."
        if batches
        else f"Job {job} has nothing to retry."
    )


@commands.command()
def cancel(job: Job) -> None:
    """Stop a job. What it has stored stays."""
    say(f"Cancelled job {job}, with {store.cancel(store.connect(), job):,} batches to go.")

"""`inductdb score` and `inductdb judge`."""

from typing import Annotated

from typer import Argument, Exit, Option

from inductdb import store, workers
from inductdb.cli.options import Device, Format, MoreSpecs, Queue, Sets, Shown, Specs, group
from inductdb.cli.printing import show

app = group()


@app.command()
def score(
    sets: Sets,
    models: Specs,
    queue: Queue = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only count what is missing, and an endpoint's tokens.")
    ] = False,
    device: Device = None,
    format: Shown = Format.table,
) -> None:
    """Compute and store the predictions that are missing."""
    db = store.connect()
    show(workers.score(db, sets, models, queue=queue, device=device, dry_run=dry_run), format)


@app.command()
def judge(
    argument: Annotated[str, Argument(help='As in "robin, crow -> raven".')],
    property: Annotated[str, Option(help='As in "has hollow bones".')] = "",
    models: MoreSpecs = None,
    explain: Annotated[
        bool, Option("--explain", help="List the features behind the score.")
    ] = False,
    similarity: Annotated[
        bool, Option("--similarity", help="Judge likeness, not induction.")
    ] = False,
    device: Device = None,
    format: Shown = Format.table,
) -> None:
    """Score one argument."""
    results = workers.judge(
        store.connect(),
        argument,
        models or (),
        property=property,
        similarity=similarity,
        explain=explain,
        device=device,
    )
    show(results, format)
    if results["score"].isna().all():
        raise Exit(1)

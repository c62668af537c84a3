"""`inductdb fit`."""

from typing import Annotated

from typer import Option

from inductdb import store, workers
from inductdb.cli.options import AlsoOut, By, Format, Sets, Shown, Specs, group
from inductdb.cli.printing import show

app = group()


@app.command()
def fit(
    sets: Sets,
    models: Specs,
    name: Annotated[str | None, Option(help="A name to store it under.")] = None,
    by: By = None,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Fit a model, or a blend of models, to human data.

    Each number that a spec leaves out is fitted. The figures are cross-validated: a data set is
    predicted by a fit to the others, or a single one a fifth at a time. --by COLUMN splits a set
    into data sets, --by FACTOR fits each level, and --by participant each model to each person.
    """
    show(workers.fit(store.connect(), sets, models, name, by=by or ()), format, out)

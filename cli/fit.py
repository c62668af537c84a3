"""`inductdb fit`."""

from inductdb import store, workers
from inductdb.cli.options import By, Format, Name, Sets, Shown, Specs, group
from inductdb.cli.printing import show

app = group()


@app.command()
def fit(sets: Sets, models: Specs, name: Name, by: By = None, format: Shown = Format.table) -> None:
    """Fit a model, or a blend of models, to human data.

    Each number that a spec leaves out is fitted. The figures are cross-validated: a data set is
    predicted by a fit to the others, and --by splits a set into data sets.
    """
    show(workers.fit(store.connect(), sets, models, name, by=by or ()), format)

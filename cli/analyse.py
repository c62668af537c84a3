"""`inductdb evaluate`, `effects`, `report`, `reproduce` and `demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from inductdb import store, workers
from inductdb.cli.options import (
    AlsoOut,
    By,
    Figures,
    Folder,
    Format,
    Models,
    MoreSpecs,
    Out,
    Sets,
    Shown,
    Tables,
    group,
)
from inductdb.cli.printing import note, say, show

app = group()
# A terminal has no room for these. The other formats keep them.
DETAILS = ["p", "rho_low", "rho_high", "p_items", "p_participants", "participants", "above_chance"]
EFFECT_DETAILS = "high low p_holm pairs p_paired covariate_p df F df_levels finding".split()


@app.command()
def evaluate(
    sets: Sets,
    by: By = None,
    models: Models = None,
    own_rows: Annotated[
        bool, Option("--own-rows", help="Use each model's own rows, not those that all scored.")
    ] = False,
    people: Annotated[bool, Option("--people", help="Describe the human data alone.")] = False,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Compare models with human ratings or choices.

    csv, json and --out have more columns than the table.
    """
    db = store.connect()
    if people:
        show(store.agreement(db, sets, by=by or ()), format, out)
    else:
        table = store.evaluate(db, sets, by=by or (), models=models or (), own_rows=own_rows)
        show(table, format, out, details=DETAILS)


@app.command()
def effects(
    sets: Sets,
    by: Annotated[
        list[str] | None, Option(help="A factor or covariate whose levels to compare.")
    ] = None,
    models: Models = None,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Test whether people and models put high groups above low ones.

    csv, json and --out have more columns than the table.
    """
    table = store.effects(store.connect(), sets, by=by or (), models=models or ())
    show(table, format, out, details=EFFECT_DETAILS)
    if format == Format.table and len(findings := table["finding"].dropna()):
        say("\n" + "\n".join(findings))


@app.command()
def report(
    sets: Sets,
    out: Out,
    by: By = None,
    models: Models = None,
    title: Annotated[str, Option(help="The page's heading.")] = "InductDB report",
    figures: Figures = None,
    tables: Tables = None,
) -> None:
    """Write one HTML file to send to a colleague."""
    page = workers.report(
        store.connect(),
        sets,
        out,
        by=by or (),
        models=models or (),
        title=title,
        figures=figures,
        tables=tables,
    )
    say(f"Wrote {page}")


@app.command()
def reproduce(
    out: Folder = Path("inductdb-reproduction"),
    models: MoreSpecs = None,
    also: Annotated[
        list[str] | None, Option("--with", help="verifier or nli, which take hours on a CPU.")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Train no completion or ISC-CI network.")
    ] = False,
    figures: Figures = None,
    tables: Tables = None,
    format: Shown = Format.table,
) -> None:
    """Reproduce both papers, from the public data to a report, with our models beside theirs."""
    missing = workers.reproduce(
        store.connect(),
        out,
        models=models or (),
        also=also or (),
        quick=quick,
        figures=figures,
        tables=tables,
    )
    if len(missing):
        note("These rows need a model that is not here yet:")
    show(missing, format)


@app.command()
def demo(out: Folder = Path("inductdb-demo")) -> None:
    """Try it all on a small built-in world, in a store of its own."""
    scores, verdicts = workers.demo(out)
    say("\nHow strong is each argument?\n")
    show(scores, Format.table)
    say("\nWhich model shows which effect?\n")
    show(verdicts, Format.table)
    say(f"\nThe starter set is model-labelled, not human data. The report is {out / 'report.html'}")
    say("\nNext, in your own store:")
    for kind in ("norms", "categories", "arguments"):
        say(f"  inductdb import {kind} {shlex.quote(str(out / f'{kind}.csv'))} --name starter")
    say("  inductdb score starter --model overlap --model scm")
    say('  inductdb judge "robin, crow -> raven" --explain')
    say('  inductdb sql "SELECT premises, conclusion, model, score FROM scores"')

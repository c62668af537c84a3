"""`inductdb export ...`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from inductdb import store
from inductdb.cli.options import Folder, Models, Out, Sets, SpaceName, group
from inductdb.cli.printing import say

app = group()
commands = group("Write tables (.csv, .parquet, .xlsx), bundles and experiments.")
app.add_typer(commands, name="export")
Named = Annotated[str, Argument(help="NAME or NAME@VERSION.")]


def _export(what: str, name: str | None, out: Path, models: Models = None) -> None:
    rows = store.export(store.connect(), what, name, out, models=models or ())
    say(f"Wrote {rows:,} rows to {out}")


@commands.command()
def predictions(
    out: Out,
    name: Annotated[str | None, Argument(help="A set. By default, all of them.")] = None,
    models: Models = None,
) -> None:
    """A row for each stimulus and model."""
    _export("predictions", name, out, models)


@commands.command()
def arguments(name: Named, out: Out) -> None:
    """A set, in the layout that `import arguments` reads."""
    _export("arguments", name, out)


@commands.command()
def responses(name: Named, out: Out) -> None:
    """A set's responses as stored, under pseudonyms. To analyse them, see `long`."""
    _export("responses", name, out)


@commands.command()
def long(sets: Sets, out: Out, models: Models = None) -> None:
    """A row for each answer, with factors and model scores, for lme4 or brms."""
    rows = store.write_table(store.long_table(store.connect(), sets, models=models or ()), out)
    say(f"Wrote {rows:,} rows to {out}")


@commands.command()
def bundle(
    sets: Sets,
    out: Folder,
    models: Models = None,
    title: Annotated[str | None, Option(help="The data set's name. By default, its sets'.")] = None,
) -> None:
    """Stimuli, responses, predictions and a codebook, as a Psych-DS folder."""
    files = store.export_bundle(store.connect(), sets, out, models=models or (), title=title)
    say(f"Wrote {len(files):,} data files and their codebook to {out}")


@commands.command()
def vectors(name: Named, out: Out) -> None:
    """A space: a row an item, and a column a feature."""
    _export("vectors", name, out)


@commands.command()
def experiment(
    name: Named,
    out: Annotated[Path, Option(help="A .html file for a page, or a .txt file for Qualtrics.")],
    trials: Annotated[int | None, Option(min=1, help="The most that one participant sees.")] = None,
    checks: Annotated[
        int | None, Option(min=0, max=100, help="Attention checks. By default 2.")
    ] = None,
    instructions: Annotated[str | None, Option(help="Your own text for the first screen.")] = None,
    save_to: Annotated[
        str | None, Option(help="A URL to post the data to. Without one, it is saved as a file.")
    ] = None,
    completion_code: Annotated[str | None, Option(help="A code to show at the end.")] = None,
    space: SpaceName = None,
    graded: Annotated[
        tuple[int, int] | None,
        Option(metavar="LOW HIGH", help="Compare two options on this scale, and force no choice."),
    ] = None,
) -> None:
    """A set as an experiment. `import responses` reads what it saves.

    --trials, --checks, --save-to and --completion-code are for the page alone.
    """
    count = store.export_experiment(
        store.connect(),
        name,
        out,
        trials=trials,
        checks=checks,
        instructions=instructions,
        save_to=save_to,
        completion_code=completion_code,
        space=space,
        graded=graded,
    )
    say(f"Wrote {count:,} stimuli to {out}")

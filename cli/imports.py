"""`inductdb import ...` and `inductdb join`"""

import ast
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from inductdb import store, workers
from inductdb.cli.options import Device, DryRun, File, IntoSet, Name, Sheet, group
from inductdb.cli.printing import say

app = group()
commands = group("Bring files and public data sets into the store.")
app.add_typer(commands, name="import")
Graded = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="The ends of a scale from option 1 to option 2."),
]


@app.command()
def join(
    spaces: Annotated[list[str], Argument(metavar="SPACE...", help="Two or more spaces.")],
    name: Name,
    device: Device = None,
) -> None:
    """Put spaces side by side, as one in which each counts the same."""
    say(workers.join(store.connect(), spaces, name, device=device))


@commands.command()
def norms(
    file: File,
    name: Name,
    scale: Annotated[
        float | None, Option(help='The value that means "surely true". By default the largest.')
    ] = None,
    threshold: Annotated[
        float | None, Option(help="A feature is present from here up. By default half the scale.")
    ] = None,
    item: Annotated[str | None, Option(help="The column of items.")] = None,
    feature: Annotated[str | None, Option(help="The column of features, in a long table.")] = None,
    value: Annotated[str | None, Option(help="The column of values, in a long table.")] = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Feature norms, as a space.

    Either the item and then a column for each feature, or the columns item, feature and value.
    """
    db = store.connect()
    say(
        store.import_norms(
            db,
            file,
            name,
            scale=scale,
            threshold=threshold,
            item=item,
            feature=feature,
            value=value,
            sheet=sheet,
            dry_run=dry_run,
        )
    )


@commands.command()
def similarities(
    file: File,
    name: Name,
    scale: Annotated[
        float | None,
        Option(help="An item's similarity to itself. By default 1, or the largest value."),
    ] = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Pair ratings, as a space for SCM.

    Either the columns item 1, item 2 and value, or a square matrix.
    """
    db = store.connect()
    say(store.import_similarities(db, file, name, scale=scale, sheet=sheet, dry_run=dry_run))


@commands.command()
def vectors(
    source: Annotated[
        str,
        Argument(help="A table, a GloVe or word2vec text file, or an encoder's id or folder."),
    ],
    name: Name,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Vectors that were made elsewhere, as a space.

    A table has the item and then a column for each dimension. A sentence encoder takes any word.
    """
    say(workers.import_vectors(store.connect(), source, name, sheet=sheet, dry_run=dry_run))


@commands.command()
def aliases(
    file: File,
    space: Annotated[str, Option(help="The space whose items these are.")],
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Other names for a space's items.

    The column item, and any of alias, plural and display.
    """
    say(store.import_aliases(store.connect(), file, space, sheet=sheet, dry_run=dry_run))


@commands.command()
def arguments(
    file: File,
    name: Name,
    premises: Annotated[
        list[str] | None, Option(help="A column of premises that has another name. Repeatable.")
    ] = None,
    conclusion: Annotated[str | None, Option(help="The same for the conclusion.")] = None,
    rating: Annotated[str | None, Option(help="The column of mean human ratings.")] = None,
    graded: Graded = None,
    task: Annotated[str, Option(help="induction or similarity.")] = "induction",
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """A stimulus set of arguments or choices.

    The columns premises (or premise 1, premise 2, ...) and conclusion, and optionally id,
    property, rating, group, pair and effect. Other columns are kept as covariates.
    """
    db = store.connect()
    say(
        store.import_arguments(
            db,
            file,
            name,
            premises=premises or (),
            conclusion=conclusion,
            rating=rating,
            graded=graded,
            task=task,
            sheet=sheet,
            dry_run=dry_run,
        )
    )


@commands.command()
def responses(
    files: Annotated[list[Path], Argument(help="Tables, or what an experiment saved.")],
    stimulus_set: IntoSet,
    participant: Annotated[str | None, Option(help="The column of participants' ids.")] = None,
    stimulus: Annotated[str | None, Option(help="The column of the stimuli's ids.")] = None,
    value: Annotated[str | None, Option(help="The column of answers.")] = None,
    exclude: Annotated[str | None, Option(help="A column that is true for excluded rows.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Only these rows; != for the others.")
    ] = None,
    factors: Annotated[
        list[str] | None,
        Option("--factor", help="A column to keep, or NAME=VALUE for these files. Repeatable."),
    ] = None,
    within: Annotated[
        list[str] | None, Option(help="A factor of which one person has several levels.")
    ] = None,
    between: Annotated[
        list[str] | None, Option(help="A factor whose levels have different people.")
    ] = None,
    scale: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The ends of the rating scale.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(help="A code for no answer, beside -99. Repeatable.")
    ] = None,
    options: Annotated[
        str | None, Option(help="A choice's codes or a scale's labels in order, as in f,j.")
    ] = None,
    graded: Graded = None,
    relabel: Annotated[
        bool, Option("--relabel", help="Correct the levels or scale of answers that are stored.")
    ] = False,
    reattach: Annotated[
        bool, Option("--reattach", help="Give a corrected row the answers to its old wording.")
    ] = False,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> None:
    """Human responses, by participant.

    Ids become pseudonyms. Of the other columns, only times, trial numbers and factors are stored.
    Only new responses are added.
    """
    summary = store.import_responses(
        store.connect(),
        list(files),
        stimulus_set,
        participant=participant,
        stimulus=stimulus,
        value=value,
        exclude=exclude,
        where=where or (),
        factors=factors or (),
        within=within or (),
        between=between or (),
        scale=scale,
        missing=missing or (),
        relabel=relabel,
        options=options,
        graded=graded,
        reattach=reattach,
        sheet=sheet,
        dry_run=dry_run,
    )
    say(summary)


@commands.command()
def predictions(
    file: File, stimulus_set: IntoSet, sheet: Sheet = None, dry_run: DryRun = False
) -> None:
    """Scores made elsewhere.

    The column id, or the argument's columns, and then a column for each model.
    """
    say(store.import_predictions(store.connect(), file, stimulus_set, sheet=sheet, dry_run=dry_run))


@commands.command()
def dataset(
    names: Annotated[list[str], Argument(help="See `inductdb list datasets`.")],
    dry_run: DryRun = False,
) -> None:
    """Public data sets, downloaded or from INDUCTDB_DATA."""
    for summary in store.import_dataset(store.connect(), names, dry_run=dry_run):
        say(summary)


@commands.command()
def bundle(
    folder: Annotated[Path, Argument(help="What `inductdb export bundle` wrote.")],
    prefix: Annotated[str, Option(help="Text to put before each set's name.")] = "",
    dry_run: DryRun = False,
) -> None:
    """A bundle's sets, with their responses and predictions."""
    for summary in store.import_bundle(store.connect(), folder, prefix=prefix, dry_run=dry_run):
        say(summary)


@commands.command()
def embedding(
    source: Annotated[
        str, Argument(help="A GloVe text file, or a sentence encoder's id or folder.")
    ],
    name: Name,
    dry_run: DryRun = False,
) -> None:
    """What weighs features by a worded property."""
    say(workers.import_embedding(store.connect(), source, name, dry_run=dry_run))


@commands.command()
def prompt(
    file: Annotated[
        Path, Argument(help="Text with $premises and $conclusion, $argument or $options.")
    ],
    name: Name,
    dry_run: DryRun = False,
) -> None:
    """A template for llm:prompt=NAME."""
    say(store.import_prompt(store.connect(), file, name, dry_run=dry_run))


def _add_plain_importer(kind: str, source: Path) -> None:
    """Its help is its file's docstring, which is read without the half second of importing it."""
    help = ast.get_docstring(ast.parse(source.read_bytes()))

    @commands.command(kind.replace("_", "-"), help=help)
    def run(file: File, name: Name, sheet: Sheet = None, dry_run: DryRun = False) -> None:
        importer = getattr(store, f"import_{kind}")
        say(importer(store.connect(), file, name, sheet=sheet, dry_run=dry_run))


def _add_plain_importers() -> None:
    """Each public `import_KIND` that has no command above takes just a file and a name."""
    own = {
        command.callback.__name__ for command in commands.registered_commands if command.callback
    }
    stub = Path(store.__file__).with_suffix(".pyi")
    for module, kind in re.findall(r"\.importers\.(\w+) import \W*import_(\w+)", stub.read_text()):
        if kind not in own:
            _add_plain_importer(kind, stub.parent / "importers" / f"{module}.py")


_add_plain_importers()

"""`inductdb generate` and `inductdb design`."""

from typing import Annotated

from typer import Argument, Option

from inductdb import store, workers
from inductdb.cli.options import (
    Categories,
    Format,
    Name,
    Seed,
    Shown,
    SpaceName,
    Specs,
    TaxonomyName,
    group,
)
from inductdb.cli.printing import say, show

app = group()


@app.command()
def generate(
    effect: Annotated[str, Argument(help="See `inductdb list effects`.")],
    name: Name,
    n: Annotated[
        int | None, Option("--n", help="Rows, half high and half low. By default up to 200.")
    ] = None,
    seed: Seed = 0,
    category: Categories = None,
    property: Annotated[str, Option(help="A property for every argument.")] = "",
    space: SpaceName = None,
    taxonomy: TaxonomyName = None,
) -> None:
    """Make a set of stimuli for an effect."""
    summary = store.generate(
        store.connect(),
        effect,
        name,
        n=n,
        seed=seed,
        categories=category or (),
        property=property,
        space=space,
        taxonomy=taxonomy,
    )
    say(summary)


@app.command()
def design(
    models: Specs,
    name: Name,
    n: Annotated[int, Option("--n", help="The number of rows.")] = 60,
    pairs: Annotated[bool, Option("--pairs", help="Make choices between two arguments.")] = False,
    candidates: Annotated[int, Option(help="How many to draw and search.")] = 2_000_000,
    category: Categories = None,
    taxonomy: TaxonomyName = None,
    noise: Annotated[float, Option(help="A participant's noise, in standard deviations.")] = 2.0,
    seed: Seed = 0,
    format: Shown = Format.table,
) -> None:
    """Find the stimuli that tell models apart.

    Prints how often a simulated experiment finds the true model, on them and on random ones.
    """
    power = workers.design(
        store.connect(),
        models,
        name,
        n=n,
        pairs=pairs,
        candidates=candidates,
        categories=category or (),
        taxonomy=taxonomy,
        noise=noise,
        seed=seed,
    )
    show(power, format)

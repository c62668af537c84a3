"""`inductdb sql`, `list`, `show` and `default`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument

from inductdb import store, workers
from inductdb.cli import printing
from inductdb.cli.options import Format, Shown, SpaceName, group

app = group()


class Listing(StrEnum):
    sets = "sets"
    spaces = "spaces"
    taxonomies = "taxonomies"
    models = "models"
    kinds = "kinds"
    assets = "assets"
    datasets = "datasets"
    effects = "effects"
    views = "views"
    workers = "workers"
    users = "users"


class Default(StrEnum):
    space = "space"
    taxonomy = "taxonomy"
    embedding = "embedding"
    network = "network"


@app.command()
def sql(query: Annotated[str, Argument(help="One SELECT.")], format: Shown = Format.table) -> None:
    """Run a read-only query. `list views` shows what is there."""
    printing.show(store.sql_pieces(store.connect(), query), format, keep_empty=True)


@app.command("list")
def list_things(what: Listing, format: Shown = Format.table) -> None:
    """List what is stored, or what is on offer.

    models are those that have scored, and kinds those that can. assets are embeddings, networks,
    fits and prompts.
    """
    if what == Listing.datasets:
        table = store.list_datasets()
    elif what == Listing.effects:
        table = store.list_effects()
    elif what == Listing.kinds:
        table = workers.list_kinds()
    elif what == Listing.workers:
        table = store.list_workers(store.connect())
    else:
        table = store.stored(store.connect(), what)
    printing.show(table, format)
    if what == Listing.models:
        printing.note(f"The kinds are {', '.join(workers.list_kinds()['kind'])}. See `list kinds`.")


@app.command()
def show(
    name: Annotated[str, Argument(help="A set, space, taxonomy, model or item.")],
    space: SpaceName = None,
    format: Shown = Format.table,
) -> None:
    """Show the details of a name, or an item's features and neighbours."""
    printing.show(workers.show(store.connect(), name, space=space), format)


@app.command()
def default(kind: Default, name: str) -> None:
    """Choose what a spec gets when it names none."""
    store.set_default(store.connect(), kind.value, name)
    printing.say(f"The default {kind} is now {name}.")

"""`inductdb remove ...`, `exclude` and `withdraw`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, confirm

from inductdb import store
from inductdb.cli.options import Yes, group
from inductdb.cli.printing import say

app = group()
commands = group("Delete what you own, after a confirmation.")
app.add_typer(commands, name="remove")


class Results(StrEnum):
    batch = "batch"
    model = "model"
    space = "space"


def _ask(question: str, yes: bool) -> None:
    if not yes:
        confirm(f"{question} This cannot be undone.", abort=True, err=True)


def _add_remover(kind: str, help: str) -> None:
    @commands.command(kind, help=help)
    def remove(name: str, yes: Yes = False) -> None:
        db = store.connect()
        versions = store.remove(db, kind, name, dry_run=True)  # Nobody confirms what is refused.
        held = "what ties its answers to people's ids" if kind == "study" else "all data in it"
        _ask(f"Delete the {kind} {name}, in all its {versions} versions, and {held}?", yes)
        store.remove(db, kind, name)
        say(f"Removed the {kind} {name}.")


_add_remover("set", "A set, with its human data. Computed predictions stay.")
_add_remover("study", "A study and its link. Its answers stay in their sets, under pseudonyms.")
for _kind in ("space", "taxonomy", "embedding", "network", "fit", "prompt"):
    _add_remover(_kind, f"A stored {_kind} that no model reads.")


@commands.command()
def participant(
    who: Annotated[str, Argument(help="Their own id, or their pseudonym.")],
    stimulus_set: Annotated[str, Option("--set", help="The set that they answered.")],
    factors: Annotated[
        list[str] | None,
        Option("--factor", metavar="NAME=VALUE", help="Which one, if several people have the id."),
    ] = None,
    allow_return: Annotated[
        bool, Option("--allow-return", help="Let later imports add them again.")
    ] = False,
    yes: Yes = False,
) -> None:
    """One participant's responses. Later imports leave them out."""
    db = store.connect()
    count = store.remove_participant(db, stimulus_set, who, factors=factors or (), dry_run=True)
    _ask(f"Delete {count:,} responses from all versions of {stimulus_set}?", yes)
    store.remove_participant(
        db, stimulus_set, who, factors=factors or (), allow_return=allow_return
    )
    say(f"Removed {count:,} responses.")


@commands.command()
def user(
    name: str,
    heir: Annotated[str | None, Option(help="The login that gets all that they own.")] = None,
    yes: Yes = False,
) -> None:
    """As an admin, a login. What it owns stays, and goes to another."""
    db = store.connect()
    _ask(f"Remove the login {name}?", yes)
    count = store.remove_user(db, name, heir=heir)
    say(f"Removed {name}." + (f" Names that are now {heir}'s: {count:,}." if count else ""))


@app.command()
def exclude(
    stimulus_set: Annotated[str, Option("--set", help="The set that they answered.")],
    participants: Annotated[list[str] | None, Argument(help="Own ids, or pseudonyms.")] = None,
    flags: Annotated[
        list[str] | None,
        Option("--flag", help="All who have it: failed check, fast, identical or unfinished."),
    ] = None,
    factors: Annotated[
        list[str] | None,
        Option("--factor", metavar="NAME=VALUE", help="Only the answers under this level."),
    ] = None,
    lift: Annotated[bool, Option("--lift", help="Let those whom you name count again.")] = False,
) -> None:
    """Keep some people out of every analysis."""
    chosen = {"flags": flags or (), "factors": factors or ()}
    count = store.exclude(store.connect(), stimulus_set, participants or (), **chosen, lift=lift)
    which = f"answers with {', '.join(factors)}" if factors else "answers"
    say(f"People whose {which} now all {'count' if lift else 'stay out'}: {count:,}.")


@app.command()
def withdraw(
    what: Results,
    name: Annotated[
        str, Argument(help="A batch's id, a model's label or fingerprint, or a space.")
    ],
    yes: Yes = False,
) -> None:
    """As an admin, delete bad results so that they are computed afresh."""
    db = store.connect()
    _ask(f"Delete all that was computed by or from the {what} {name}?", yes)
    say(f"Withdrew {store.withdraw(db, what.value, name):,} batches. `score` computes them afresh.")

"""`inductdb train ...`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from inductdb import store, workers
from inductdb.cli.options import (
    Device,
    Name,
    Queue,
    Seed,
    SpaceName,
    group,
)
from inductdb.cli.printing import say

if TYPE_CHECKING:
    from inductdb.store.entities.catalogue import Entry

app = group()
commands = group("Train a space that takes any word, or an ISC-CI network.")
app.add_typer(commands, name="train")


@commands.command()
def completion(
    name: Name = "completion",
    norms: Annotated[
        list[str] | None, Option(help="A space to learn from. Repeatable. By default, all norms.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A sentence encoder's id or folder. By default, all-mpnet-base-v2.")
    ] = None,
    queue: Queue = False,
) -> None:
    """Norms for any word or phrase, predicted from its name."""
    db = store.connect()
    entry = workers.train_completion(db, name, norms=norms or (), encoder=encoder, queue=queue)
    _stored(entry, f"overlap:space={name}")
    if entry:
        shares = entry.details["explained when left out"].items()
        listed = ", ".join(f"{space} {share:.0%}" for space, share in shares)
        say(f"Variance explained for a word that is left out: {listed}")


@commands.command()
def verifier(
    name: Name,
    preset: Annotated[str, Option(help="small (MiniLM), or paper (BERT-base).")] = "small",
    encoder: Annotated[str | None, Option(help="A Hugging Face id or a folder.")] = None,
    norms: Annotated[list[str] | None, Option(help="A space to learn from. Repeatable.")] = None,
    features: Annotated[
        list[str] | None, Option(help="A space whose features make the vector. Repeatable.")
    ] = None,
    epochs: Annotated[int | None, Option(help="0 registers a verifier trained elsewhere.")] = None,
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    holdout: Annotated[float, Option(help="The share of concepts kept for testing.")] = 0.02,
    seed: Seed = 0,
    queue: Queue = False,
    device: Device = None,
) -> None:
    """Feature-BERT: a space in which any word has a vector.

    If it is stopped, the same command resumes from its checkpoint.
    """
    entry = workers.train_verifier(
        store.connect(),
        name,
        preset=preset,
        encoder=encoder,
        norms=norms,
        features=features,
        epochs=epochs,
        rate=rate,
        holdout=holdout,
        seed=seed,
        queue=queue,
        device=device,
    )
    _stored(entry, f"overlap:space={name}")
    if entry and (accuracy := entry.details.get("held-out accuracy")) is not None:
        say(f"Accuracy on {entry.details['held-out concepts']} held-out concepts: {accuracy:.3f}")


@commands.command("isc-ci")
def isc_ci(
    name: Name,
    space: SpaceName = None,
    networks: Annotated[int, Option(help="The size of the ensemble.")] = 5,
    episodes: Annotated[int, Option(help="For each network.")] = 500_000,
    seed: Seed = 0,
    queue: Queue = False,
) -> None:
    """An ensemble of ISC-CI networks."""
    entry = workers.train_isc_ci(
        store.connect(),
        name,
        space=space,
        networks=networks,
        episodes=episodes,
        seed=seed,
        queue=queue,
    )
    _stored(entry, f"isc-ci:network={name}")


def _stored(entry: Entry | None, spec: str) -> None:
    if entry:
        say(f"Stored {entry.kind} {entry.pinned_name}. Use it as --model {spec}")

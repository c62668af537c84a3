"""Training as a job of one batch, which runs here or on a worker."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from inductdb.store.datasets.registry import DATASETS
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.spaces.kinds import all_spaces, open_space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError, NotFoundError, unknown
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.routing import Needs
from inductdb.store.language.names import several
from inductdb.store.progress import log
from inductdb.workers.backends.machine import Machine, has_torch
from inductdb.workers.execution.starting import ensure_vectors, start, submit
from inductdb.workers.modelling.items import Lexicon
from inductdb.workers.modelling.specs import first_problem
from inductdb.workers.operations.import_embedding import import_embedding
from inductdb.workers.training.completion import MPNET, CompletionRecipe
from inductdb.workers.training.isc_ci import IscCiRecipe
from inductdb.workers.training.recipe import Recipe
from inductdb.workers.training.sources import require_norms
from inductdb.workers.training.verifier import MINILM, PRESETS, VerifierRecipe

PUBLIC_NORMS = "leuven cslb mcrae xcslb things"


def train_completion(
    db: Database,
    name: str = "completion",
    *,
    norms: str | Sequence[str] = (),
    encoder: str | None = None,
    queue: bool = False,
) -> Entry | None:
    """Complete norms for any word, and store that as the space `name`. Returns its entry.

    `norms` are the spaces to learn from, by default all that hold norms from 0 up. `encoder` is a
    sentence encoder's Hugging Face id or folder, by default all-mpnet-base-v2. With `queue` a
    worker does it, and this returns None at once.
    """
    spaces = [open_space(db, space) for space in several(norms) or _all_norms(db)]
    require_norms(spaces, "a completion")
    pinned = sorted({space.entry.pinned_name for space in spaces})
    options = {"name": name, "norms": pinned, "encoder": _for_any_worker(encoder or MPNET)}
    entry = _train(db, CompletionRecipe, options, queue, None)
    _ensure_embedding(db)
    return entry


def train_verifier(
    db: Database,
    name: str,
    *,
    preset: str = "small",
    queue: bool = False,
    device: str | None = None,
    **options: Any,
) -> Entry | None:
    """Train a verifier and store it as the space `name`. Returns its entry.

    With `queue` a worker does it, and this returns None at once. `device` is cpu, cuda or cuda:N.
    `preset` is small or paper, and these `options` override its settings: the `encoder`, the
    spaces of `norms` to learn from, those whose `features` make the vector, `epochs`, the peak
    `rate`, the share of concepts in the `holdout`, and `seed`. With `epochs=0`, `encoder` is a
    verifier already.
    """
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    given = {key: value for key, value in options.items() if value not in (None, [])}
    own = {"features": given["norms"]} if "norms" in given else {}
    chosen: dict[str, Any] = PRESETS[preset] | own | given
    if chosen["epochs"] == 0:
        chosen["norms"] = []
    for key in ("norms", "features"):
        chosen[key] = [_pinned_norms(db, space) for space in several(chosen[key])]
    chosen["encoder"] = _for_any_worker(chosen["encoder"])
    entry = _train(db, VerifierRecipe, chosen | {"name": name}, queue, device)
    _ensure_embedding(db)
    return entry


def train_isc_ci(
    db: Database, name: str, *, space: str | None = None, queue: bool = False, **options: Any
) -> Entry | None:
    """Train ISC-CI on the default space or on `space`, and store it as `name`. Returns its entry.

    With `queue` a worker does it, and this returns None at once. The `options` are the number of
    `networks`, the `episodes` of each, and `seed`.
    """
    opened = open_space(db, space)
    opened.require_probabilities("isc-ci")
    options |= {"name": name, "space": opened.entry.pinned_name}
    if opened.any_word:  # It must not learn whichever words happen to have been scored.
        taxonomy = Taxonomy.default(db)
        options["items"] = sorted(opened.population(Lexicon(opened, taxonomy).leaves))
        ensure_vectors(db, [(opened, options["items"])], Machine())
    return _train(db, IscCiRecipe, options, queue, None)


def _all_norms(db: Database) -> list[str]:
    names = [space.entry.name for space in all_spaces(db) if space.can_teach and not space.signed]
    if not names:
        raise NotFoundError(
            f"The store has no norms to learn from. Run `inductdb import dataset {PUBLIC_NORMS}`, "
            "or `inductdb import norms`."
        )
    # CSLB's phrases are the same answers again, in other words.
    return [name for name in names if name != "cslb-phrases" or "cslb" not in names]


def _for_any_worker(encoder: str) -> str:
    folder = Path(encoder).expanduser()
    return str(folder.resolve()) if folder.is_dir() else encoder


def _ensure_embedding(db: Database) -> None:
    if has_torch() and not catalogue.default_name(db, "embedding"):
        try:
            log.info("For worded properties: %s", import_embedding(db, MINILM, "minilm"))
        except InputError:
            log.warning("Worded properties still need `inductdb import embedding`.")


def _pinned_norms(db: Database, name: str) -> str:
    if name.partition("-")[0] in DATASETS and not catalogue.lookup(db, "space", name):
        raise NotFoundError(
            f"The store has no space {name!r}. "
            f"Run `inductdb import dataset {PUBLIC_NORMS}`, or name your own with --norms."
        )
    return catalogue.find(db, "space", name).pinned_name


def _train(
    db: Database, kind: type[Recipe], options: dict[str, Any], queue: bool, device: str | None
) -> Entry | None:
    try:
        recipe = kind(**options)
    except ValidationError as error:
        raise InputError(f"Cannot train: {first_problem(error)}.") from None
    spec = json.dumps([recipe.kind, recipe.model_dump()])
    with db.transaction():
        taken = catalogue.lock_name(db, recipe.makes, recipe.name)
        if taken and not catalogue.may_change(db, taken):
            raise InputError(f"The name {recipe.name!r} belongs to another user. Choose another.")
        if taken and taken.name in {
            source.partition("@")[0] for source in options.get("norms", ())
        }:
            raise InputError(f"{recipe.name} holds norms that it learns from. Choose another name.")
        plan = Plan(db)
        plan.add_training(spec, Needs(("torch",), recipe.gpu))
        job = submit(plan, f"train {recipe.kind} {recipe.name}", queue)
    start(db, job, queue, Machine(device))
    return None if queue else catalogue.find(db, recipe.makes, recipe.name)

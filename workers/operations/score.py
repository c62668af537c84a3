"""Scoring stimulus sets: only what is missing, here or on the workers."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, count
from inductdb.store.entities import catalogue
from inductdb.store.entities.arguments import names_in
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.entities.models import register
from inductdb.store.entities.sets import targets_of
from inductdb.store.entities.spaces.kinds import how_to_score_any_word
from inductdb.store.errors import InputError
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.predictions import reasons
from inductdb.store.language.names import NO_ITEM, several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.planning import plan_predictions
from inductdb.workers.execution.starting import start, submit
from inductdb.workers.modelling.notebook import Models
from inductdb.workers.modelling.specs import Built, build_all

REASONS_SHOWN = 10


@progress("Scoring")
def score(
    db: Database,
    sets: str | Sequence[str],
    models: Models,
    *,
    queue: bool = False,
    device: str | None = None,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Compute and store those predictions of some `models` on some `sets` that the store lacks.

    With `queue` the workers do it, and this returns at once. `device` is cpu, cuda or cuda:N.
    A `dry_run` only counts what is `missing`, and logs what an endpoint would be asked.

    Returns a row for each `model`, with its `fingerprint`, the `job`, and counts of distinct
    arguments and choices: `wanted`, `cached`, `computed` or `queued`, and `unscored`, which have a
    reason.
    """
    machine = Machine(device)
    entries = [catalogue.find(db, "set", name) for name in several(sets)]
    chosen = build_all(db, models, machine)
    if not (entries and chosen):
        raise InputError("Name at least one set and one model.")
    job, requests = _compute(db, entries, chosen, machine, queue, entries, dry_run)

    rows, worded = [], any(entry.details["worded"] for entry in entries)
    cautions: list[str] = []
    for built, (model_id, wanted, missing) in zip(chosen, requests, strict=True):
        total = sum(map(count, wanted.values()))
        rows.append(
            {
                "model": built.label,
                "fingerprint": built.record.fingerprint[:12],
                "wanted": total,
                "cached": total - missing,
                "missing" if dry_run else "queued" if queue else "computed": missing,
                "unscored": _report(db, built, model_id, wanted),
                "job": job,
            }
        )
        cautions += built.model.cautions(partial(_names, db, wanted))
        if worded and not built.record.reads_property:
            log.warning("%s: %s.", built.label, BLANK_NOTE)
    for caution in several(cautions):
        log.warning("%s.", caution)
    return pd.DataFrame(rows)


def compute_missing(db: Database, sets: list[Entry], models: list[Built], machine: Machine) -> None:
    """As `score`, but the models do not become those that the sets are evaluated with."""
    _compute(db, sets, models, machine, queue=False, theirs=[])


def _compute(
    db: Database,
    sets: list[Entry],
    models: list[Built],
    machine: Machine,
    queue: bool,
    theirs: list[Entry],
    dry_run: bool = False,
) -> tuple[int | None, list[tuple[int, dict[str, Ranges], int]]]:
    """The job, and for each model its id, all that it has to score, and how much was missing."""
    hide_outdated(db)
    with db.transaction(rollback=dry_run):
        plan, requests = Plan(db), []
        for built in models:
            model_id = register(db, built.record, theirs)
            wanted = targets_of(db, sets, built.record.compares)
            missing = (plan_predictions(plan, built, model_id, *work) for work in wanted.items())
            requests.append((model_id, wanted, sum(missing)))
        names = ", ".join(entry.name for entry in sets)
        labels = "; ".join(built.label for built in models)
        job = None if dry_run else submit(plan, f"score {names} with {labels}", queue)
    start(db, job, queue, machine)
    return job, requests


def _names(db: Database, wanted: dict[str, Ranges]) -> list[str]:
    return [name for work, ids in wanted.items() for name in names_in(db, work, ids)]


def _report(db: Database, built: Built, model_id: int, wanted: dict[str, Ranges]) -> int:
    """Say why some have no score, and return their number."""
    found = pd.concat(reasons(db, model_id, work, ids) for work, ids in wanted.items())
    if found.empty:
        return 0
    lines = [f"{n:>7,}  {reason}" for reason, n in found[["reason", "n"]].values[:REASONS_SHOWN]]
    if len(found) > REASONS_SHOWN:
        lines.append(f"and {len(found) - REASONS_SHOWN:,} more reasons, in the view `scores`")
    lines += [f"`inductdb jobs retry {job}` tries again." for job in found["job"].dropna().unique()]
    if found["reason"].str.contains(NO_ITEM).any():
        lines.append(f"{how_to_score_any_word(db)}.")
    total = int(found["n"].sum())
    log.warning("%s has no score for %s:\n  %s", built.label, f"{total:,}", "\n  ".join(lines))
    return total

"""Scoring stimulus sets: only what is missing, here or on the workers."""

from collections.abc import Sequence

import pandas as pd
from psycopg.types.multirange import Int8Multirange

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, servers
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.entities.labels import note_scored
from inductdb.store.entities.predictions import reasons, register
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InputError
from inductdb.store.jobs.plans import PREDICTIONS, Plan, count
from inductdb.store.jobs.routing import Needs
from inductdb.store.jobs.status import check_job
from inductdb.store.language.names import several
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine, require_torch
from inductdb.workers.execution.planning import plan_inputs, plan_predictions, plan_vectors
from inductdb.workers.execution.runner import Runner
from inductdb.workers.modelling.specs import Built, build

REASONS_SHOWN = 10


@progress("Scoring")
def score(
    db: Database,
    sets: str | Sequence[str],
    models: str | Sequence[str],
    *,
    queue: bool = False,
    device: str | None = None,
) -> pd.DataFrame:
    """Compute the predictions that the store lacks, or with `queue`, hand them to the workers.

    Returns a row for each model, with counts of distinct arguments and choices.
    """
    machine = Machine(device)
    entries = [catalogue.find(db, "set", name) for name in several(sets)]
    chosen = {b.label: b for b in (build(db, spec, machine) for spec in several(models))}
    if not (entries and chosen):
        raise InputError("Name at least one set and one model.")
    wanted = {label: _wanted(db, [e.id for e in entries], b) for label, b in chosen.items()}
    rows, ids = [], {}
    hide_outdated(db)
    with db.transaction():
        plan = Plan(db)
        for label, built in chosen.items():
            ids[label] = register(db, built.record)
            note_scored(db, [entry.name for entry in entries], built.record.label)
            targets = wanted[label].items()
            missing = sum(plan_predictions(plan, built, ids[label], *target) for target in targets)
            total = sum(map(count, wanted[label].values()))
            rows.append((label, built.record.fingerprint[:12], total, total - missing, missing))
        names = ", ".join(entry.name for entry in entries)
        job = submit(plan, f"score {names} with {'; '.join(chosen)}", queue)
    start(db, job, queue, machine)
    columns = ["model", "fingerprint", "wanted", "cached", "queued" if queue else "computed"]
    unscored = [_report(db, chosen[label], ids[label], wanted[label]) for label in chosen]
    for label, built in chosen.items():
        if any(entry.details["worded"] for entry in entries) and not built.record.reads_property:
            log.warning("%s cannot use worded properties, and takes them as blank.", label)
    return pd.DataFrame(rows, columns=columns).assign(unscored=unscored, job=job)


def submit(plan: Plan, description: str, queue: bool) -> int | None:
    """Work that is to run here is refused before it is stored, if this machine cannot do it."""
    for need in [] if queue else plan.requirements():
        if need == "torch":
            require_torch()
        if need.startswith(servers.OFFER):
            servers.require(plan.db, need)
    return plan.submit(description, queue)


def start(db: Database, job: int | None, queue: bool, machine: Machine) -> None:
    """Run a planned job here, or wake the workers."""
    if job and queue:
        from inductdb.workers.execution.broker import announce

        announce(db, job)
    elif job:
        Runner(db, machine).run_job(job)


def ensure_vectors(db: Database, needed: list[tuple[Space, list[str]]], machine: Machine) -> None:
    """Compute and store, in this process, those of the vectors that are missing."""
    if needed:
        with db.transaction():
            plan = Plan(db)
            plan_inputs(plan, needed)
            job = submit(plan, "compute vectors", queue=False)
        start(db, job, False, machine)


def retry(db: Database, job: int, *, device: str | None = None) -> int:
    """Plan afresh what failed or was stopped, and run it where the job ran before.

    Returns the number of batches that the job then had to do.
    """
    machine = Machine(device)
    mine = "id IN (SELECT batch_id FROM store.job_batches WHERE job_id = %(job)s)"
    with db.transaction():
        plan = Plan(db)
        check_job(db, job)
        db.execute("UPDATE store.jobs SET cancelled = false WHERE id = %s", [job])
        batches = db.rows(f"SELECT * FROM store.batches WHERE {mine}", {"job": job})
        targets = db.rows(
            "SELECT work, spec, model_id, range_agg(targets) AS ids FROM store.batches"
            f" WHERE {mine} AND model_id IS NOT NULL GROUP BY work, spec, model_id",
            {"job": job},
        )
        dropped = [b for b in batches if b.state in ("failed", "cancelled", "withdrawn")]
        db.execute(
            "DELETE FROM store.job_batches WHERE job_id = %s AND batch_id = ANY (%s)",
            [job, [batch.id for batch in dropped]],
        )
        for batch in dropped:
            if batch.work == "vectors":
                plan_vectors(plan, Space.open(db, batch.spec), batch.items)
            elif batch.work == "training":
                plan.add("training", batch.spec, 1, Needs(tuple(batch.requires), batch.gpu))
        for work, spec, model_id, ids in targets:
            table, column = PREDICTIONS[work]
            db.execute(
                f"DELETE FROM store.{table} WHERE model_id = %s AND reason IS NOT NULL AND passing"
                f" AND {column} <@ %s::int8multirange",
                [model_id, Int8Multirange(ids)],
            )
            plan_predictions(plan, build(db, spec, machine), model_id, work, ids)
        plan.batches.update(b.id for b in batches if b.state in ("pending", "running"))
        queue = any(batch.queued for batch in batches)
        plan.attach(job, queue)
    start(db, job, queue, machine)
    return len(plan.batches)


def _wanted(db: Database, entry_ids: list[int], built: Built) -> dict[str, Int8Multirange]:
    """Unless options affect each other, a choice is scored as its arguments."""
    row = db.row(
        "SELECT range_agg(arguments) AS alone, range_agg(arguments + options) AS everything,"
        " range_agg(choices) AS choices FROM store.sets WHERE entry_id = ANY (%s)",
        [entry_ids],
    )
    if built.record.compares:
        return {"arguments": row.alone, "choices": row.choices}
    return {"arguments": row.everything}


def _report(db: Database, built: Built, model_id: int, wanted: dict[str, Int8Multirange]) -> int:
    """Say why some have no score, and return their number."""
    found = pd.concat(reasons(db, model_id, work, ids) for work, ids in wanted.items())
    if found.empty:
        return 0
    lines = [f"{n:>7,}  {reason}" for reason, n in found[["reason", "n"]].values[:REASONS_SHOWN]]
    if len(found) > REASONS_SHOWN:
        lines.append(f"and {len(found) - REASONS_SHOWN:,} more reasons, in the view `scores`")
    lines += [f"`inductdb jobs retry {job}` tries again." for job in found["job"].dropna().unique()]
    total = int(found["n"].sum())
    log.warning("%s has no score for %s:\n  %s", built.label, f"{total:,}", "\n  ".join(lines))
    return total

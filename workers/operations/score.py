"""Scoring stimulus sets: only what is missing, here or on the workers."""

from collections.abc import Sequence

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, count
from inductdb.store.entities import catalogue
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.entities.models import register
from inductdb.store.entities.sets import targets_of
from inductdb.store.errors import InputError
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.predictions import reasons
from inductdb.store.language.names import several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.planning import plan_predictions
from inductdb.workers.execution.starting import start, submit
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
    wanted = {label: targets_of(db, entries, b.record.compares) for label, b in chosen.items()}
    rows, ids = [], {}
    hide_outdated(db)
    with db.transaction():
        plan = Plan(db)
        for label, built in chosen.items():
            ids[label] = register(db, built.record, entries)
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
            log.warning("%s: %s.", label, BLANK_NOTE)
    return pd.DataFrame(rows, columns=columns).assign(unscored=unscored, job=job)


def _report(db: Database, built: Built, model_id: int, wanted: dict[str, Ranges]) -> int:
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

"""Reopening a job, so that what failed or was stopped can be planned afresh."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, select, text, update

from inductdb.store.db.ranges import Ranges
from inductdb.store.db.schema import BATCHES, JOB_BATCHES, JOBS, OPEN
from inductdb.store.db.statements import among
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.predictions import forget_passing_failures
from inductdb.store.jobs.status import check_job, in_job

DROPPED = ("failed", "cancelled", "withdrawn")


@dataclass(frozen=True)
class Reopened:
    dropped: list[Any]
    """The rows of `batches` that the job has given up."""
    scorings: list[tuple[str, str, int, Ranges]]
    """All that the job scores, as the work, spec, model's id and targets."""
    queued: bool


def reopen(plan: Plan, job: int) -> Reopened:
    """The job's open batches join the plan, and failures that may pass are forgotten."""
    db = plan.db
    check_job(db, job)
    db.execute(update(JOBS).filter_by(id=job).values(cancelled=False))
    batches = db.rows(select(BATCHES).where(in_job(job)))
    plan.batches.update(db.column(select(BATCHES.c.id).where(in_job(job), text(OPEN))))

    scoring = BATCHES.c["work", "spec", "model_id"]
    query = select(*scoring, func.range_agg(BATCHES.c.targets)).group_by(*scoring)
    scorings = db.rows(query.where(in_job(job), BATCHES.c.model_id.is_not(None)))
    for work, _, model_id, targets in scorings:
        forget_passing_failures(db, model_id, work, targets)

    dropped = [batch for batch in batches if batch.state in DROPPED]
    links = delete(JOB_BATCHES).filter_by(job_id=job)
    db.execute(links.where(among(JOB_BATCHES.c.batch_id, (batch.id for batch in dropped))))
    return Reopened(dropped, scorings, queued=any(batch.queued for batch in batches))
